"""The Medical view widget: the three planes, and the windows of CT."""

from functools import partial

import napari
from napari.layers import Image as ImageLayer
from qtpy.QtWidgets import QGridLayout, QMenu, QPushButton, QSizePolicy, QWidget

from burnish.core import anatomy
from burnish.gui.form import input_layers
from burnish.gui.medical.view import follow_anatomy, show_plane
from burnish.gui.text import StatusText

TITLE = "Medical view"
_CT_WINDOWS = {
    "Soft tissue": (400, 40),
    "Lung": (1500, -600),
    "Bone": (1800, 400),
    "Brain": (80, 40),
    "Liver": (150, 30),
    "Mediastinum": (350, 50),
    "Angiography": (600, 300),
}
"""The customary width and level, in Hounsfield units."""


def offer_medical_view(viewer: napari.Viewer) -> None:
    """Open the widget, unless it is open."""
    if TITLE not in viewer.window.dock_widgets:
        viewer.window.add_dock_widget(MedicalViewWidget(viewer), name=TITLE)


class MedicalViewWidget(QWidget):
    """It changes how images are shown, and no pixel."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, self.status, grid = napari_viewer, StatusText(), QGridLayout(self)
        self.buttons = {plane: QPushButton(plane.capitalize()) for plane in anatomy.VIEWS}
        for column, (plane, button) in enumerate(self.buttons.items()):
            button.setToolTip("The plane of the image's grid that is nearest to this one.")
            button.clicked.connect(partial(self._show_plane, plane))
            grid.addWidget(button, 0, column)
        self.windows, menu = QPushButton("CT window"), QMenu(self)
        self.windows.setMenu(menu)
        self.windows.setToolTip("Sets the contrast of the images on show, if they are CT in HU.")
        for name, (width, level) in _CT_WINDOWS.items():
            limits = level - width / 2, level + width / 2
            menu.addAction(f"{name}: width {width}, level {level}", partial(self._window, limits))
        menu.addAction("The full range of this slice", partial(self._window, None))
        grid.addWidget(self.windows, 1, 0, 1, -1)
        grid.addWidget(self.status, 2, 0, 1, -1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        follow_anatomy(napari_viewer)

    def _show_plane(self, plane: anatomy.Plane, *_: object) -> None:
        try:
            self.status.setText("")
            show_plane(self.viewer, plane)
        except ValueError as error:
            self.status.setText(str(error))

    def _window(self, limits: tuple[float, float] | None, *_: object) -> None:
        for layer in input_layers(self.viewer, ImageLayer):
            if layer.visible and not layer.rgb:
                _set_limits(layer, limits)


def _set_limits(layer: ImageLayer, limits: tuple[float, float] | None) -> None:
    if limits is None:
        layer.reset_contrast_limits("slice")
    else:
        layer.contrast_limits = limits
