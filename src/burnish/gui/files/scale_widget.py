"""The widget that sets a layer's pixel size."""

from collections.abc import Callable, Sequence
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy

from burnish.core.layers import image_of_layer
from burnish.core.units import LENGTHS, TIMES, UNITS
from burnish.core.words import number_text
from burnish.gui.drawing import drawn_lines, line_numbers
from burnish.gui.form import choose_current, input_layers, layer_choice, row_of
from burnish.io.calibration import Spacing, parse_spacing
from burnish.operations.scale_from_line import scale_from_line

_STEPS = {
    "T": ("Frame time", TIMES),
    "Z": ("Slice spacing", LENGTHS),
    "Y": ("Pixel height", LENGTHS),
    "X": ("Pixel width", LENGTHS),
}
_DIGITS = 6


class ScaleWidget(widgets.Container[widgets.Widget]):
    """A step and a unit for each axis. Layers that lie on the chosen one stay on it."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self.source = layer_choice(napari_viewer, ImageLayer, Labels, label="Layer")
        self.steps, self.units = list[widgets.LineEdit](), list[widgets.ComboBox]()
        self._rows: widgets.Container[widgets.Widget] = widgets.Container()
        self._rows.margins = (0, 0, 0, 0)
        self.button, self.status = widgets.PushButton(text="Set scale"), widgets.Label()
        self.status.native.setWordWrap(True)
        self.status.native.setTextFormat(Qt.TextFormat.PlainText)
        self.length = widgets.LineEdit(tooltip="The true length of the line, such as 10 mm.")
        self.length.native.setPlaceholderText("Known length, such as 10 mm")
        self.line_button = widgets.PushButton(
            text="Set from line",
            tooltip="Draw a line of known length in a Shapes layer. The selected one counts, "
            "or else the last.",
        )
        by_line = row_of(self.length, self.line_button)
        parts = [self.source, self._rows, self.button, by_line, self.status]
        super().__init__(widgets=parts, labels=False)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.line_button.changed.connect(lambda: self._apply(self._from_line))
        self.source.changed.connect(self._show_steps)
        self.button.changed.connect(lambda: self._apply(self._typed))
        choose_current(self.source, napari_viewer)
        self._show_steps()

    def _show_steps(self) -> None:
        self._rows.clear()
        self.steps, self.units = [], []
        if self.source.value is None:
            return
        image = image_of_layer(self.source.value)
        for axis, size, unit in zip(
            image.axes.removesuffix("S"), image.scale, image.units, strict=False
        ):
            label, family = _STEPS.get(axis, ("Step", UNITS))
            names = [name for name in UNITS if name in family or name == unit]
            choices = [("no unit", None), *((UNITS[name].symbol, name) for name in names)]
            tip = "From one pixel, slice or frame to the next."
            self.steps.append(widgets.LineEdit(value=number_text(abs(size), _DIGITS), tooltip=tip))
            self.units.append(
                widgets.ComboBox(choices=choices, value=unit if unit in UNITS else None)
            )
            row = row_of(self.steps[-1], self.units[-1])
            row.label = label
            self._rows.append(row)

    def _typed(self) -> list[Spacing]:
        """A typed unit counts before the menu's. A step that was left keeps all its digits."""
        found = []
        for line, menu, old in zip(
            self.steps, self.units, abs(self.source.value.scale), strict=True
        ):
            size, unit = parse_spacing(line.value)
            is_unchanged = line.value == number_text(old, _DIGITS)
            found.append((old if is_unchanged else size, unit or menu.value))
        return found

    def _from_line(self) -> list[Spacing]:
        drawn = [it for it in input_layers(self._viewer, Shapes) if line_numbers(it)]
        if not drawn:
            raise ValueError("There is no line. Add a Shapes layer, and draw one of known length.")
        active, chosen = self._viewer.layers.selection.active, self.source.value
        shapes = active if active in drawn else drawn[-1]
        lines = dict(zip(line_numbers(shapes), drawn_lines(shapes, chosen, 2), strict=True))
        line = lines[max(lines.keys() & set(shapes.selected_data) or lines)]
        image = scale_from_line(chosen, line, self.length.value)
        return list(zip(image.scale, image.units, strict=True))[: chosen.ndim]

    def _apply(self, spacing: Callable[[], list[Spacing]]) -> None:
        if (chosen := self.source.value) is None:
            self.status.value = "There is no layer. Open a file first."
            return
        try:
            sizes, units = zip(*spacing(), strict=True)
        except ValueError as error:
            self.status.value = str(error)
            return
        layers: Sequence[Any] = self.source.choices
        together = [layer for layer in layers if _geometry(layer) == _geometry(chosen)]
        zoom, named = np.abs(np.divide(sizes, chosen.scale)), [unit or "pixel" for unit in units]
        for shapes in input_layers(self._viewer, Shapes):  # Drawings stay on what they mark.
            own = slice(-shapes.ndim, None)
            if shapes.ndim <= chosen.ndim:
                origin = chosen.translate[own]
                shapes.translate = origin + (shapes.translate - origin) * zoom[own]
                shapes.scale, shapes.units = shapes.scale * zoom[own], named[own]
        for layer in together:
            layer.scale, layer.units = np.copysign(sizes, layer.scale), named
        self._show_steps()
        self._viewer.reset_view()
        self._viewer.canvas.overlays.scale_bar.visible = True
        width = f"{self.steps[-1].value} {self.units[-1].current_choice}"
        where = chosen.name + (" and the layers that lie on it" if len(together) > 1 else "")
        self.status.value = (
            f"A pixel is now {width} wide in {where}."
            if units[-1]
            else f"Set the scale of {where}. Choose a unit too, for measurements in it."
        )


def _geometry(layer: ImageLayer | Labels) -> tuple[object, ...]:
    return *layer.level_shapes[0][: layer.ndim], *layer.scale, *layer.translate
