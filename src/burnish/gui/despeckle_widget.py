"""The Despeckle widget, which also shows the scanned area as a layer to edit."""

from typing import Any

import napari
import numpy as np
from napari.layers import Labels, Layer

from burnish.arrays import Mask, Progress
from burnish.gui.denoise_widget import DenoiseWidget
from burnish.gui.run_panel import Task
from burnish.image import Image
from burnish.noise.model import NoiseModel
from burnish.operations.despeckle import scan_area, survey_scan
from burnish.operations.inputs import as_image


class DespeckleWidget(DenoiseWidget):
    """`burnish.despeckle`."""

    operation_name = "despeckle"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        # One scan's area must not carry over to the next.
        self.source.changed.connect(lambda: setattr(self.control("mask"), "value", None))

    def prepare(self) -> Task:
        """Without a mask, the area that was found becomes the mask for the next run."""
        task, (source, values) = super().prepare(), self.chosen()
        image = as_image(source, values["axes"])
        if values["mask"] is not None or not image.axes.removesuffix("S").endswith("YX"):
            return task

        def work(progress: Progress) -> tuple[Mask, Any]:
            return scan_area(image), task.work(progress)

        def deliver(outcome: tuple[Mask, Any]) -> str:
            report = task.deliver(outcome[1])
            layer = self.viewer.add_layer(_area_layer(outcome[0], source))
            if self.source.value is source:
                self.control("mask").value = layer
            return f"{report} To change the area, paint in its layer and run again."

        return Task(work, deliver)

    def measure(self, image: Image, mask: Any, values: dict[str, Any]) -> list[NoiseModel]:
        """The speckle."""
        return [scan.noise for scan in survey_scan(image, mask)]


def _area_layer(area: Mask, source: Layer) -> Labels:
    """One plane, which lies over every frame of the source."""
    plane = [source.ndim - 2, source.ndim - 1]
    layer = Labels(
        area.astype(np.uint8),
        name=f"{source.name} area",
        scale=source.scale[plane],
        translate=source.translate[plane],
        rotate=source.rotate[np.ix_(plane, plane)],
        shear=source.shear[-1:],
        affine=source.affine.affine_matrix[-3:, -3:],
        units=source.units[-2:],
        axis_labels=source.axis_labels[-2:],
        colormap={None: "transparent", 1: "gold"},
    )
    layer.contour = 1
    return layer
