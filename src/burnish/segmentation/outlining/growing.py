"""Grow nested regions from the seeds, and choose the one that stands out most.

A front spreads quickly over pixels that look like the seeds, so it runs along a vessel and stalls
at a wall. Every moment of its spread is a candidate. A candidate's score is the product of

- the mean rise across its boundary, over the root of the surroundings' standard deviation, so that
  a faint lesion can win against the organ around it,
- how long the front stalls there, beside the time that it took to get there,
- how typical of it the seeds are,
- how well it fills its ellipse, as a lesion and a straight vessel do and a leak does not, and
- a weight against regions that are as small as a grain of speckle or as large as the plane.

This is done for dark, bright and merely even regions, on each level of a pyramid.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats, Indices, Mask
from burnish.segmentation.outlining.front import spread
from burnish.segmentation.outlining.grids import Box, binned, blurred, box_around, enlarged
from burnish.simd.compiler import kernel

Polarity = Literal["dark", "bright", "even"]
"""The region is bounded by what is brighter, by what is darker, or by whatever differs."""

# Lengths and areas are in the pixels of a level.
_LARGEST_AREA = 8192  # A larger region is left to the next level.
_REACH = 192  # how far from the seeds a front can run
_SURROUNDINGS = 64  # how far from the seeds the standard deviation is measured

# These are fitted.
_BLUR = 1.2
_SEED_BLUR = 2.5
_SLACK = 3  # A click may land on a speck, so the front crosses this much around it freely.
_TOLERANCE = 0.15  # the rise that halves the front's speed, over the surroundings' deviation
_STALL_BAND = 4  # The stall is timed from this far inside the boundary to this far outside.
_STALL_POWER = 0.7
_FILL_POWER = 1.5
_PRIORS = {"dark": 1.0, "bright": 0.5, "even": 0.5}  # Most lesions and lumina are dark.
_OVERLAP_POWER = 4  # how strongly a region keeps its shape from one plane to the next
_OUTLIER = 4.0  # Seeds this many deviations from a region's mean halve its score.
_GRAIN_AREA = 200  # The score of a region of this area is halved.


class Appearance(NamedTuple):
    """What a region looks like."""

    polarity: Polarity
    colour: Floats
    """Its value in each channel."""

    def height(self, pixels: Floats) -> Floats:
        """A relief in which the region is a basin."""
        difference = pixels - self.colour[:, None, None]
        if self.polarity == "even":
            return np.asarray(np.sqrt(np.square(difference).mean(0)))
        return np.asarray(difference.mean(0) * (1 if self.polarity == "dark" else -1))


class _Candidate(NamedTuple):
    score: float
    appearance: Appearance
    factor: int
    window: Box
    members: Indices
    """Flat indices into the window, which is a box in the level that is binned by `factor`."""


def grow(
    pixels: Floats,
    seeds: Mask,
    barred: Mask,
    polarity: Polarity | None = None,
    previous: Mask | None = None,
) -> tuple[Mask, Appearance]:
    """The rough region around the seeds, and what it looks like.

    It keeps out of `barred`. In a stack it also resembles the `previous` plane's region.
    """
    polarities = (polarity,) if polarity else get_args(Polarity)
    masks = [seeds, barred] if previous is None else [seeds, barred, previous]
    level, factor = np.concatenate([pixels, masks], dtype=np.float32), 1
    candidates: list[_Candidate] = []
    while True:
        candidates += _candidates(level[: len(pixels)], level[len(pixels) :], polarities, factor)
        if level[0].size <= 2 * _LARGEST_AREA:
            break
        level, factor = binned(level, 2), 2 * factor
    best = max(candidates, key=lambda candidate: candidate.score)
    region = np.zeros_like(seeds)
    part = region[tuple(slice(s.start * best.factor, s.stop * best.factor) for s in best.window)]
    coarse = np.zeros([side.stop - side.start for side in best.window], np.float32)
    coarse.flat[best.members] = 1
    part[:] = enlarged(coarse, best.factor, part.shape) > 0.5
    return region & ~barred | seeds, best.appearance


def _candidates(
    pixels: Floats, shares: Floats, polarities: tuple[Polarity, ...], factor: int
) -> Iterator[_Candidate]:
    """The best moment of each front on one level. `shares` are the masks of `grow`, binned."""
    window = box_around(shares[0] > 0, _REACH)
    pixels, shares = pixels[:, *window], shares[:, *window]
    seeds = shares[0] > 0
    barred = (shares[1] > 0.5) & ~seeds
    smooth, near = blurred(pixels, _BLUR), box_around(seeds, _SURROUNDINGS)
    deviation = float(np.sqrt(smooth[:, *near].var(axis=(1, 2)).mean())) + 1e-6
    colour = np.median(blurred(pixels[:, *near], _SEED_BLUR)[:, seeds[near]], axis=1)
    free = ndimage.maximum_filter(seeds[near], 2 * _SLACK + 1)
    nearby = smooth[:, *near][:, ndimage.maximum_filter(free, 2 * _SLACK + 1)]
    # So that a speck does not set it, a dark region's colour is the lower quartile nearby.
    ranked, quarter = nearby[:, nearby.mean(0).argsort()], nearby.shape[1] // 4
    colours = {"dark": ranked[:, quarter], "bright": ranked[:, -1 - quarter], "even": colour}
    for polarity in polarities:
        appearance = Appearance(polarity, colours[polarity])
        height = appearance.height(smooth)
        cost = 1 + np.square(np.maximum(height, 0) / (_TOLERANCE * deviation))
        cost[near][free] = 1
        cost[barred] = np.inf
        order, arrival = spread(cost, seeds, _LARGEST_AREA)
        scores = _scores(height, order, arrival) / np.sqrt(deviation)
        scores *= _typicality(smooth, colour, order) * _PRIORS[polarity]
        scores *= _filling(order, seeds.shape[1]) ** _FILL_POWER
        if len(shares) > 2:
            scores *= _overlaps(shares[2], order) ** _OVERLAP_POWER
        scores[: min(int(seeds.sum()), len(order)) - 1] = -np.inf
        best = int(scores.argmax())
        yield _Candidate(scores[best], appearance, factor, window, order[: best + 1])


def _scores(height: Floats, order: Indices, arrival: Doubles) -> Doubles:
    """The score of the region after each pixel has joined it."""
    rise, perimeter = np.empty((2, len(order)))
    _trace(np.ascontiguousarray(height), order, np.zeros(height.shape, bool), rise, perimeter)
    area, band = np.arange(1, len(order) + 1), (_STALL_BAND * perimeter).astype(int)
    times = arrival.ravel()[order] + _STALL_BAND  # The seeds' own time of 0 has no logarithm.
    before = times[np.maximum(area - band, area // 2)]
    after = times[np.minimum(area + band, len(order)) - 1]
    weight = area / (area + _GRAIN_AREA) * (1 - area / height.size)
    return np.asarray(rise / perimeter * np.log(after / before) ** _STALL_POWER * weight)


def _typicality(smooth: Floats, colour: Floats, order: Indices) -> Doubles:
    """From 1, where the seeds have the region's mean colour, to 0 where they are an outlier."""
    differences = smooth.reshape(len(smooth), -1)[:, order] - colour[:, None].astype(float)
    area = np.arange(1, len(order) + 1)
    offset = np.square(differences.cumsum(1) / area).sum(0)
    variance = np.square(differences).sum(0).cumsum() / area - offset
    return np.asarray(1 / (1 + offset / (_OUTLIER**2 * np.maximum(variance, 0) + 1e-12)))


def _filling(order: Indices, columns: int) -> Doubles:
    """The region's area over that of the ellipse with its second moments."""
    y, x = np.array(np.divmod(order, columns), float)
    area = np.arange(1, len(order) + 1)
    mean_y, mean_x, yy, xx, xy = np.cumsum([y, x, y * y, x * x, x * y], axis=1) / area
    pixel = 1 / 12  # the variance within a pixel
    determinant = (yy - mean_y**2 + pixel) * (xx - mean_x**2 + pixel) - (xy - mean_x * mean_y) ** 2
    return np.asarray(area / (4 * np.pi * np.sqrt(determinant)))


def _overlaps(previous: Floats, order: Indices) -> Doubles:
    """Dice's coefficient with the previous region, after each pixel has joined."""
    shared = previous.ravel()[order].cumsum(dtype=float)
    return np.asarray(2 * shared / (previous.sum() + np.arange(1, len(order) + 1)))


@kernel
def _trace(
    height: NDArray[np.float32], order: Indices, joined: Mask, rise: Doubles, perimeter: Doubles
) -> None:
    """The boundary's length and its summed rise. Along the window's edge nothing rises."""
    rows, columns = height.shape
    total, length = 0.0, 0
    for count in range(len(order)):
        row, column = order[count] // columns, order[count] % columns
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= y < rows and 0 <= x < columns:
                total += height[y, x] - height[row, column]  # This cancels a joined neighbour's.
                length += -1 if joined[y, x] else 1
            else:
                length += 1
        joined[row, column] = True
        rise[count], perimeter[count] = total, length
