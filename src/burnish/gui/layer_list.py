"""A list in which several image layers can be ticked."""

import napari
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from burnish.gui.form import input_layers


class LayerList(QListWidget):
    """New layers come ticked."""

    def __init__(
        self, viewer: napari.Viewer, tip: str, kinds: tuple[type[Layer], ...] = (ImageLayer,)
    ) -> None:
        super().__init__()
        self._viewer, self._kinds, self._layers = viewer, kinds, list[Layer]()
        self.setToolTip(tip)
        self.setMaximumHeight(120)
        self.reset_choices()

    @property
    def ticked(self) -> list[Layer]:
        """From the bottom of napari's list."""
        items = map(self.item, range(self.count()))
        pairs = zip(self._layers, items, strict=True)
        return [
            layer for layer, item in pairs if item and item.checkState() == Qt.CheckState.Checked
        ]

    def reset_choices(self) -> None:
        """Bring the list up to date."""
        unticked = set(self._layers) - set(self.ticked)
        self.clear()
        self._layers = input_layers(self._viewer, *self._kinds)
        for layer in self._layers:
            state = Qt.CheckState.Unchecked if layer in unticked else Qt.CheckState.Checked
            QListWidgetItem(layer.name, self).setCheckState(state)
