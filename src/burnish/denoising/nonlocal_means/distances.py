"""The forms that a distance between two pixels takes, given a few maps of features."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.arrays import Floats
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.elementary import decay, log1p, sqrt
from burnish.simd.lanes import LANES, Lanes, load, maximum, splat, store


class Form(IntEnum):
    """With the maps that each reads. `df` is the difference of `f` between the two pixels."""

    PRODUCT = 0
    """`f, g`: `df dg`."""
    SATURATED = 1
    """`f, g`: `1 - exp(-df dg)`."""
    LIKELIHOOD = 2
    """`f, g, counts`: `df dg`, plus the log ratio of likelihoods for two rates against one."""
    HYPERBOLIC = 3
    """`x, y`: the squared geodesic distance under `ds^2 = 2 (dx^2 + dy^2) / y^2`."""
    QUADRATIC = 4
    """`u, v, guu, guv, gvv`: the squared length of `(du, dv)` under the mean of two metrics."""


class Features(NamedTuple):
    """All that is needed to compare any two pixels."""

    form: Form
    maps: Floats

    @classmethod
    def of(cls, form: Form, *maps: ArrayLike) -> "Features":
        """Stack maps of one shape."""
        return cls(form, np.array(maps, np.float32))

    def apart(self, offset: int) -> Floats:
        """The distance from each pixel, in flat order, to the one `offset` further on."""
        flat = np.pad(self.maps.reshape(len(self.maps), -1), [(0, 0), (0, LANES)], "edge")
        distances = np.empty(flat.shape[1] - offset, np.float32)
        measure(int(self.form), flat, 0, offset, len(distances) - LANES, distances)
        return distances[:-LANES]


@kernel
def measure(form: int, maps: Floats, start: int, offset: int, count: int, out: Floats) -> None:
    """Compare `count` pixels of flat maps, rounded up to whole vectors, with those further on."""
    for step in range(0, count, LANES):
        i, j = start + step, start + step + offset
        first, second = load(maps, (0, i)) - load(maps, (0, j)), load(maps, (1, i))
        other = load(maps, (1, j))
        change = second - other
        if form == Form.HYPERBOLIC:
            chord = (first * first + change * change) / (second * other)
            half = splat(0.5) * chord
            distance = half + sqrt(half * half + chord)  # exp(acosh(1 + half)) - 1
        elif form == Form.QUADRATIC:
            uu, uv, vv = _total(maps, 2, i, j), _total(maps, 3, i, j), _total(maps, 4, i, j)
            distance = splat(0.5) * (uu * first * first + vv * change * change)
            distance += uv * first * change
        elif form == Form.LIKELIHOOD:
            distance = first * change + _likelihood(load(maps, (2, i)), load(maps, (2, j)))
        elif form == Form.SATURATED:
            distance = splat(1.0) - decay(maximum(first * change, splat(0.0)))
        else:
            distance = first * change
        store(out, step, distance)
    if form == Form.HYPERBOLIC:  # Two short loops keep the processor busier than one long one.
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
