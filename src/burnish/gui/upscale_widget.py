"""The Upscale widget: the common form, and an offer of cubic voxels where slices are thick."""

from contextlib import suppress

import napari
from magicgui import widgets

from burnish.gui.operation_widget import OperationWidget
from burnish.operations.shared.factors import isotropic_factors
from burnish.operations.shared.inputs import as_image


class UpscaleWidget(OperationWidget):
    """`burnish.upscale`."""

    operation_name = "upscale"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.cubic = widgets.PushButton(tooltip="Sets Factor to isotropic.", visible=False)
        super().__init__(napari_viewer)
        self.column.insertWidget(1, self.cubic.native)
        self.cubic.changed.connect(lambda: setattr(self.control("factor"), "value", "isotropic"))
        self.source.changed.connect(self._offer_cubic)
        self._offer_cubic()

    def settings_changed(self) -> None:
        """The axes may have changed."""
        self._offer_cubic()
        super().settings_changed()

    def _offer_cubic(self) -> None:
        most = 1.0
        with suppress(ValueError):  # Without a voxel size there is nothing to offer.
            if self.source.value is not None:
                most = max(isotropic_factors(as_image(self.source.value, self.axes.value)).values())
        self.cubic.text = f"Make the voxels cubic: {most:.3g} times thinner"
        if self.cubic.native.parent() is not None:
            self.cubic.visible = most > 1
