"""Parting objects that touch.

Each object is cut at every peak of its distance map. Pieces are then joined again wherever
one ellipse fits them about as well as two, so only clear necks stay cut.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from burnish.core.arrays import Doubles, Floats, Indices
from burnish.segmentation.distances import nearest_labels
from burnish.segmentation.ellipses import MOMENTS, ellipse_size, sum_moments
from burnish.segmentation.smoothing import smoothed
from burnish.simd.compiler import kernel

# Fitted on half of the Data Science Bowl nuclei that the manual's figures are measured on.
_DEPTH_BLUR = 0.7  # pixels, against the steps of a digital outline
_CUT_COST = 0.015  # A cut must lower the misfit by this share of the two parts' size.
_LARGE_COST = 0.09  # for a part that is larger than a usual object
_SMALL_COST = 0.2  # and for one that is smaller than
_SMALL = 0.45  # this share of it

_MOST_HALO = 256  # pixels


def object_halo(size: float, spacing: Sequence[float]) -> tuple[int, ...]:
    """The context in which a block sees the whole of an object that it cuts."""
    return tuple(math.ceil(min(2 * size + 1, _MOST_HALO) / max(step, 1)) for step in spacing)


def parted(
    labels: Indices,
    spacing: Sequence[float],
    usual_pixels: float,
    strength: float,
) -> Indices:
    """The labels, with a new number for each part of an object that is made of several."""
    rim = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        ours, edges = np.moveaxis(labels, axis, 0), np.moveaxis(rim, axis, 0)
        differs = ours[1:] != ours[:-1]
        edges[1:] |= differs
        edges[:-1] |= differs
    depth = np.minimum(nearest_labels(rim, spacing)[0], sum(labels.shape)) + (labels > 0)
    depth = smoothed(depth * (labels > 0), _DEPTH_BLUR, spacing)
    volume = labels.reshape((1,) * (3 - labels.ndim) + labels.shape)
    pieces = np.empty(volume.shape, np.int32)
    count = _climb(np.ascontiguousarray(depth).reshape(volume.shape), volume, pieces)
    moments = np.zeros((count + 1, MOMENTS))
    sum_moments(pieces, moments)
    is_volume, owners = len(volume) > 1, np.arange(count + 1, dtype=np.int32)

    def cost(sums: Doubles) -> float:
        pixels = sums[0]
        share = pixels / usual_pixels
        odd_size = (
            _LARGE_COST * max(share - 1, 0) ** 2 + _SMALL_COST * max(_SMALL - share, 0) / strength
        )
        return float(max(ellipse_size(sums, is_volume) - pixels, 0) + usual_pixels * odd_size)

    for pairs in _neighbours(pieces, volume).values():
        _join(pairs, moments, owners, cost, _CUT_COST / strength)
    while (owners[owners] != owners).any():
        owners = owners[owners]
    return owners[pieces].reshape(labels.shape)


def _neighbours(pieces: Indices, labels: Indices) -> dict[int, set[tuple[int, int]]]:
    """For each object of several pieces, the pairs of them that touch."""
    pairs = defaultdict(set)
    for axis in range(pieces.ndim):
        ours, objects = np.moveaxis(pieces, axis, 0), np.moveaxis(labels, axis, 0)
        touch = (ours[1:] != ours[:-1]) & (objects[1:] == objects[:-1])
        one, other = ours[1:][touch].astype(np.int64), ours[:-1][touch]
        keys, first = np.unique(
            np.minimum(one, other) << 32 | np.maximum(one, other), return_index=True
        )
        for label, key in zip(objects[1:][touch][first].tolist(), keys.tolist(), strict=True):
            pairs[label].add(divmod(key, 2**32))
    return pairs


def _join(
    pairs: set[tuple[int, int]],
    moments: Doubles,
    owners: Indices,
    cost: Callable[[Doubles], float],
    cut_cost: float,
) -> None:
    """Join the pieces of one object, the best pair first, for as long as that lowers the cost."""
    neighbours = defaultdict(set)
    for one, other in pairs:
        neighbours[one].add(other)
        neighbours[other].add(one)

    def offer(one: int, other: int) -> tuple[float, float, int, int]:
        both = moments[one] + moments[other]
        rise = cost(both) - cost(moments[one]) - cost(moments[other]) - cut_cost * both[0]
        return rise, both[0], one, other

    offers = sorted(itertools.starmap(offer, pairs))
    while offers and offers[0][0] <= 0:
        _, pixels, one, other = heapq.heappop(offers)
        if (
            one in neighbours
            and other in neighbours
            and pixels == moments[one, 0] + moments[other, 0]
        ):
            moments[one] += moments[other]
            owners[other] = one
            around = neighbours.pop(other) | neighbours[one]
            neighbours[one] = {each for each in around if each in neighbours and each != one}
            for each in neighbours[one]:
                neighbours[each].add(one)
                heapq.heappush(offers, offer(one, each))


@kernel
def _climb(depth: Floats, labels: Indices, pieces: Indices) -> int:
    """Number the peaks of each object from 1, and give a pixel that of the peak it climbs to."""
    slices, rows, columns = labels.shape
    flat, count = pieces.reshape(-1), 0
    for z in range(slices):
        for y in range(rows):
            for x in range(columns):
                pieces[z, y, x] = 0
                if labels[z, y, x] == 0:
                    continue
                best, top = (z, y, x), depth[z, y, x]
                for k in range(max(z - 1, 0), min(z + 2, slices)):
                    for j in range(max(y - 1, 0), min(y + 2, rows)):
                        for i in range(max(x - 1, 0), min(x + 2, columns)):
                            here = depth[k, j, i]
                            is_higher = here > top or (here == top and (k, j, i) < best)
                            if is_higher and labels[k, j, i] == labels[z, y, x]:
                                best, top = (k, j, i), here
                if best == (z, y, x):
                    count += 1
                    pieces[z, y, x] = count
                else:  # A negative entry points at the next pixel uphill.
                    pieces[z, y, x] = -1 - ((best[0] * rows + best[1]) * columns + best[2])
    for pixel in range(len(flat)):
        peak = pixel
        while flat[peak] < 0:
            peak = -1 - flat[peak]
        at = pixel
        while flat[at] < 0:
            uphill = -1 - flat[at]
            flat[at], at = flat[peak], uphill
    return count
