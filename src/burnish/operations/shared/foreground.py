"""The two stages of `segment`: taking the background away, and labelling what is left."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, is_lazy
from burnish.core.contract import Footprint
from burnish.core.image import Image, plane_axes
from burnish.core.progress import Progress
from burnish.core.regions import Region
from burnish.execution.labelling import Objects, label_objects
from burnish.execution.methods import fit, run
from burnish.operations import denoise as denoising
from burnish.operations.despeckle import scan_area
from burnish.operations.separate import fit_backgrounds, measured_structures
from burnish.operations.shared.description import Outcome
from burnish.operations.shared.inputs import (
    ImageLike,
    as_labels,
    as_mask,
    by_channel,
    for_each_channel,
    in_grey,
    picture_axes,
    spatial_axes,
    spatial_steps,
)
from burnish.operations.shared.lineage import is_ultrasound
from burnish.operations.shared.placing import placed
from burnish.operations.shared.sizes import pixels_along_x, pixels_in
from burnish.segmentation.blobs import BlobFinder
from burnish.segmentation.colour import COLOURS, ColourEstimator
from burnish.segmentation.decomposition import Contrast
from burnish.segmentation.model import BackgroundModel
from burnish.segmentation.rings import Rings
from burnish.segmentation.threshold import ThresholdEstimator, Thresholds, TubeFinder, marks

_WIDEST_RING = 256  # pixels


class Labelling(NamedTuple):
    """The parameters of `segment` that come after the decomposition."""

    threshold: Any
    threshold_factor: float
    split: bool | None
    split_strength: float
    min_size: Any
    max_size: Any
    drop_border: bool
    ring: Any
    output: str
    workers: int | None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Those among a call's arguments."""
        return cls(*(arguments[name] for name in cls._fields))

    def check(self, image: Image) -> None:
        """Refuse sizes that mean nothing for this image, before any work is done."""
        pairs = zip(
            self.limits("min_size", image, 0), self.limits("max_size", image, math.inf), strict=True
        )
        if any(least > most for least, most in pairs):
            raise ValueError("`min_size` is above `max_size`, so no object could stay. Change one.")
        if (
            self.ring is not None
            and not 1 <= pixels_along_x("ring", self.ring, image) <= _WIDEST_RING
        ):
            raise ValueError(
                f"`ring` must be from 1 to {_WIDEST_RING} pixels wide, not {self.ring!r}."
            )

    def limits(self, name: str, image: Image, otherwise: Any) -> list[float]:
        """One of the limits on size, in pixels, for each channel."""
        given = getattr(self, name)
        if given is None:
            return for_each_channel(name, otherwise, image)
        return [pixels_in(name, each, image) for each in for_each_channel(name, given, image)]


@dataclass(frozen=True)
class Foreground:
    """All of `segment` that comes before the threshold."""

    grey: Image
    maps: Array
    """The contrast and the height, stacked."""
    models: Sequence[BackgroundModel]
    thresholds: Sequence[Thresholds]
    measured: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        image: Image,
        structure: Any,
        polarity: Any,
        size: Any,
        colour: str,
        denoise: bool,
        mask: ImageLike | None,
        workers: int | None,
        progress: Progress,
    ) -> Foreground:
        """Estimate what is not given, and decompose."""
        area = scan_area(image) if mask is None and is_ultrasound(image) else mask
        marked, measured = as_mask(area, image), {}
        if "S" in image.axes:
            if colour == "auto":
                colour = fit(ColourEstimator(Footprint(picture_axes(image))), image, marked)[0]
            measured["colour"] = colour
        grey, marked = in_grey(image, marked, COLOURS.index(colour) if colour in COLOURS else None)
        # The model is that of the raw image: what noise a denoiser leaves passes for structure.
        models = fit_backgrounds(grey, marked, structure, polarity, size, progress.part(0, 0.5))
        later = Progress() if is_lazy(image.data) else progress.part(0.5, 1)
        source, share = grey, 0.7 if denoise else 0
        if denoise:
            report = later.part(0, share)
            source = denoising.denoise(grey, mask=marked, workers=workers, progress=report)
        work = Contrast.of(grey, plane_axes(grey.axes), models)
        maps = run(work, models, source, marked, later.part(share, 1), workers)
        estimator = ThresholdEstimator.of(grey, work.footprint, models, _spacing(grey)[-2:])
        both = None if marked is None else np.broadcast_to(marked, maps.shape)
        thresholds = fit(estimator, Image(maps, estimator.axes), both)
        structures = by_channel([model.structure for model in models])
        measured |= {"structure": structures} | measured_structures(models)
        return cls(grey, maps, models, thresholds, measured)

    def within(self, region: Region) -> Foreground:
        """A region of it, in memory."""
        maps = np.asarray(self.maps[(slice(None), *region)])
        return replace(self, grey=placed(self.grey, maps[0], region), maps=maps)

    def labels(self, settings: Labelling, progress: Progress) -> Outcome:
        """The objects, and what was measured on the way."""
        grey, space, spacing = self.grey, spatial_axes(self.grey), _spacing(self.grey)
        settings.check(grey)
        units = [abs(model.unit) for model in self.models]
        levels = [each.threshold * unit for each, unit in zip(self.thresholds, units, strict=True)]
        if settings.threshold is not None:
            levels = for_each_channel("threshold", settings.threshold, grey)
        thresholds = [
            each.at(level / unit, settings.threshold_factor)
            for each, level, unit in zip(self.thresholds, levels, units, strict=True)
        ]
        finders = [
            _finder(*each, spacing, settings)
            for each in zip(self.models, self.thresholds, thresholds, strict=True)
        ]
        extent = tuple(grey.shape[axis] for axis in space)
        least = settings.limits("min_size", grey, [each.smallest(extent) for each in finders])
        finders = [replace(each, least_pixels=n) for each, n in zip(finders, least, strict=True)]
        most = settings.limits("max_size", grey, math.inf)
        outer = [1 if axis in space else length for axis, length in enumerate(grey.shape)]
        channel_of = np.broadcast_to(self._along_channels(range(len(finders))), outer).ravel()

        def keep(objects: Objects) -> Any:
            channels = channel_of[objects.volumes]
            fits = (np.take(least, channels) <= objects.pixels) & (
                objects.pixels <= np.take(most, channels)
            )
            is_sure = objects.peaks >= np.take([each.least_peak for each in finders], channels)
            return fits & is_sure & ~(objects.on_border & settings.drop_border)

        labels, count = label_objects(
            self._heights(thresholds),
            space,
            progress,
            settings.workers,
            partition=partial(_partition, finders, channel_of),
            halo=np.max([each.halo for each in finders], 0).tolist(),
            keep=keep,
        )
        if settings.ring is not None:
            axes = "".join(grey.axes[axis] for axis in space)
            rings = Rings(axes, pixels_along_x("ring", settings.ring, grey), spacing)
            labels = run(rings, [None], Image(labels, grey.axes), workers=settings.workers)
        if settings.output == "mask":
            labels = (labels > 0).astype(np.uint8)
        found = {"threshold": by_channel(levels), "min_size": by_channel(least), "objects": count}
        return Outcome(as_labels(grey, labels), {**self.measured, **found})

    def _heights(self, thresholds: Sequence[Thresholds]) -> Array:
        """What the finders take: the height for blobs, and the marks of hysteresis for tubes."""
        are_blobs = [model.structure == "blobs" for model in self.models]
        if all(are_blobs):
            return self.maps[0]
        lowest, sure = (
            self._along_channels(np.array([getattr(t, n) for t in thresholds], np.float32))
            for n in ("threshold", "sure")
        )
        marked = marks(self.maps, lowest, sure)
        return (
            np.where(self._along_channels(are_blobs), self.maps[0], marked)
            if any(are_blobs)
            else marked
        )

    def _along_channels(self, values: Any) -> NDArray[Any]:
        shape = [-1 if axis == "C" else 1 for axis in self.grey.axes]
        return np.array(values).reshape(shape)


def _spacing(image: Image) -> tuple[float, ...]:
    steps, _ = spatial_steps(image, spatial_axes(image))
    return tuple(step / steps[-1] for step in steps)


def _finder(
    model: BackgroundModel,
    found: Thresholds,
    used: Thresholds,
    spacing: tuple[float, ...],
    settings: Labelling,
) -> BlobFinder | TubeFinder:
    splits = model.structure == "blobs" if settings.split is None else settings.split
    parting = settings.split_strength if splits and settings.output == "objects" else 0
    if model.structure == "tubes":
        return TubeFinder(model.size, spacing, parting)
    return BlobFinder(
        model.size,
        spacing,
        model.blur,
        used.threshold,
        used.sure,
        found.threshold,
        used.typical_quality,
        tightness=math.sqrt(settings.threshold_factor),
        parting=parting,
    )


def _partition(
    finders: Sequence[BlobFinder | TubeFinder], channel_of: Any, volume: int, heights: NDArray[Any]
) -> NDArray[Any]:
    return finders[int(channel_of[volume])](heights)
