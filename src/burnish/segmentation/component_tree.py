"""Choosing objects among the connected components of every threshold at once.

As the threshold falls, components grow and merge: they form a tree [1]_. Each gets a score from the
strength of its outline and from its shape, and the objects are the components that do not overlap
and have the highest total. So each object has a threshold of its own.

References
----------
.. [1] Salembier, P., Oliveras, A. and Garrido, L. (1998). Antiextensive connected operators for
   image and sequence processing. IEEE Transactions on Image Processing 7, 555-570.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats, Indices
from burnish.segmentation.ellipses import MOMENTS, PIXELS, add_pixel, ellipse_size, elongation
from burnish.simd.compiler import kernel, subroutine

_LEVELS = 255  # thresholds that are tried, evenly spaced in the values given

# A component's sums follow its moments. All add up when components merge.
_EDGE, _FACES, _BEST, _SUMS = range(MOMENTS, MOMENTS + 4)


class Scoring(NamedTuple):
    """What makes a component a good object. Lengths are in pixels along X."""

    edge_cost: float
    """The squared step between two pixels that counts for nothing, since noise makes as much."""
    least_pixels: float
    most_pixels: float
    """A larger component loses score in proportion."""
    roundness: float
    """The power of the likeness to an ellipse, by which the score is multiplied."""
    most_elongation: float
    """The ratio of the axes, beyond which a component loses score."""


class Components(NamedTuple):
    """The chosen components. Each array after `labels` has an entry for each label from 1."""

    labels: Indices
    scores: Doubles
    pixels: Doubles


def weighted_median(values: Doubles, weights: Doubles) -> float:
    """The value with half of the weight below it, or 0 if there is none."""
    order = np.argsort(values, kind="stable")
    total = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(total, total[-1] / 2)]]) if len(total) else 0.0


def best_components(
    values: Floats, floor: float, spacing: tuple[float, ...], scoring: Scoring
) -> Components:
    """The objects among the pixels of a plane or a volume that lie above `floor`."""
    volume = np.ascontiguousarray(values, np.float32).reshape(
        (1,) * (3 - values.ndim) + values.shape
    )
    above = np.flatnonzero(volume > floor).astype(np.int32)
    heights = volume.ravel()[above]
    top = float(heights.max(initial=floor))
    times = ((top - heights) * np.float32(_LEVELS / (top - floor or 1))).astype(np.uint8)
    order = np.argsort(times, kind="stable")
    above, times = above[order], times[order]
    slots = np.full(volume.shape, -1, np.int32)
    sums, chosen = np.empty((len(above), _SUMS)), np.empty((len(above), 2))
    links = np.empty((len(above), 6), np.int32)
    steps = np.array((1.0,) * (3 - values.ndim) + spacing)
    scoring = Scoring(*map(float, scoring))
    count = _grow(volume, above, times, steps, scoring, slots, sums, chosen, links)
    winners = np.empty(count + 1, np.int32)
    found = _assign(above, times, slots.ravel(), links[:count], winners)
    return Components(slots.reshape(values.shape) + 1, *chosen[winners[:found]].T)


# The columns of a component's links. Times count thresholds from the highest.
_ROOT, _PARENT, _MERGED, _WON, _OWNER, _TOUCHED = range(6)


@kernel
def _grow(
    volume: Floats,
    pixels: Indices,
    times: NDArray[np.uint8],
    spacing: Doubles,
    scoring: Scoring,
    slots: Indices,
    sums: Doubles,
    chosen: Doubles,
    links: Indices,
) -> int:
    """Add the pixels from the highest, and note when a component beats all that it contains."""
    depth, height, width = volume.shape
    values, slot_of, count, first = volume.reshape(-1), slots.reshape(-1), 0, 0
    for turn in range(len(pixels)):
        pixel, time = pixels[turn], times[turn]
        z, y, x = pixel // (height * width), pixel // width % height, pixel % width
        own, edge, faces = -1, 0.0, 0.0
        for side in range(6):
            axis, forward = side // 2, side % 2 == 1
            at, size = (z, depth) if axis == 0 else (y, height) if axis == 1 else (x, width)
            if at == (size - 1 if forward else 0):
                continue
            stride = height * width if axis == 0 else width if axis == 1 else 1
            neighbour = pixel + stride if forward else pixel - stride
            step = (values[pixel] - values[neighbour]) / spacing[axis]
            area = 1 / spacing[axis] if not math.isnan(step) else 0.0  # NaN lies outside the image.
            sign = 1 if slot_of[neighbour] < 0 else -1  # A face inside the component is no outline.
            edge += sign * area * step * step if area else 0.0
            faces += sign * area
            if sign < 0:
                other = _root(links, slot_of[neighbour])
                own = other if own < 0 or own == other else _merge(sums, links, own, other, time)
        if own < 0:
            own, count = count, count + 1
            sums[own, :], links[own, :] = 0, -1
            links[own, _ROOT] = own
        slot_of[pixel], row = own, sums[own]
        add_pixel(row, z, y, x)
        row[_EDGE] += edge
        row[_FACES] += faces
        if turn + 1 == len(pixels) or times[turn + 1] != time:
            for added in range(first, turn + 1):
                grown = _root(links, slot_of[pixels[added]])
                if links[grown, _TOUCHED] != time:
                    links[grown, _TOUCHED] = time
                    if _judge(sums[grown], depth > 1, spacing, scoring, chosen[grown]):
                        links[grown, _WON] = time
            first = turn + 1
    return count


@subroutine
def _root(links: Indices, slot: int) -> int:
    while links[slot, _ROOT] != slot:
        links[slot, _ROOT] = links[links[slot, _ROOT], _ROOT]
        slot = links[slot, _ROOT]
    return slot


@subroutine
def _merge(sums: Doubles, links: Indices, one: int, other: int, time: int) -> int:
    """The older slot takes the younger, so a parent always has the lower number."""
    older, younger = min(one, other), max(one, other)
    for column in range(_SUMS):
        sums[older, column] += sums[younger, column]
    links[younger, _ROOT] = links[younger, _PARENT] = older
    links[younger, _MERGED] = time
    return older


@subroutine
def _judge(
    row: Doubles, is_volume: bool, spacing: Doubles, scoring: Scoring, chosen: Doubles
) -> bool:
    """Whether a component scores more than the best choice among its parts. If so it is noted."""
    pixels, score = row[PIXELS], row[_EDGE] - scoring.edge_cost * row[_FACES]
    if pixels < scoring.least_pixels or score <= row[_BEST]:
        return False
    likeness = min(pixels / ellipse_size(row, is_volume), 1.0)
    stoutness = min(scoring.most_elongation / elongation(row, spacing[1]), 1.0)
    score *= likeness**scoring.roundness * stoutness**2 * min(scoring.most_pixels / pixels, 1.0)
    if score <= row[_BEST]:
        return False
    row[_BEST] = chosen[0] = score
    chosen[1] = pixels
    return True


@kernel
def _assign(
    pixels: Indices, times: NDArray[Any], slots: Indices, links: Indices, winners: Indices
) -> int:
    """Give each pixel the number of the last winner that held it, or -1. Count the winners."""
    found = 0
    for slot in range(len(links)):
        parent, row = links[slot, _PARENT], links[slot]
        # From here on, a slot's owner is the winner that holds its pixels up to the time _WON.
        if parent >= 0 and links[parent, _OWNER] >= 0 and links[parent, _WON] >= row[_MERGED]:
            row[_OWNER], row[_WON] = links[parent, _OWNER], _LEVELS
        elif row[_WON] >= 0:
            row[_OWNER], winners[found], found = found, slot, found + 1
    for turn in range(len(pixels)):
        row = links[slots[pixels[turn]]]
        slots[pixels[turn]] = row[_OWNER] if times[turn] <= row[_WON] else -1
    return found
