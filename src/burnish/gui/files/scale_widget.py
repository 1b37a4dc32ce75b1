"""The widget that sets a layer's pixel size."""

from collections.abc import Sequence
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels
from qtpy.QtCore import Qt

from burnish.core.layers import image_of_layer
from burnish.core.units import UNITS
from burnish.gui.form import layer_choice
from burnish.io.calibration import parse_spacing


class ScaleWidget(widgets.Container[widgets.Widget]):
    """A step and a unit for each axis. Layers that lie on the chosen one stay on it."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self.source = layer_choice(napari_viewer, ImageLayer, Labels, label="Layer")
        self.steps: widgets.Container[widgets.LineEdit] = widgets.Container()
        self.button, self.status = widgets.PushButton(text="Set scale"), widgets.Label()
        self.status.native.setWordWrap(True)
        self.status.native.setTextFormat(Qt.TextFormat.PlainText)
        super().__init__(widgets=[self.source, self.steps, self.button, self.status], labels=False)
        self.source.changed.connect(self._show_steps)
        self.button.changed.connect(self._apply)
        if napari_viewer.layers.selection.active in self.source.choices:
            self.source.value = napari_viewer.layers.selection.active
        self._show_steps()

    def _show_steps(self) -> None:
        self.steps.clear()
        if self.source.value is None:
            return
        image = image_of_layer(self.source.value)
        for axis, size, unit in zip(
            image.axes.removesuffix("S"), image.scale, image.units, strict=False
        ):
            text = f"{abs(size):.9g} {UNITS[unit].symbol if unit in UNITS else ''}".strip()
            tip = "The distance between pixels, such as 0.5 mm or 40 ms."
            self.steps.append(widgets.LineEdit(value=text, label=axis, tooltip=tip))

    def _apply(self) -> None:
        if (chosen := self.source.value) is None:
            self.status.value = "There is no layer. Open a file first."
            return
        try:
            sizes, units = zip(*(parse_spacing(line.value) for line in self.steps), strict=True)
        except ValueError as error:
            self.status.value = str(error)
            return
        layers: Sequence[Any] = self.source.choices
        together = [layer for layer in layers if _geometry(layer) == _geometry(chosen)]
        for layer in together:
            layer.scale = np.copysign(sizes, layer.scale)
            layer.units = [unit or "pixel" for unit in units]
        self._viewer.reset_view()
        self.status.value = f"Set the scale of {', '.join(layer.name for layer in together)}."


def _geometry(layer: ImageLayer | Labels) -> tuple[object, ...]:
    return *layer.level_shapes[0][: layer.ndim], *layer.scale, *layer.translate
