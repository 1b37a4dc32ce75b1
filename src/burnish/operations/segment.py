"""`burnish.segment`, and `burnish.Segmentation`, which runs it in two stages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, is_lazy
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.provenance import Step
from burnish.execution.labelling import label_objects
from burnish.execution.methods import fit, run
from burnish.execution.storing import compressed_zeros, store
from burnish.io.spilling import computed
from burnish.operations import denoise as denoising
from burnish.operations.despeckle import scan_area
from burnish.operations.separate import Polarity, Size, fit_backgrounds, measured_structures
from burnish.operations.shared.description import Outcome, description_of, operation
from burnish.operations.shared.inputs import (
    ImageLike,
    as_labels,
    as_mask,
    by_channel,
    for_each_channel,
    in_grey,
    spatial_axes,
    spatial_steps,
)
from burnish.operations.shared.lineage import is_ultrasound
from burnish.operations.shared.parameters import Axes, Input, MaskImage, Reporting, Workers
from burnish.segmentation.decomposition import Contrast
from burnish.segmentation.model import BackgroundModel
from burnish.segmentation.splitting import Watershed
from burnish.segmentation.threshold import SURE, ThresholdEstimator, Thresholds, marks

_DECOMPOSING = ("polarity", "size", "denoise", "mask", "workers")
LABELLING = ("threshold", "threshold_factor", "min_size", "split", "output", "workers")
"""The parameters that `Segmentation.labels` can change."""


def describe_objects(step: Step) -> str:
    """What was found, and with which settings."""
    measured, factor = step["measured"], step["parameters"]["threshold_factor"]
    columns = (np.atleast_1d(measured[name]) for name in ("polarity", "size", "threshold"))
    settings = "; ".join(
        f"{polarity}, size {size:g}, threshold {factor * threshold:.4g}"
        for polarity, size, threshold in zip(*columns, strict=True)
    )
    return f"Objects: {measured['objects']} ({settings})."


@operation("Segment", "labels", describe=describe_objects, preview="local")
def segment(
    image: Input,
    *,
    polarity: Polarity = "auto",
    size: Size = None,
    threshold: Annotated[
        float | None,
        Control(
            "The least contrast with the background, in the image's units. "
            "It is found if left out.",
            bounds=(0, math.inf),
            advanced=True,
            estimated=True,
            per_channel=True,
        ),
    ] = None,
    threshold_factor: Annotated[
        float,
        Control(
            "Multiplies the threshold. Below 1 finds fainter objects, and above 1 fewer.",
            bounds=(0, math.inf),
            slider=(0.05, 3),
        ),
    ] = 1.0,
    min_size: Annotated[
        int | None,
        Control(
            "Objects of fewer pixels are dropped. It follows the size if left out.",
            bounds=(0, math.inf),
            advanced=True,
            estimated=True,
            per_channel=True,
        ),
    ] = None,
    split: Annotated[bool, Control("Part objects that touch, at their necks.")] = False,
    output: Annotated[
        Literal["objects", "mask"],
        Control("A number for each object, or 1 for all of them.", advanced=True),
    ] = "objects",
    denoise: Annotated[bool, Control("Denoise the image first.")] = False,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Label the structures that stand out from a smooth background.

    Pixels that share a face make one object, across tiles and Z slices, and never across other
    axes. A lazy array is read through at the call, since a number depends on the whole image.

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
    report, share = Progress.of(progress), 0.05 if is_lazy(image.data) else 0.8
    foreground = _Foreground.of(
        image, polarity, size, denoise, mask, workers, report.part(0, share)
    )
    return foreground.labels(
        threshold, threshold_factor, min_size, split, output, workers, report.part(share, 1)
    )


class Segmentation:
    """`segment` in two stages, so that other thresholds can be tried at once.

    Parameters
    ----------
    image
        As for `segment`.
    **settings
        Any parameters of `segment`. The slow stage, which takes the background away, runs now.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(100, 2, (128, 128))
    >>> image[20:35, 20:35] += 30
    >>> image[80:95, 90:105] += 50
    >>> stages = Segmentation(image)
    >>> int(stages.labels().max()), int(stages.labels(threshold=40).max())
    (2, 1)
    """

    def __init__(self, image: ImageLike, **settings: Any) -> None:
        self._call = call = description_of(segment).bind(image, **settings)
        progress = Progress.of(call.arguments["progress"])
        given = {name: call.arguments[name] for name in _DECOMPOSING}
        found = _Foreground.of(call.image, **given, progress=progress.part(0, 1))
        maps = computed(Image(found.maps, "Q" + found.grey.axes), progress, given["workers"])
        self._foreground = replace(found, maps=maps.data)

    def labels(self, *, progress: ProgressCallback | None = None, **changes: Any) -> ImageLike:
        """What `segment` gives, with another threshold, factor, `min_size`, `split` or `output`."""
        if early := sorted(set(changes) - set(LABELLING)):
            raise ValueError(f"`{early[0]}` cannot change here. Make a new `Segmentation`.")
        call = self._call.with_arguments(**changes)
        given = {name: call.arguments[name] for name in LABELLING}
        return call.finish(self._foreground.labels(**given, progress=Progress.of(progress)))


@dataclass(frozen=True)
class _Foreground:
    """All of `segment` that comes before the threshold."""

    grey: Image
    maps: Array
    """The contrast and the height, stacked."""
    models: Sequence[BackgroundModel]
    thresholds: Sequence[Thresholds]

    @classmethod
    def of(
        cls,
        image: Image,
        polarity: Any,
        size: Any,
        denoise: bool,
        mask: ImageLike | None,
        workers: int | None,
        progress: Progress,
    ) -> "_Foreground":
        area = scan_area(image) if mask is None and is_ultrasound(image) else mask
        grey, marked = in_grey(image, as_mask(area, image))
        # The model is that of the raw image: what noise a denoiser leaves passes for structure.
        models = fit_backgrounds(grey, marked, polarity, size, progress.part(0, 0.3))
        later = Progress() if is_lazy(image.data) else progress.part(0.3, 1)
        source, share = grey, 0.7 if denoise else 0
        if denoise:
            report = later.part(0, share)
            source = denoising.denoise(grey, mask=marked, workers=workers, progress=report)
        work = Contrast.of(grey, plane_axes(grey.axes), models)
        maps = run(work, models, source, marked, later.part(share, 1), workers)
        estimator = ThresholdEstimator.of(grey, work.footprint, models)
        both = None if marked is None else np.broadcast_to(marked, maps.shape)
        return cls(grey, maps, models, fit(estimator, Image(maps, estimator.axes), both))

    def labels(
        self,
        threshold: Any,
        threshold_factor: float,
        min_size: Any,
        split: bool,
        output: str,
        workers: int | None,
        progress: Progress,
    ) -> Outcome:
        grey, space, split = self.grey, spatial_axes(self.grey), split and output == "objects"
        found = [
            t.threshold * abs(m.unit) for t, m in zip(self.thresholds, self.models, strict=True)
        ]
        levels = found if threshold is None else for_each_channel("threshold", threshold, grey)
        least = [model.least_object for model in self.models]
        least = least if min_size is None else for_each_channel("min_size", min_size, grey)
        marking = 0.85 if is_lazy(self.maps) else 0
        marked = self._marks(
            np.multiply(levels, threshold_factor), workers, progress.part(0, marking)
        )
        outer = [n if i not in space else 1 for i, n in enumerate(grey.shape)]
        least_in_volume = np.broadcast_to(self._along_channels(least), outer).ravel()

        def keep(volume: int, sizes: NDArray[Any], peaks: NDArray[Any]) -> Any:
            return (sizes >= least_in_volume[volume]) & (peaks == SURE)

        progress, share = progress.part(marking, 1), 0.2 if split else 1
        labels, count = label_objects(marked, space, progress.part(0, share), workers, keep)
        if split:
            steps, _ = spatial_steps(grey, space)
            size = max(model.size for model in self.models)
            basins = Watershed(size, tuple(step / steps[-1] for step in steps))
            labels, count = label_objects(
                labels, space, progress.part(share, 1), workers, None, basins
            )
        if output == "mask":
            labels = (labels > 0).astype(np.uint8)
        measured = {
            "threshold": by_channel(levels),
            "min_size": by_channel(least),
            "objects": count,
        }
        return Outcome(as_labels(grey, labels), measured_structures(self.models) | measured)

    def _marks(self, levels: NDArray[Any], workers: int | None, progress: Progress) -> Array:
        entries = zip(self.thresholds, self.models, levels, strict=True)
        pairs = [each.at(level / abs(model.unit)) for each, model, level in entries]
        marked = marks(self.maps, *map(self._along_channels, np.array(pairs, np.float32).T))
        if not is_lazy(marked):
            return marked
        target = compressed_zeros(marked.shape, marked.chunksize, marked.dtype)
        return store(marked, target, progress, workers)

    def _along_channels(self, values: Any) -> NDArray[Any]:
        return np.reshape(values, [-1 if axis == "C" else 1 for axis in self.grey.axes])
