"""The Figure widget: layers side by side, as a picture or a movie."""

from typing import Any

import napari
import numpy as np
from napari.layers import Labels, Layer, Shapes

from burnish.core.arrays import Doubles
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import parameters_of
from burnish.core.progress import Progress
from burnish.gui.column import DockColumn
from burnish.gui.dialogs import save_as
from burnish.gui.drawing import points_of
from burnish.gui.form import Form, layer_choice, pixels_of
from burnish.gui.layer_list import LayerList
from burnish.gui.run_panel import RunPanel, Task
from burnish.workflows.figures.export import save_figure
from burnish.workflows.figures.panels import Shown

_KINDS = "PDF (*.pdf);;SVG (*.svg);;TIFF (*.tif);;PNG (*.png);;GIF movie (*.gif);;MP4 movie (*.mp4)"


class FigureWidget(DockColumn):
    """`burnish.save_figure`, with the layers' colours and contrast, at the slice on show."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        tip = "The panels. A result is shown with the contrast of its channel's first layer."
        self.images = LayerList(self.viewer, tip)
        settings = [each for each in parameters_of(save_figure) if each.name != "plane"]
        self.form = Form(settings, self.viewer)
        self.outlines = self._choice(Labels, "Outlines", "Outline these labels on every panel.")
        self.inset = self._choice(Shapes, "Inset", "Enlarge what lies in its last rectangle.")
        self.profile = self._choice(Shapes, "Profile", "Plot the values along its last line.")
        self.panel = RunPanel("Save figure…", self._prepare)
        self.panel.run_button.tooltip = "PDF, SVG, TIFF or PNG for this slice. GIF or MP4 for all."
        self.add(self.images, self.form, self.panel)

    def list_layers(self) -> None:
        """All the menus."""
        self.images.reset_choices()
        self.form.reset_choices()

    def _choice(self, kind: type[Layer], label: str, tip: str) -> Any:
        menu = layer_choice(self.viewer, kind, nullable=True, label=label, tooltip=tip)
        self.form.append(menu)
        return menu

    def _prepare(self) -> Task:
        if not (layers := self.images.ticked):
            raise ValueError("Tick at least one layer.")
        first, shown = layers[0], list(map(Shown.of, layers))
        image, dims = shown[0].image, self.viewer.dims
        on_show = [axis - dims.ndim + first.ndim for axis in dims.order[-2:]]
        at = np.rint(first.world_to_data(dims.point)).clip(
            0, np.subtract(image.shape[: first.ndim], 1)
        )
        values = self.form.values(first)
        values |= {"plane": _plane(image, on_show), "index": np.delete(at, on_show).astype(int)}
        if self.outlines.value is not None:
            values["outlines"] = pixels_of(self.outlines.value, first)
        if self.inset.value is not None:
            corners = _last_drawn(self.inset.value, "rectangle", first)[:, sorted(on_show)]
            values["inset"] = corners.min(0), corners.max(0)
        if self.profile.value is not None:
            values["profile"] = _last_drawn(self.profile.value, "line", first)[:, sorted(on_show)]
        if (path := save_as(self, "figure.pdf", _KINDS)) is None:
            raise ValueError("Nothing was saved.")

        def work(progress: Progress) -> None:
            save_figure(shown, path, overwrite=True, progress=progress, **values)

        return Task(work, lambda _: f"Saved {path.name}.")


def _plane(image: Image, on_show: list[int]) -> str:
    letters = "".join(image.axes[at] for at in on_show if at >= 0)
    if letters == plane_axes(image.axes) and "A" in letters:
        return "auto"
    if len(letters) < 2 or not set(letters) <= set("ZYX"):
        raise ValueError(
            "A figure shows two of the axes Z, Y and X. Turn the view to such a plane."
        )
    return letters


def _last_drawn(shapes: Shapes, kind: str, source: Layer) -> Doubles:
    drawn = [each for each, its in zip(shapes.data, shapes.shape_type, strict=True) if its == kind]
    if not drawn:
        raise ValueError(f"There is no {kind} in {shapes.name}. Draw one, or choose none.")
    return points_of(shapes, drawn[-1], source, source.ndim)
