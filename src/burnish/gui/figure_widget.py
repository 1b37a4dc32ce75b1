"""The Figure widget: layers side by side, as a picture or a movie."""

from typing import Annotated, Any, Literal

import napari
from napari.layers import Shapes

from burnish.core.layers import image_of_layer
from burnish.core.parameters import Control, parameters_of
from burnish.core.progress import Progress
from burnish.gui.column import DockColumn
from burnish.gui.dialogs import save_as
from burnish.gui.drawing import points_of
from burnish.gui.form import Form, layer_choice
from burnish.gui.layer_list import LayerList
from burnish.gui.run_panel import RunPanel, Task
from burnish.workflows.figures.display import Display
from burnish.workflows.figures.export import save_figure
from burnish.workflows.figures.field import outer_axes


def _settings(
    titles: Annotated[
        Any,
        Control(
            "One for each layer, with semicolons between. Left out, each names its last step, "
            "since a layer's name can name a patient.",
            parse=lambda text: [title.strip() for title in text.split(";")],
        ),
    ] = None,
    outside: Annotated[
        Literal["auto", "keep", "blank"],
        Control("auto blanks the screen around an ultrasound scan, which may show names."),
    ] = "auto",
    scale_bar: Annotated[bool, Control("In pixels where the layer has no unit.")] = True,
) -> None:
    """The form's controls."""


class FigureWidget(DockColumn):
    """`burnish.save_figure`, with the first ticked layer's contrast, at the slice on show."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.images = LayerList(self.viewer, "The panels. The first sets the contrast of all.")
        self.form = Form(parameters_of(_settings), self.viewer)
        self.profile = layer_choice(
            self.viewer, Shapes, nullable=True, label="Profile", tooltip="Plot along its last line."
        )
        self.form.append(self.profile)
        self.panel = RunPanel("Save figure…", self._prepare)
        self.panel.run_button.tooltip = "PNG for this slice, and GIF or MP4 for a loop."
        self.add(self.images, self.form, self.panel)

    def list_layers(self) -> None:
        """Both menus."""
        self.images.reset_choices()
        self.form.reset_choices()

    def _prepare(self) -> Task:
        if not (layers := self.images.ticked):
            raise ValueError("Progress at least one layer.")
        first, images = layers[0], list(map(image_of_layer, layers))
        at, values = first.world_to_data(self.viewer.dims.point), self.form.values(first)
        index = [min(max(round(at[i]), 0), images[0].shape[i] - 1) for i in outer_axes(images[0])]
        values |= {"index": index, "limits": Display.of_layer(first)}
        if (shapes := self.profile.value) is not None:
            lines = [
                s for s, kind in zip(shapes.data, shapes.shape_type, strict=True) if kind == "line"
            ]
            if not lines:
                raise ValueError(f"There is no line in {shapes.name}. Draw one for the profile.")
            values["profile"] = points_of(shapes, lines[-1], first)
        path = save_as(self, "figure.png", "Picture (*.png);;Loop (*.gif);;Video (*.mp4)")
        if path is None:
            raise ValueError("Nothing was saved.")

        def work(progress: Progress) -> None:
            save_figure(images, path, overwrite=True, progress=progress, **values)

        return Task(work, lambda _: f"Saved {path.name}.")
