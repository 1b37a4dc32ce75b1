"""Choosing the contrast from which a pixel belongs to an object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Array, Floats
from burnish.core.contract import Footprint, Sample
from burnish.core.image import Image
from burnish.segmentation.background import deviation_below, typical_height
from burnish.segmentation.blobs import BlobFinder
from burnish.segmentation.model import BackgroundModel
from burnish.segmentation.splitting import object_halo, parted

SURE = 2
"""Marks a pixel that noise cannot explain. 1 marks one that is merely above the threshold."""

# Chosen by trial.
_OUTLINE = 0.5  # the share of the tubes' mean contrast at which a wide one's outline is drawn
_LOST_WIDTH = 3.0  # pixels. Blur takes this over their width from the contrast of narrow ones,
_LEAST_OUTLINE = 0.3  # which lowers that share as far as this. Both were fitted on fundus images.
_SURE_OF_TUBES = 0.7  # A tube's length tells it from noise too, so it need reach only this share.
_TYPICAL_SHARE = 0.42  # of that mean, below which a pixel does not count towards it
_MIN_THRESHOLD = 0.45  # the least threshold, as a share of `Thresholds.sure`
_BLOB_FLOOR = 0.12  # the threshold for blobs, as a share of their typical height
_MOST_OVER_COMMON = 3.5  # That height is at most this many times the commonest one.
_BLOB_SIGMAS = 3.0  # the least threshold for blobs, in sigmas of the noise
_LARGEST_FRAGMENT = 50  # pixels. No larger piece of a tube is dropped by default.
_MIN_NOISE = 5e-4  # of the image's range: rounding, and what the splines cannot follow
_MIN_PIXELS = 10**5  # A smaller image gets the margin over noise of one this large.
_EXTRA_SIGMAS = 0.1  # are added to the universal threshold, sqrt(2 ln N)
_MAX_NOISE_SKEW = 0.3  # Heights whose quantiles are more asymmetric than this are not noise.
_BINS = 32  # of the histogram in which a valley is sought
_CROWDED_VALLEY = 1.1  # a mode over the valley below it, in an image that is crowded with objects
_DIM_VALLEY = 2  # the same, for a population of dim objects beside bright ones


class Thresholds(NamedTuple):
    """The two levels of hysteresis thresholding, in the units of `BackgroundModel.plane`."""

    threshold: float
    sure: float
    """An object must reach this height somewhere."""
    typical_quality: float = 0.0
    """That of the blobs, which each is compared with."""

    def at(self, threshold: float, factor: float) -> Thresholds:
        """With another threshold, and a factor on it. A lower one asks for less of all else."""
        threshold = max(threshold, _MIN_NOISE / 100)
        # A higher one cuts blobs above their sharpest outline, and does the choosing itself.
        departure = min(threshold / self.threshold, self.threshold / threshold)
        return Thresholds(
            max(threshold * factor, _MIN_NOISE / 100),
            self.sure * min(threshold * factor / self.threshold, 1),
            self.typical_quality * departure * factor,
        )


@dataclass(frozen=True)
class TubeFinder:
    """Hysteresis thresholding: the marked pixels that are connected to a `SURE` one."""

    least_peak: ClassVar[float] = SURE

    size: float
    spacing: tuple[float, ...]
    parting: float
    least_pixels: float = 0
    """Unlike blobs, tubes are found without regard to it."""

    @property
    def halo(self) -> tuple[int, ...]:
        """The context that a block needs."""
        return object_halo(self.size if self.parting else 0, self.spacing)

    def smallest(self, shape: tuple[int, ...]) -> int:
        """The fewest pixels that a piece of a tube is expected to have."""
        return int(min((self.size / 2) ** 2, _LARGEST_FRAGMENT))

    def __call__(self, marked: NDArray[Any]) -> NDArray[Any]:
        """Values that are equal within an object."""
        if not self.parting:
            return marked > 0
        labels = ndimage.label(marked > 0, output=np.int32)[0]
        return parted(labels, self.spacing, self.size**labels.ndim, self.parting)


def marks(maps: Array, threshold: Floats, sure: Floats) -> Array:
    """0, 1 or `SURE` for each pixel of the stacked contrast and height."""
    inside = maps[0] > threshold
    return inside.astype(np.uint8) + (inside & (maps[1] > sure))


@dataclass(frozen=True)
class ThresholdEstimator:
    """Finds the `Thresholds` from a sample of the stacked contrast and height."""

    axes: str
    """Of that stack. T stands for its first axis."""
    footprint: Footprint
    models: Sequence[BackgroundModel]
    pixels: int
    """The number in a channel. The more there are, the higher the peaks of noise reach."""
    spacing: tuple[float, ...]

    @classmethod
    def of(
        cls,
        image: Image,
        tiles: Footprint,
        models: Sequence[BackgroundModel],
        spacing: tuple[float, ...],
    ) -> ThresholdEstimator:
        """The estimator for the maps that were made from an image in such tiles."""
        axes = "T" + "".join(axis if axis in tiles.axes + "C" else "Q" for axis in image.axes)
        footprint = Footprint("T" + tiles.axes, whole="T" + tiles.whole)
        return cls(axes, footprint, models, math.prod(image.shape) // len(models), spacing)

    def fit(self, sample: Sample) -> Thresholds:
        """Measure one channel."""
        known = [[each[np.isfinite(each)] for each in tile.pixels] for tile in sample]
        contrast, height = np.concatenate([np.empty((2, 0), np.float32), *known], 1)
        model = self.models[sample.channel]
        found = _thresholds(contrast, height, model, self.pixels)
        if model.structure == "tubes":
            return found
        finder = BlobFinder(
            model.size, self.spacing, model.blur, found.threshold, found.sure, found.threshold
        )
        return found._replace(
            typical_quality=finder.quality_in([tile.pixels[0] for tile in sample])
        )


def _thresholds(
    contrast: Floats, height: Floats, model: BackgroundModel, pixels: int
) -> Thresholds:
    if not height.size:
        return Thresholds(1.0, 1.0)
    z = math.sqrt(2 * math.log(max(pixels, _MIN_PIXELS))) + _EXTRA_SIGMAS
    if model.is_evident:
        return _evident_blob_thresholds(contrast, z)
    # The noise is measured below the background, where there are no structures.
    middle = float(np.clip(np.median(height), 0, model.noise))
    sure = middle + z * max(deviation_below(height - middle), model.noise, _MIN_NOISE)
    # In a crowded image that is too high, but the histogram has a valley below the objects.
    top = float(np.quantile(height, 0.97))
    valley = _valley(height, low=0, high=top, grain=model.size**2 / 16, depth=_CROWDED_VALLEY)
    if valley is not None and model.structure == "tubes":
        sure = min(sure, float(np.median(height[height > valley])))
    elif not model.is_sparse:
        sure = max(sure, _speckle_ceiling(height, z + 1))
    if model.structure == "blobs":
        return Thresholds(
            max(_BLOB_FLOOR * typical_height(contrast, sure), sure * _BLOB_SIGMAS / z), sure
        )
    least = _MIN_THRESHOLD * sure
    share = max(_OUTLINE * (1 - _LOST_WIDTH / model.size), _LEAST_OUTLINE)
    outline = max(share * typical_height(contrast, sure, _TYPICAL_SHARE), least)
    dim = _valley(height[contrast > 0], low=least, high=outline, grain=1, depth=_DIM_VALLEY)
    outline = outline if dim is None else min(outline, max(dim, sure))
    return Thresholds(outline, sure * _SURE_OF_TUBES if model.is_sparse else sure)


def _evident_blob_thresholds(heights: Floats, z: float) -> Thresholds:
    """Each blob gets an outline of its own, so the threshold only bounds the search."""
    # Between crowded blobs the background was fitted low. Its true level is the commonest height.
    ordered = np.sort(heights[:: heights.size // 100_000 | 1])
    ordered = ordered[: len(ordered) // 2 + 1]
    span = max(len(ordered) // 4, 1) - 1
    densest = int(np.argmin(ordered[span:] - ordered[: len(ordered) - span]))
    level = float(ordered[densest + span // 2])
    noise = max(deviation_below(ordered - level), _MIN_NOISE)
    heights = heights[:: heights.size // 500_000 | 1] - level
    common = _MOST_OVER_COMMON * _common_height(heights, 4 * noise)
    floor = _BLOB_FLOOR * min(typical_height(heights, 4 * noise), common)
    return Thresholds(max(level, 0) + max(floor, _BLOB_SIGMAS * noise), max(level, 0) + z * noise)


def _common_height(heights: Floats, noise: float) -> float:
    """Like `typical_height`, but by the median, which a few bright objects do not raise."""
    ordered = np.sort(heights[heights > noise])
    if not ordered.size:
        return 0.0
    median = ordered[ordered.size // 2]
    for _ in range(20):
        median = ordered[(np.searchsorted(ordered, median / 2) + ordered.size) // 2]
    return float(median)


def _speckle_ceiling(height: Floats, z: float) -> float:
    """The height that skewed noise stays under, or 0 if the heights are too skewed to be noise."""
    low, middle, high = map(float, np.quantile(height, (0.159, 0.5, 0.841)))
    deviation, skew = (high - low) / 2, max((high + low) / 2 - middle, 0)
    # Cornish and Fisher's expansion of a quantile.
    return middle + deviation * z + skew * z**2 if skew < _MAX_NOISE_SKEW * deviation else 0.0


def _valley(heights: Floats, low: float, high: float, grain: float, depth: float) -> float | None:
    """The rarest height in a range that has a clear mode above it. `grain` pixels count as one."""
    if high <= low:
        return None
    counts, edges = np.histogram(heights, _BINS, (low, 1.2 * high))
    counts = ndimage.gaussian_filter1d(counts / grain, 1, mode="nearest")
    above = np.maximum.accumulate(counts[::-1])[::-1]
    clear = (above > depth * counts + 2 * np.sqrt(counts) + 3) & (edges[1:] < high)
    rarest = np.argmin(np.where(clear, counts, np.inf))
    return float(edges[rarest : rarest + 2].mean()) if clear.any() else None
