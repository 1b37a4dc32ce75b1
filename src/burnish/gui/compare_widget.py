"""The Compare widget: several layers scored against one."""

from typing import Annotated

import napari
from napari.layers import Image as ImageLayer
from napari.layers import Labels

from burnish.core.image import Image
from burnish.core.layers import layer_like
from burnish.core.parameters import Control, parameters_of
from burnish.core.progress import Progress
from burnish.core.words import number_text
from burnish.gui.column import DockColumn
from burnish.gui.form import Form, layer_choice, pixels_of
from burnish.gui.layer_list import LayerList
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.table_view import TableView
from burnish.io.spilling import computed, lazy_if_large
from burnish.io.table import Table
from burnish.operations.compare import DataRange, Scored, compare_all, error_map


def _settings(
    data_range: DataRange = None,
    mask: Scored = None,
    error_maps: Annotated[
        bool, Control("Add the difference of each layer from the reference.")
    ] = False,
) -> None:
    """The form's controls."""


class CompareWidget(DockColumn):
    """`burnish.compare_all`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.reference = layer_choice(
            self.viewer,
            ImageLayer,
            Labels,
            label="Reference",
            tooltip="The clean image, or true labels.",
        )
        self.form = Form(parameters_of(_settings), self.viewer)
        self.form.insert(0, self.reference)
        self.images = LayerList(self.viewer, "The layers to score.", (ImageLayer, Labels))
        self.panel, self.table = RunPanel("Compare", self._prepare), TableView()
        self.add(self.form, self.images, self.panel)
        self.table.fill(self.column)

    def list_layers(self) -> None:
        """All three menus."""
        self.form.reset_choices()
        self.images.reset_choices()

    def _prepare(self) -> Task:
        reference = self.reference.value
        layers = [
            each
            for each in self.images.ticked
            if each is not reference and "error" not in each.metadata
        ]
        # Labels beside images, or images beside labels, are seldom meant to be scored.
        are_labels = isinstance(reference, Labels)
        layers = [it for it in layers if isinstance(it, Labels) == are_labels] or layers
        if not layers:
            raise ValueError("Tick at least one layer besides the reference.")
        values, truth = self.form.values(reference), pixels_of(reference, reference)
        mapped, images = values.pop("error_maps"), {it.name: pixels_of(it, it) for it in layers}

        def work(progress: Progress) -> tuple[Table, list[Image]]:
            table = compare_all(
                truth, images, progress=progress.part(0, 0.8 if mapped else 1), **values
            )
            maps = (error_map(truth, lazy_if_large(each)) for each in images.values() if mapped)
            return table, [computed(each, progress.part(0.8, 1)) for each in maps]

        def deliver(outcome: tuple[Table, list[Image]]) -> str:
            table, maps = outcome
            self.table.show_table(table)
            size = 3 * max(table["rmse"]) or 1
            for layer, error in zip(layers, maps, strict=False):
                shown = layer_like(layer, error, "error")
                shown.metadata["error"], shown.colormap, shown.gamma = True, "bwr", 1
                shown.contrast_limits_range = shown.contrast_limits = (-size, size)
                self.viewer.add_layer(shown)
            if "dice" in table:
                return "Objects match where they share more than half of their union."
            return f"The data range is {number_text(table['data_range'][0], 6)}."

        return Task(work, deliver)
