"""Nuclei, cells and spots in a foreground: chosen on its component tree, then grown and parted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats, Indices
from burnish.segmentation.component_tree import (
    Components,
    Scoring,
    best_components,
    weighted_median,
)
from burnish.segmentation.distances import nearest_labels
from burnish.segmentation.ellipses import MOMENTS, PIXELS, fill_likeness, sum_moments
from burnish.segmentation.splitting import object_halo, parted
from burnish.simd.compiler import kernel

# Fitted on half of the Data Science Bowl nuclei that the manual's figures are measured on.
# For the choice among components:
_LINEAR_RANGE = 3.7  # times `faint`. Above it edges count by ratio, so dim objects compete.
_SMALLEST = 0.08  # of a usual object's area
_LARGEST = 1.5  # likewise. A larger component loses score, and so gives way to its parts.
_ROUNDNESS = 4.0
_MOST_ELONGATION = 5.0
# For the outline:
_SURROUNDINGS = 0.15  # of the usual width: they begin this far away, and are this wide
_OUTLINE = 0.5  # the share of an object's height over its surroundings to which it grows
_GROWTH = 0.14  # of the usual width: the furthest that it grows
_TRIM = 0.7  # of that level, below which its component's own pixels are only blur
# For leaving out debris and folds:
_STEP_POWER = 0.5  # of the mean of the steps across an outline. One sharp side is then not enough.
_QUALITY_ROUNDNESS = 2.0  # the power of the likeness to an ellipse in an object's quality
_QUALITY_SIZE = 0.3  # and that of its size, up to the usual one
_LEAST_QUALITY = 0.36  # of the typical object's
_CLEAR_RELIEF = 0.65  # A perfect ellipse of the usual size needs this much less of that,
_CLEAR_ROUNDNESS = 100.0  # since debris has no such shape. This power says how perfect.

_FEWEST_PIXELS = 4
_SAMPLE_SIDE, _SAMPLE_PIXELS = 512, 2**20  # The fullest crops give the typical quality.


@dataclass(frozen=True)
class BlobFinder:
    """Finds the objects in a block of one channel's foreground."""

    least_peak: ClassVar[float] = 0
    """It has left out noise itself, so all that it finds may stay."""

    size: float
    """The usual width, in pixels along X."""
    spacing: tuple[float, ...]
    """The distance between pixels along each axis, relative to X."""
    blur: float
    """The sigma by which the foreground was blurred within its planes."""
    threshold: float
    """No pixel of an object is lower."""
    sure: float
    """Each object reaches this height, which noise does not."""
    faint: float
    """The threshold as it was found, before any change: a scale of heights."""
    typical_quality: float = 0.0
    tightness: float = 1.0
    """Above 1 draws each outline higher on its object."""
    least_pixels: float | None = None
    """Of an object. Left out, it follows the usual size."""
    parting: float = 1.0
    """How readily touching objects are parted. At 0 they are one object."""

    @property
    def halo(self) -> tuple[int, ...]:
        """The context that a block needs."""
        return object_halo(self.size, self.spacing)

    def smallest(self, shape: tuple[int, ...]) -> int:
        """The fewest pixels that an object is expected to have, in a plane or a volume."""
        return max(int(self._usual_pixels(shape) * _SMALLEST ** (len(shape) / 2)), _FEWEST_PIXELS)

    def quality_in(self, planes: Sequence[Floats]) -> float:
        """The quality that is typical of the objects in some planes of the foreground."""
        side = max(_SAMPLE_SIDE, math.ceil(4 * self.size))
        crops = [
            crop
            for plane in planes
            for band in np.array_split(plane, max(plane.shape[0] // side, 1))
            for crop in np.array_split(band, max(plane.shape[1] // side, 1), axis=1)
        ]
        crops.sort(key=lambda crop: -np.count_nonzero(crop > self.sure))
        enough = np.searchsorted(np.cumsum([crop.size for crop in crops]), _SAMPLE_PIXELS) + 1
        found = [self._qualities(self._candidates(crop), crop) for crop in crops[:enough]]
        qualities, weights, _ = np.concatenate([np.empty((3, 0)), *found], 1)
        return weighted_median(qualities, weights)

    def __call__(self, heights: Floats) -> Indices:
        """A number for each object. NaN marks pixels that are not to be used."""
        if heights.ndim == 3:
            known = np.nan_to_num(heights)
            heights = ndimage.gaussian_filter1d(known, self.blur / self.spacing[0], 0) + 0 * heights
        labels = self._candidates(heights)
        qualities, _, clear = self._qualities(labels, heights)
        is_good = qualities > _LEAST_QUALITY * self.typical_quality * (1 - _CLEAR_RELIEF * clear)
        return np.asarray(labels * is_good[labels] if self.parting else is_good[labels])

    def _candidates(self, heights: Floats) -> Indices:
        found, usual = self._components(heights), self._usual_pixels(heights.shape)
        labels = _filled(self._grown(found, heights), self.size)
        labels[np.isnan(heights)] = 0
        if heights.ndim == 3 and len(found.pixels):  # Nuclei are often flatter than a ball.
            usual = min(usual, weighted_median(found.pixels, found.scores))
        return parted(labels, self.spacing, usual, self.parting or 1)

    def _ratios(self, heights: Floats) -> Floats:
        return np.asarray(np.arcsinh(heights / np.float32(_LINEAR_RANGE * self.faint)))

    def _usual_pixels(self, shape: tuple[int, ...]) -> float:
        disc = math.pi / 4 * self.size**2 / self.spacing[-2]
        if len(shape) == 2:
            return disc
        return disc * min(max(2 / 3 * self.size / self.spacing[0], 1), shape[0])

    def _components(self, heights: Floats) -> Components:
        usual = self._usual_pixels(heights.shape)
        least = self.smallest(heights.shape) if self.least_pixels is None else self.least_pixels
        scoring = Scoring(
            edge_cost=0,
            least_pixels=max(least, _FEWEST_PIXELS),
            most_pixels=usual * _LARGEST ** (heights.ndim / 2),
            roundness=_ROUNDNESS,
            most_elongation=_MOST_ELONGATION,
        )
        return best_components(
            self._ratios(heights),
            math.asinh(self.threshold / (_LINEAR_RANGE * self.faint)),
            self.spacing,
            scoring,
        )

    def _qualities(self, labels: Indices, heights: Floats) -> Doubles:
        """For each label, its quality, a weight for that, and how clearly it is a usual ellipse.

        Quality is the strength of the outline, less for an odd shape. It is 0 for peaks of noise.
        """
        count, volume = int(labels.max()) + 1, (1,) * (3 - labels.ndim) + labels.shape
        moments, outlines = np.zeros((count, MOMENTS)), np.zeros((count, 3))
        sum_moments(labels.reshape(volume), moments)
        _sum_outlines(
            labels.reshape(volume), self._ratios(heights).reshape(volume), _STEP_POWER, outlines
        )
        edge, faces, peak = outlines.T
        pixels, strength = moments[:, PIXELS], (edge / np.maximum(faces, 1)) ** (1 / _STEP_POWER)
        likeness = np.empty(count)
        fill_likeness(moments, volume[0] > 1, likeness)
        share = np.minimum(pixels / self._usual_pixels(heights.shape), 1)
        quality = strength * np.power(likeness, _QUALITY_ROUNDNESS) * share**_QUALITY_SIZE
        quality *= peak > self._ratios(np.array([self.sure], np.float32))
        clear = np.power(likeness, _CLEAR_ROUNDNESS) * share
        return np.array([quality, quality**2 * faces, clear])

    def _grown(self, found: Components, heights: Floats) -> Indices:
        """A component that was cut high, to part it from a neighbour, gets its rim back."""
        distance, nearest = nearest_labels(found.labels, self.spacing)

        def means(where: NDArray[np.bool_]) -> Doubles:
            owners, count = nearest[where], len(found.pixels) + 1
            sums = np.bincount(owners, heights[where], count)
            return np.asarray(sums / np.maximum(np.bincount(owners, minlength=count), 1))

        gap, inside = max(_SURROUNDINGS * self.size, 2), distance == 0
        around = means((distance > gap) & (distance <= 2 * gap) & ~np.isnan(heights))
        share = _OUTLINE * self.tightness
        levels = np.maximum(around + share * (means(inside) - around), self.threshold)
        rim = (distance <= _GROWTH * self.size) & (heights > levels.astype(np.float32)[nearest])
        inside &= heights > (_TRIM * levels).astype(np.float32)[nearest]
        return np.asarray(nearest * (inside | rim))


def _filled(labels: Indices, size: float) -> Indices:
    """Fill the holes that one object surrounds within a plane, if they are no wider than `size`."""
    for plane in labels.reshape(-1, *labels.shape[-2:]):
        gaps, count = ndimage.label(plane == 0)
        lowest, highest = np.full(count + 1, np.iinfo(np.int32).max), np.zeros(count + 1, np.int32)
        for gap, beside in ((gaps, plane), (gaps.T, plane.T)):
            for ours, theirs in ((gap[1:], beside[:-1]), (gap[:-1], beside[1:])):
                touch = (ours > 0) & (theirs > 0)
                np.minimum.at(lowest, ours[touch], theirs[touch])
                np.maximum.at(highest, ours[touch], theirs[touch])
            lowest[gap[[0, -1]]] = 0  # It is open to the border.
        is_hole = (lowest == highest) & (np.bincount(gaps.ravel()) < size**2)
        if (owners := highest * is_hole).any():
            plane[:] += owners[gaps]
    return labels


@kernel
def _sum_outlines(labels: Indices, values: Floats, power: float, outlines: Doubles) -> None:
    """For each label: the powers of its steps to the background, their number, and its peak.

    Steps are taken within planes, so that volumes can be compared with the sampled planes.
    """
    _, rows, columns = labels.shape
    flat = labels.reshape(-1)
    for pixel in range(len(flat)):
        label = flat[pixel]
        if label == 0:
            continue
        z, y, x = pixel // (rows * columns), pixel // columns % rows, pixel % columns
        outlines[label, 2] = max(outlines[label, 2], values[z, y, x])
        for j, i in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            is_inside = 0 <= j < rows and 0 <= i < columns
            if is_inside and labels[z, j, i] == 0 and not math.isnan(values[z, j, i]):
                outlines[label, 0] += max(values[z, y, x] - values[z, j, i], 0) ** power
                outlines[label, 1] += 1
