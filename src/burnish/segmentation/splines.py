"""Cubic B-splines, the basis of the background. They overlap, so they leave no block edges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask

_STIFFNESS = 1e-3  # just enough to determine the splines that overhang the border


class MaskedPlane(NamedTuple):
    """Pixels of about unit range, zero where they are not usable."""

    values: Floats
    usable: Mask
    origin: tuple[int, int] = (0, 0)
    """Bins and knots are counted from the image's corner, so that tiles agree."""


class BinnedPlane(NamedTuple):
    """A plane's means over square bins. A bin with no usable pixel takes its nearest one's."""

    means: Floats
    known: Mask
    bounds: list[NDArray[np.int64]]
    """Where each bin starts and the last one ends, in the image's rows and columns."""

    @classmethod
    def of(cls, plane: MaskedPlane, side: int, *, filled: bool = True) -> BinnedPlane:
        """Bin a plane that has usable pixels. Unless `filled`, empty bins are zero."""
        spans = [(at, at + n) for at, n in zip(plane.origin, plane.values.shape, strict=True)]
        margins = [(start % side, -stop % side) for start, stop in spans]

        def sums(values: Floats) -> Floats:
            padded = np.pad(values, margins)
            rows = np.asarray(sum(padded[i::side] for i in range(side)))
            return np.asarray(sum(rows[:, i::side] for i in range(side)))

        counts = sums(plane.usable.astype(np.float32))
        means, known = sums(plane.values) / np.maximum(counts, 1), counts > 0
        if filled and not known.all():
            nearest = ndimage.distance_transform_edt(
                ~known, return_distances=False, return_indices=True
            )
            means = means[tuple(nearest)]
        bounds = [np.arange(a - a % side, b + side, side).clip(a, b) for a, b in spans]
        return cls(means, known, bounds)


class Splines:
    """A grid of bases, with knots `spacing` pixels apart, to be fitted to bins."""

    def __init__(self, bins: BinnedPlane, spacing: float) -> None:
        self._spacing, self._bounds = spacing, bins.bounds
        self._down, self._across = (self._bases((b[:-1] + b[1:]) / 2, b) for b in bins.bounds)
        self._solve_down, self._solve_across = _solver(self._down), _solver(self._across)

    def fit(self, means: Floats) -> Floats:
        """The bases' weights that come closest in least squares."""
        return self._solve_down @ means @ self._solve_across.T

    def at_bins(self, weights: Floats) -> Floats:
        """The surface at the bins' centres."""
        return self._down @ (weights @ self._across.T)

    def at_pixels(self, weights: Floats) -> Floats:
        """The surface at every pixel."""
        down, across = (self._bases(np.arange(b[0], b[-1]) + 0.5, b) for b in self._bounds)
        return down @ (weights @ across.T)

    def _bases(self, places: NDArray[np.floating], bounds: NDArray[np.int64]) -> Floats:
        knots = np.arange(bounds[0] // self._spacing - 1, bounds[-1] / self._spacing + 2)
        distance = np.abs(places[:, None] / self._spacing - knots).astype(np.float32)
        outer, inner = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
        return np.asarray((outer * outer * outer - 4 * inner * inner * inner) / 6)


def _solver(bases: Floats) -> Floats:
    exact, count = bases.astype(float), bases.shape[1]
    bends, slopes = (np.diff(np.eye(count), order, axis=0) for order in (2, 1))
    penalty = _STIFFNESS * len(bases) / count * (bends.T @ bends + 1e-6 * slopes.T @ slopes)
    solver = np.linalg.solve(exact.T @ exact + penalty, exact.T)
    return np.where(np.abs(solver) > 1e-12, solver, 0).astype(np.float32)  # Subnormals are slow.
