"""The Despeckle widget, which also shows the scanned area as a layer to edit."""

from typing import Any, cast

import napari
import numpy as np

from burnish.core.arrays import Mask
from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.core.progress import Progress
from burnish.gui.denoise_widget import DenoiseWidget
from burnish.gui.plane_layer import plane_labels
from burnish.gui.run_panel import Task
from burnish.noise.model import NoiseModel
from burnish.operations.despeckle import despeckle_with_area, fit_speckle
from burnish.operations.shared.inputs import as_image
from burnish.workflows.partial_runs import run_on_region


class DespeckleWidget(DenoiseWidget):
    """`burnish.despeckle`."""

    operation_name = "despeckle"
    suggests_time = False  # Still tissue has the same speckle in every frame.

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        # One scan's area must not carry over to the next.
        self.source.changed.connect(lambda: setattr(self.control("mask"), "value", None))

    def prepare(self) -> Task:
        """Without a mask, the area that was found becomes the mask for the next run."""
        (source, values), task = self.chosen(), super().prepare()
        image, region = image_of_layer(source), self.region(source)
        axes = as_image(image, values["axes"]).axes
        if values["mask"] is not None or not axes.removesuffix("S").endswith("YX"):
            return task

        def work(progress: Progress) -> tuple[Mask, Image]:
            areas: list[Any] = []

            def despeckled(given: Image, **settings: Any) -> Image:
                result, area = despeckle_with_area(given, **settings)
                areas.append(area)
                return cast(Image, result)

            result = run_on_region(despeckled, image, values, region, progress)
            return areas[0], result

        def deliver(outcome: tuple[Mask, Image]) -> str:
            area, result = outcome
            report = task.deliver(result)
            layer = self.viewer.add_layer(plane_labels(area.astype(np.uint8), source, "area"))
            layer.contour = 1
            if self.source.value is source:
                self.control("mask").value = layer
            return f"{report} To change the area, paint in its layer and run again."

        return Task(work, deliver)

    def measure(self, image: Image, mask: Any, values: dict[str, Any]) -> list[NoiseModel]:
        """The speckle."""
        return [each.noise for each in fit_speckle(image, mask)]
