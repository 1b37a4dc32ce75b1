"""Distances between two pixels, computed from a few feature maps."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.arrays import Floats
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.elementary import decay, log1p, sqrt
from burnish.simd.lanes import LANES, Lanes, load, maximum, splat, store


class Formula(IntEnum):
    """A distance formula, and the maps it reads. `df` is the difference in `f` between pixels."""

    PRODUCT = 0
    """`f, g`: `df dg`."""
    SATURATED = 1
    """`f, g`: `1 - exp(-df dg)`."""
    LIKELIHOOD = 2
    """`f, g, counts`: `df dg`, plus the log-likelihood ratio of two Poisson rates against one."""
    HYPERBOLIC = 3
    """`x, y`: the squared geodesic distance under `ds^2 = 2 (dx^2 + dy^2) / y^2`."""
    QUADRATIC = 4
    """`u, v, guu, guv, gvv`: the squared length of `(du, dv)` under the mean of two metrics."""


class PixelFeatures(NamedTuple):
    """Feature maps, and the formula that turns them into a distance between two pixels."""

    form: Formula
    maps: Floats

    @classmethod
    def of(cls, form: Formula, *maps: ArrayLike) -> PixelFeatures:
        """Stack maps of one shape."""
        return cls(form, np.array(maps, np.float32))

    def distances(self, offset: int) -> Floats:
        """The distance from each pixel, in flat order, to the one `offset` further on."""
        flat = np.pad(self.maps.reshape(len(self.maps), -1), [(0, 0), (0, LANES)], "edge")
        distances = np.empty(flat.shape[1] - offset, np.float32)
        pixel_distances(int(self.form), flat, 0, offset, len(distances) - LANES, distances)
        return distances[:-LANES]


@kernel
def pixel_distances(
    form: int, maps: Floats, start: int, offset: int, count: int, out: Floats
) -> None:
    """Distances from `count` pixels, rounded up to whole vectors, to those `offset` further on."""
    for step in range(0, count, LANES):
        i, j = start + step, start + step + offset
        first, second = load(maps, (0, i)) - load(maps, (0, j)), load(maps, (1, i))
        other = load(maps, (1, j))
        change = second - other
        if form == Formula.HYPERBOLIC:
            chord = (first * first + change * change) / (second * other)
            half = splat(0.5) * chord
            distance = half + sqrt(half * half + chord)  # exp(acosh(1 + half)) - 1
        elif form == Formula.QUADRATIC:
            uu, uv, vv = _total(maps, 2, i, j), _total(maps, 3, i, j), _total(maps, 4, i, j)
            distance = splat(0.5) * (uu * first * first + vv * change * change)
            distance += uv * first * change
        elif form == Formula.LIKELIHOOD:
            distance = first * change + _likelihood(load(maps, (2, i)), load(maps, (2, j)))
        elif form == Formula.SATURATED:
            distance = splat(1.0) - decay(maximum(first * change, splat(0.0)))
        else:
            distance = first * change
        store(out, step, distance)
    if form == Formula.HYPERBOLIC:  # Two short loops keep the processor busier than one long one.
        for step in range(0, count, LANES):
            angle = log1p(load(out, step))
            store(out, step, splat(2.0) * angle * angle)


@subroutine
def _total(maps: Floats, index: int, i: int, j: int) -> Lanes:
    return load(maps, (index, i)) + load(maps, (index, j))


@subroutine
def _likelihood(one: Lanes, other: Lanes) -> Lanes:
    """`y1 ln y1 + y2 ln y2 - (y1 + y2) ln((y1 + y2) / 2)`, in a form that float32 can hold."""
    contrast = (one - other) / maximum(one + other, splat(1e-20)) * splat(0.999999)
    return one * log1p(contrast) + other * log1p(splat(0.0) - contrast)
