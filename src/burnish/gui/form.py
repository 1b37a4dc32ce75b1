"""A magicgui form for a list of parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import napari
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox

from burnish.core.arrays import is_lazy
from burnish.core.layers import image_of_layer
from burnish.core.parameters import Parameter
from burnish.gui.drawing import drawn_labels

PREVIEW_KEY = "burnish preview"
"""Marks a preview layer, which no menu offers as an input."""
_LARGEST_COPIED = 2**25  # bytes, which takes the GUI thread some milliseconds


class Form(widgets.Container[Any]):
    """One labelled, explained control for each parameter."""

    def __init__(self, parameters: Sequence[Parameter], viewer: napari.Viewer) -> None:
        self._parameters = parameters
        super().__init__(widgets=[_control(parameter, viewer) for parameter in parameters])
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(3)

    def values(self, source: Layer) -> dict[str, Any]:
        """The arguments that the form stands for, in a call on the `source` layer."""
        shown = {widget.name: widget.value for widget in self}
        return {each.name: _value(each, shown[each.name], source) for each in self._parameters}


def input_layers(viewer: napari.Viewer, *kinds: type[Layer]) -> list[Layer]:
    """The viewer's layers of some kinds, without previews."""
    return [it for it in viewer.layers if isinstance(it, kinds) and PREVIEW_KEY not in it.metadata]


def choose_current(menu: widgets.ComboBox, viewer: napari.Viewer) -> None:
    """Point a menu of layers at the selected one, or else at the topmost that is on show."""
    selection = viewer.layers.selection
    if menu.choices:
        menu.value = max(reversed(menu.choices), key=lambda it: (it in selection, it.visible))


def row_of(*parts: widgets.Widget) -> widgets.Container[Any]:
    """Controls side by side, without labels."""
    row: widgets.Container[Any] = widgets.Container(
        widgets=parts, layout="horizontal", labels=False
    )
    row.margins = (0, 0, 0, 0)
    return row


def advice_on(method: type) -> str:
    """When a method is worth choosing."""
    return (method.__doc__ or "").partition("\n")[0]


def layer_choice(
    viewer: napari.Viewer, *kinds: type[Layer], nothing: str = "none", **options: Any
) -> widgets.ComboBox:
    """A menu of the viewer's layers of some kinds. `reset_choices` brings it up to date."""

    def choices(_: Any) -> list[tuple[str, Layer]]:
        return [(layer.name, layer) for layer in input_layers(viewer, *kinds)]

    menu = widgets.ComboBox(choices=choices, **options)
    menu.null_string = nothing
    # A long name must not widen the dock.
    menu.native.setSizeAdjustPolicy(
        QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
    )
    menu.reset_choices()
    return menu


def _control(parameter: Parameter, viewer: napari.Viewer) -> widgets.Widget:
    control, default = parameter.control, None if parameter.required else parameter.default
    label = control.label or parameter.name.replace("_", " ").capitalize()
    common: dict[str, Any] = {"name": parameter.name, "label": label, "tooltip": control.help}
    if parameter.kind == "image":
        return layer_choice(viewer, Labels, Shapes, ImageLayer, nullable=True, **common)
    if control.methods:
        return _method_menu(control.methods, default, common)
    if parameter.choices:
        automatic = [("auto", None)] * (default is None and not parameter.required)
        choices = automatic + [(str(choice), choice) for choice in parameter.choices]
        start = parameter.choices[0] if parameter.required else default
        return widgets.ComboBox(choices=choices, value=start, **common)
    if parameter.kind == "flag" and default is None:
        return widgets.ComboBox(choices=[("auto", None), ("yes", True), ("no", False)], **common)
    if parameter.kind == "flag":
        return widgets.CheckBox(value=bool(default), **common)
    if control.slider and default is not None:
        low, high = control.slider
        return widgets.FloatSlider(value=default, min=low, max=high, step=0.05, **common)
    # Numbers are typed as text: a spin box would cap their size and round their decimals.
    line = widgets.LineEdit(value="" if default is None else str(default), **common)
    line.native.setPlaceholderText("required" if parameter.required else "auto")
    return line


def _method_menu(
    methods: Mapping[str, type], default: str | None, common: dict[str, Any]
) -> widgets.ComboBox:
    """Each under the name of its group, with a tooltip that says when to choose it."""
    groups = {name: getattr(method, "group", "") for name, method in methods.items()}
    choices = [(f"{group}: {name}" if group else name, name) for name, group in groups.items()]
    menu = widgets.ComboBox(choices=choices, value=default, **common)
    for row, method in enumerate(methods.values()):
        menu.native.setItemData(row, advice_on(method), Qt.ItemDataRole.ToolTipRole)
    return menu


def _value(parameter: Parameter, shown: Any, source: Layer) -> Any:
    if shown is None and parameter.required:
        raise ValueError(f"Choose a layer as {parameter.name}. {parameter.control.help}")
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
    """A layer as an argument in a call on `source`. Shapes become labels."""
    if isinstance(layer, Shapes):
        return drawn_labels(layer, source)
    image = image_of_layer(layer)
    # The user may go on painting while the work runs.
    paintable = isinstance(layer, Labels) and not is_lazy(image.data)
    frozen = paintable and image.data.nbytes <= _LARGEST_COPIED
    return replace(image, data=image.data.copy()) if frozen else image
