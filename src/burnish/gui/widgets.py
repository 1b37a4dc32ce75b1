"""The widgets that the manifest names. napari passes each its viewer."""

import napari

from burnish.gui.operation_widget import OperationWidget
from burnish.operations.catalogue import OPERATIONS


class DenoiseWidget(OperationWidget):
    """`burnish.denoise`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(OPERATIONS["denoise"], napari_viewer)
