"""The Recipe and Batch widgets: a layer's steps, saved, copied, or repeated on many files."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import napari
from magicgui import widgets
from magicgui.types import FileDialogMode
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QApplication

from burnish.core.layers import image_of_layer
from burnish.core.progress import Progress
from burnish.gui.column import DockColumn
from burnish.gui.dialogs import save_as
from burnish.gui.form import layer_choice, row_of
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.text import StatusText, error_text
from burnish.workflows.batch import Batch
from burnish.workflows.methods_text import describe
from burnish.workflows.planning import Item, into_folder
from burnish.workflows.recipes import Recipe

_FOLDER = FileDialogMode.EXISTING_DIRECTORY


class RecipeWidget(DockColumn):
    """Shows a layer's steps, with a box to fix each value that they estimated."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.source = layer_choice(self.viewer, ImageLayer, Labels, tooltip="A result of Burnish.")
        self.steps, self.status = StatusText(), StatusText()
        self.fixed: widgets.Container[widgets.CheckBox] = widgets.Container(labels=False)
        self.save_button = widgets.PushButton(
            text="Save recipe…", tooltip="For burnish run or Batch."
        )
        self.copy_button = widgets.PushButton(
            text="Copy as Python", tooltip="Code for a script that gives the same pixels."
        )
        self.methods_button = widgets.PushButton(
            text="Copy Methods text", tooltip="A paragraph for a paper, with its references."
        )
        self.bibtex_button = widgets.PushButton(
            text="Copy BibTeX", tooltip="Those references, for a reference manager."
        )
        rows = [(self.save_button, self.copy_button), (self.methods_button, self.bibtex_button)]
        self._buttons = widgets.Container(widgets=[row_of(*row) for row in rows], labels=False)
        self._buttons.margins = (0, 0, 0, 0)
        self.add(self.source, self.steps, self.fixed, self._buttons, self.status)
        self.source.changed.connect(self._show_steps)
        self.source.changed.connect(self._follow_source)
        self.save_button.changed.connect(self._save)
        self.copy_button.changed.connect(self._copy)
        self.methods_button.changed.connect(lambda: self._copy_methods(bibtex=False))
        self.bibtex_button.changed.connect(lambda: self._copy_methods(bibtex=True))
        if self.viewer.layers.selection.active in self.source.choices:
            self.source.value = self.viewer.layers.selection.active
        self._follow_source()
        self._show_steps()

    def list_layers(self) -> None:
        """The source's menu."""
        self.source.reset_choices()

    def recipe(self) -> Recipe:
        """As it stands."""
        return Recipe.of(self._result(), fixed=[box.name for box in self.fixed if box.value])

    def _result(self) -> Layer:
        if self.source.value is None:
            raise ValueError("There is no layer. Make a result first.")
        return self.source.value

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            self.status.setText("")
            yield
        except (ValueError, OSError) as error:
            self.status.setText(error_text(error))

    def _follow_source(self) -> None:
        """Segment's slider changes the steps of a layer that is there already."""
        if self.source.value is not None:
            self.source.value.events.metadata.connect(self._show_steps)

    def _show_steps(self) -> None:
        ticked = {box.name for box in self.fixed if box.value}
        self.fixed.clear()
        self.steps.setText("")
        with self._reporting():
            recipe = self.recipe()
            self.steps.setText(recipe.summary())
            for name in recipe.estimates:
                step, _, value = name.partition(".")
                tip = "Keep the value that was found here, or else find it for each file."
                self.fixed.append(
                    widgets.CheckBox(
                        value=name in ticked,
                        name=name,
                        text=f"Fix {value} in step {step}",
                        tooltip=tip,
                    )
                )

    def _save(self) -> None:
        with self._reporting():
            recipe = self.recipe()
            if path := save_as(self, "recipe.json", "Recipes (*.json)"):
                recipe.save(path, overwrite=True)
                self.status.setText(f"Saved {path.name}.")

    def _copy(self) -> None:
        with self._reporting():
            if clipboard := QApplication.clipboard():
                clipboard.setText(self.recipe().python())
                self.status.setText("Copied. Paste it into the console or a script.")

    def _copy_methods(self, *, bibtex: bool) -> None:
        with self._reporting():
            text = describe(self._result(), bibtex=bibtex)
            if clipboard := QApplication.clipboard():
                clipboard.setText(text)
                self.status.setText(f"Copied:\n\n{text}")


class BatchWidget(RecipeWidget):
    """Repeats a layer's recipe, or a saved one, on a folder."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.saved = widgets.FileEdit(label="Or recipe", tooltip="A saved recipe, to use instead.")
        self.inputs = widgets.FileEdit(mode=_FOLDER, label="Inputs", tooltip="A folder of images.")
        self.results = widgets.FileEdit(mode=_FOLDER, label="Results", tooltip="A folder to fill.")
        self.marks = layer_choice(
            self.viewer,
            Labels,
            nullable=True,
            label="Mask",
            tooltip="For the steps that were given a mask.",
        )
        self.overwrite = widgets.CheckBox(
            text="Replace results that exist",
            tooltip="Otherwise such files are reported, and left as they are.",
        )
        self.measure = widgets.CheckBox(
            value=True,
            text="Measure objects",
            tooltip="If the recipe makes labels, measure them on every raw channel, into "
            "objects.csv and counts.csv.",
        )
        self.form = widgets.Container(
            widgets=[
                self.saved,
                self.inputs,
                self.results,
                self.marks,
                self.measure,
                self.overwrite,
            ]
        )
        self.form.margins = (0, 0, 0, 0)
        self.panel = RunPanel("Run", self._prepare)
        self.add(self.form, self.panel)

    def list_layers(self) -> None:
        """The mask's menu too."""
        super().list_layers()
        self.marks.reset_choices()

    def _prepare(self) -> Task:
        saved, inputs, results = (
            each.line_edit.value.strip() for each in (self.saved, self.inputs, self.results)
        )
        if not (inputs and results):
            raise ValueError("Choose a folder of inputs, and one for the results.")
        own, overwrite = None if saved else self.recipe(), self.overwrite.value
        measured = self.measure.value
        mask, folder = (
            self.marks.value and image_of_layer(self.marks.value),
            Path(results).expanduser(),
        )

        def work(progress: Progress) -> str:
            recipe, said = own or Recipe.load(saved), list[str]()
            others = [Path(saved).expanduser()] if saved else []
            others += mask.source.paths if mask and mask.source else ()
            items = into_folder([Path(inputs).expanduser()], folder, None, None, others)
            places = {item.target: number for number, item in enumerate(items)}

            def watch(item: Item) -> nullcontext[Progress]:
                return nullcontext(progress.step(places[item.target], len(items)))

            transform = partial(recipe.run, mask=mask, damaged=mask)
            batch = Batch(transform, watch, said.append, {"overwrite": overwrite})
            if measured and recipe.makes_labels:
                batch.intensities = partial(recipe.intensities, mask=mask, damaged=mask)
            batch.run_recipe(recipe, items, folder)
            return "\n".join([f"Files made: {len(batch.records)}.", *said[-5:]])

        return Task(work, str)
