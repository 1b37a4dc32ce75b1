"""`burnish.segment`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from burnish.core.arrays import Array, is_lazy
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.execution.runner import fit, run
from burnish.operations import denoise as denoising
from burnish.operations.decompose import (
    Polarity,
    Size,
    by_channel,
    survey_looks,
)
from burnish.operations.description import Axes, Marked, Workers, operation
from burnish.operations.despeckle import scan_area
from burnish.operations.inputs import ImageLike, as_labels, as_mask, in_grey, spatial_steps
from burnish.operations.lineage import is_ultrasound
from burnish.operations.stages import as_progress, stage

if TYPE_CHECKING:
    from burnish.segmentation.model import BackgroundModel
    from burnish.segmentation.threshold import Thresholds


def describe_objects(measured: Mapping[str, Any]) -> str:
    """What was found, and with which settings."""
    models = "; ".join(
        f"{each['polarity']}, size {each['size']:g}, threshold {each['threshold']:.4g}"
        for each in measured.get("channels", [measured])
    )
    return f"Objects: {measured['objects']} ({models})."


@operation("Segment", "labels", describe_objects)
def segment(
    image: ImageLike,
    *,
    polarity: Polarity = "auto",
    size: Size = None,
    threshold: Annotated[
        float | None,
        Control(
            "The least contrast with the background, in the image's units. "
            "It is found if left out.",
            (0, math.inf),
        ),
    ] = None,
    min_size: Annotated[
        int | None,
        Control(
            "Objects of fewer pixels are dropped. It follows the size if left out.",
            (0, math.inf),
            advanced=True,
        ),
    ] = None,
    split: Annotated[bool, Control("Part objects that touch, at their necks.")] = False,
    output: Annotated[
        Literal["objects", "mask"],
        Control("A number for each object, or 1 for all of them.", advanced=True),
    ] = "objects",
    denoise: Annotated[bool, Control("Denoise the image first.")] = False,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Label the structures that stand out from a smooth background.

    Pixels that share a face make one object, across tiles and Z slices, and never across other
    axes. A lazy array is read through at the call, since a number depends on the whole image.
    `docs/segmentation.md` describes each parameter.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(np.linspace(0, 200, 128), 5, (128, 128))
    >>> image[20:35, 20:35] += 30
    >>> image[80:95, 90:105] += 30
    >>> labels = segment(image)
    >>> int(labels[27, 27]), int(labels[87, 97]), int(labels.max())
    (1, 2, 2)
    """
    # A lazy foreground is computed while it is labelled.
    share = 0.05 if is_lazy(image.data) else 0.8
    kept = Foreground.of(
        image, polarity, size, denoise, mask, workers, as_progress(progress, 0, share)
    )
    return kept.labels(threshold, min_size, split, output, workers, as_progress(progress, share, 1))


@dataclass(frozen=True)
class Foreground:
    """All of `segment` that comes before the threshold, so that others can be tried at once."""

    grey: Image
    maps: Array
    """The contrast and the height, stacked."""
    models: Sequence["BackgroundModel"]
    levels: Sequence["Thresholds"]
    given: dict[str, Any]

    @classmethod
    def of(
        cls,
        image: Image,
        polarity: str,
        size: float | None,
        denoise: bool,
        mask: ImageLike | None,
        workers: int | None,
        progress: ProgressCallback | None,
    ) -> "Foreground":
        """Decompose an image."""
        from burnish.segmentation.decomposition import Contrast  # scipy is slow to import.
        from burnish.segmentation.threshold import ThresholdEstimator

        lazy, start = is_lazy(image.data), 0.5 * denoise
        area = scan_area(image) if mask is None and is_ultrasound(image) else mask
        grey, marked = in_grey(image, as_mask(area, image))
        tick = stage(progress, 0, (1 - start) / 2)
        # The model is that of the raw image: what noise a denoiser leaves passes for structure.
        models = survey_looks(grey, marked, polarity, size, tick)

        def during(first: float, last: float) -> ProgressCallback | None:
            return None if lazy else as_progress(progress, first, last)

        source, middle = grey, (1 + start) / 2
        if denoise:
            report = during(middle - start, middle)
            source = denoising.denoise(grey, mask=marked, workers=workers, progress=report)
        work = Contrast.of(grey, plane_axes(grey.axes), models)
        maps = run(work, models, source, marked, during(middle, 1), workers)
        survey = ThresholdEstimator.of(grey, work.footprint, models)
        both = None if marked is None else np.broadcast_to(marked, maps.shape)
        levels = fit(survey, Image(maps, survey.axes), both)
        given = {"polarity": polarity, "size": size, "denoise": denoise, "masked": mask is not None}
        return cls(grey, maps, models, levels, given)

    @property
    def thresholds(self) -> list[float]:
        """Each channel's own, in the image's units."""
        pairs = zip(self.models, self.levels, strict=True)
        return [levels.threshold * abs(model.unit) for model, levels in pairs]

    def labels(
        self,
        threshold: float | None,
        min_size: int | None,
        split: bool,
        output: str,
        workers: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Image:
        """The objects above a threshold."""
        from burnish.segmentation.blocks import Volumes, lazy_again
        from burnish.segmentation.numbering import number_objects
        from burnish.segmentation.splitting import Watershed

        volumes, split = Volumes.of(self.grey), split and output == "objects"
        thresholds = [each if threshold is None else threshold for each in self.thresholds]
        least = [model.least_object if min_size is None else min_size for model in self.models]
        marking = 0.85 * is_lazy(self.maps)
        marks = self._marks(thresholds, workers, as_progress(progress, 0, marking))
        tick = stage(progress, marking, 1)
        labels, count = number_objects(marks, volumes, tick.step(0, 1 + 4 * split), least)
        if split:
            basins = Watershed(
                max(model.size for model in self.models), _steps(self.grey, volumes.space)
            )
            labels, count = number_objects(labels, volumes, tick.part(0.2, 1), basins=basins)
        labels = lazy_again(labels)
        if output == "mask":
            labels = (labels > 0).astype(np.uint8)
        given = {"threshold": threshold, "min_size": min_size, "split": split, "output": output}
        found = [
            model.record() | {"threshold": level, "min_size": pixels}
            for model, level, pixels in zip(self.models, thresholds, least, strict=True)
        ]
        measured = by_channel(found) | {"objects": count}
        record = with_step(self.grey.provenance, "segment", self.given | given, measured)
        return as_labels(self.grey, labels, record)

    def _marks(
        self,
        thresholds: Sequence[float],
        workers: int | None,
        progress: ProgressCallback | None,
    ) -> Array:
        from burnish.segmentation.blocks import computed_compactly
        from burnish.segmentation.threshold import marks

        entries = zip(self.levels, self.models, thresholds, strict=True)
        levels = [each.at(threshold / abs(model.unit)) for each, model, threshold in entries]
        shape = [-1 if axis == "C" else 1 for axis in self.grey.axes]
        lowest, sure = np.array(levels, np.float32).T.reshape(2, *shape)
        return computed_compactly(marks(self.maps, lowest, sure), workers, progress)


def _steps(image: Image, space: Sequence[int]) -> tuple[float, ...]:
    steps, _ = spatial_steps(image, space)
    return tuple(step / steps[-1] for step in steps)
