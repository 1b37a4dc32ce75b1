"""What every widget is built on."""

from typing import Any

import napari
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from burnish.gui.workarounds import work_around_napari


class DockColumn(QScrollArea):
    """Parts one below another. It scrolls where the screen is too short for it."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, content = viewer, QWidget()
        self.column = QVBoxLayout(content)
        self.column.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumSize(340, 240)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.column.setSpacing(4)
        work_around_napari(viewer)
        layers = viewer.layers.events
        for changed in (layers.inserted, layers.removed, layers.moved, layers.renamed):
            changed.connect(self.list_layers)

    def add(self, *parts: Any) -> None:
        """Put Qt or magicgui widgets at the bottom."""
        for part in parts:
            self.column.insertWidget(self.column.count() - 1, getattr(part, "native", part))

    def list_layers(self) -> None:
        """Bring the menus of layers up to date."""
