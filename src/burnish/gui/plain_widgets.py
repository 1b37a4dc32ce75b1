"""The widgets that are little more than their operation's form."""

import napari
import numpy as np
from magicgui import widgets

from burnish.gui.operation_widget import OperationWidget
from burnish.gui.plane_layer import plane_labels
from burnish.operations.shared.catalogue import find_operation


def __getattr__(name: str) -> type[OperationWidget]:
    """The widget of any operation, for `napari.yaml` to name as `plain_widgets:OPERATION`."""
    if find_operation(name) is None:
        raise AttributeError(name)
    return type(f"{name.title()}Widget", (OperationWidget,), {"operation_name": name})


class AddNoiseWidget(OperationWidget):
    """`burnish.add_noise`."""

    operation_name = "add_noise"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.control("seed").value = "0"


class InpaintWidget(OperationWidget):
    """`burnish.inpaint`, and a layer to paint the damage in."""

    operation_name = "inpaint"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.paint_button = widgets.PushButton(
            text="Paint the damage", tooltip="Add a Labels layer that covers every slice."
        )
        self.paint_button.changed.connect(self._add_canvas)
        self.column.insertWidget(1, self.paint_button.native)

    def _add_canvas(self) -> None:
        if (source := self.source.value) is None:
            self.panel.say("There is no image layer. Open a file or a sample first.")
            return
        plane = source.level_shapes[0][source.ndim - 2 : source.ndim]
        layer = self.viewer.add_layer(plane_labels(np.zeros(plane, np.uint8), source, "damage"))
        layer.mode, layer.brush_size = "paint", 5
        layer.events.paint.connect(self.settings_changed)
        self.control("damaged").value = layer
