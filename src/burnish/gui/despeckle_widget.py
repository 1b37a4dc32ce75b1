"""The Despeckle widget, which also shows the scanned area as a layer to edit."""

import copy
from dataclasses import replace
from typing import Any

import napari
import numpy as np

from burnish.core.arrays import Mask
from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.core.progress import ProgressCallback
from burnish.gui.denoise_widget import DenoiseWidget
from burnish.gui.plane_layer import plane_labels
from burnish.gui.run_panel import Task
from burnish.gui.spill import result_of
from burnish.noise.model import NoiseModel
from burnish.operations.despeckle import despeckle, scan_area, survey_scan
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
        (source, values), task = self.chosen(), super().prepare()
        given, region = image_of_layer(source), self.region(source)
        image = as_image(given, values["axes"])
        if values["mask"] is not None or not image.axes.removesuffix("S").endswith("YX"):
            return task

        def work(progress: ProgressCallback) -> tuple[Mask, Image]:
            area = scan_area(image, certain=values["outside"] == "blank")
            result = result_of(despeckle, given, values | {"mask": area}, region, progress)
            # The area is the one that a call without a mask finds, so a recipe needs none.
            steps = copy.deepcopy(result.provenance["steps"])
            steps[len(given.provenance.get("steps", ()))]["parameters"]["masked"] = False
            return area, replace(result, provenance={**result.provenance, "steps": steps})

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
        return [scan.noise for scan in survey_scan(image, mask)]
