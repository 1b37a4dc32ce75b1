"""A magicgui form for a list of parameters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import napari
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Shapes

from burnish.arrays import is_lazy
from burnish.controls import Parameter
from burnish.layers import image_of_layer


class Form(widgets.Container[Any]):
    """One labelled, explained control for each parameter."""

    def __init__(self, parameters: Sequence[Parameter], viewer: napari.Viewer) -> None:
        self._parameters = parameters
        super().__init__(widgets=[_control(parameter, viewer) for parameter in parameters])
        self.margins = (0, 0, 0, 0)

    def values(self, source: Layer) -> dict[str, Any]:
        """The arguments that the form stands for, in a call on the `source` layer."""
        shown = {widget.name: widget.value for widget in self}
        return {each.name: _value(each, shown[each.name], source) for each in self._parameters}


def layer_choice(viewer: napari.Viewer, *kinds: type[Layer], **options: Any) -> widgets.ComboBox:
    """A menu of the viewer's layers of some kinds. `reset_choices` brings it up to date."""

    def choices(_: Any) -> list[tuple[str, Layer]]:
        return [(layer.name, layer) for layer in viewer.layers if isinstance(layer, kinds)]

    return widgets.ComboBox(choices=choices, **options)


def _control(parameter: Parameter, viewer: napari.Viewer) -> widgets.Widget:
    control, default = parameter.control, None if parameter.required else parameter.default
    label = parameter.name.replace("_", " ").capitalize()
    common: dict[str, Any] = {"name": parameter.name, "label": label, "tooltip": control.help}
    if parameter.kind == "image":
        return layer_choice(viewer, Labels, Shapes, ImageLayer, nullable=default is None, **common)
    if parameter.choices:
        automatic = [("auto", None)] * (default is None and not parameter.required)
        choices = automatic + [(str(choice), choice) for choice in parameter.choices]
        start = parameter.choices[0] if parameter.required else default
        return widgets.ComboBox(choices=choices, value=start, **common)
    if parameter.kind == "flag":
        return widgets.CheckBox(value=bool(default), **common)
    if control.slider and default is not None:
        low, high = control.slider
        return widgets.FloatSlider(value=default, min=low, max=high, step=0.05, **common)
    # Numbers are typed as text: a spin box would cap their size and round their decimals.
    line = widgets.LineEdit(value="" if default is None else str(default), **common)
    line.native.setPlaceholderText("required" if parameter.required else "auto")
    return line


def _value(parameter: Parameter, shown: Any, source: Layer) -> Any:
    if isinstance(shown, Layer):
        return pixels_of(shown, source)
    if parameter.choices or not isinstance(shown, str):
        return shown
    if shown.strip().lower() in ("", "auto"):
        if parameter.required:
            raise ValueError(f"Fill in {parameter.name}. {parameter.control.help}")
        return parameter.default
    if parameter.control.parse:
        return parameter.control.parse(shown.strip())
    try:
        return (int if parameter.kind == "integer" else float)(shown)
    except ValueError:
        return shown  # The operation's own check words the complaint.


def pixels_of(layer: Layer, source: Layer) -> Any:
    """A layer as an argument in a call on `source`. Shapes become a mask."""
    if isinstance(layer, Shapes):
        return _drawn_region(layer, source)
    image = image_of_layer(layer)
    # The user may go on painting while the work runs.
    return (
        replace(image, data=image.data.copy())
        if isinstance(layer, Labels) and not is_lazy(image.data)
        else image
    )


def _drawn_region(shapes: Shapes, source: Layer) -> Any:
    """The pixels of the source's plane that lie inside the shapes, in every slice."""
    if not shapes.nshapes:
        raise ValueError(f"Nothing is drawn in {shapes.name!r}. Draw a region first.")
    outlines = [
        [source.world_to_data(_padded(shapes.data_to_world(point), source))[-2:] for point in shape]
        for shape in shapes.data
    ]
    plane = tuple(source.level_shapes[0][source.ndim - 2 : source.ndim])
    return Shapes(outlines, shape_type=shapes.shape_type).to_labels(plane) > 0


def _padded(point: Sequence[float], source: Layer) -> tuple[float, ...]:
    return (*[0.0] * (source.ndim - len(point)), *point)
