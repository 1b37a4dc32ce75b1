"""The smooth surface beneath bright structures, such that what is left over is sparse."""

from typing import NamedTuple

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.segmentation.splines import Cells, Plane, Splines

_QUANTILES = (0.3, 0.55, 0.55)  # of each round: first from below, then through the middle
_STEPS = 16  # a round
_STANDS_OUT = 2.5  # deviations above the surface, from which a cell counts as foreground
_FOREGROUND_PULL, _UNKNOWN_PULL = 0.15, 0.02


class Background(NamedTuple):
    """A fitted surface."""

    splines: Splines
    weights: Floats

    def at_cells(self) -> Floats:
        """Its values at the cells that it was fitted to."""
        return self.splines.at_cells(self.weights)

    def at_pixels(self) -> Floats:
        """Its values at every pixel."""
        return self.splines.at_pixels(self.weights)


def cells_for(plane: Plane, size: float) -> Cells:
    """Cells small enough to lie between structures of this size."""
    return Cells.of(plane, max(round(size / 4.5), 2))


def fit_background(cells: Cells, spacing: float, progress: Progress) -> Background:
    """Minimise a reweighted, one-sided L1 norm of `cells - surface` by ADMM.

    The L1 norm leaves a sparse rest. Between rounds, cells that stand out lose most of their pull,
    which brings it nearer to counting them, so that a large object does not lift the surface.
    """
    splines, means, known = Splines(cells, spacing), cells.means, cells.known
    weights = splines.fit(means)
    surface, dual = splines.at_cells(weights), np.zeros_like(means)
    pull = np.where(known, 1, _UNKNOWN_PULL).astype(np.float32)
    pull *= 2 * np.abs(means - surface)[known].mean()
    upward = pull
    for done, quantile in enumerate(_QUANTILES):
        progress(done / len(_QUANTILES))
        lowest, highest = (quantile - 1) * pull, quantile * upward
        for _ in range(_STEPS):
            before, dual = dual, np.minimum(np.maximum(means - surface + dual, lowest), highest)
            weights = splines.fit(surface + 2 * dual - before)
            surface = splines.at_cells(weights)
        rest = means - surface
        stands_out = rest > _STANDS_OUT * deviation_below(rest[known])
        upward = np.where(stands_out, _FOREGROUND_PULL * pull, pull)
    return Background(splines, weights)


def deviation_below(values: Floats) -> float:
    """The standard deviation of noise around zero, from the side that has no structures."""
    below = values[values <= 0]
    return -1.4826 * float(np.median(below)) if below.size else 0.0


def typical_height(values: Floats, noise: float, share: float = 0.5) -> float:
    """The mean of the values that exceed both the noise and `share` of that mean, or 0."""
    values = np.sort(values[values > noise])
    if not values.size:
        return 0.0
    mean = float(values[int(0.9 * values.size)])
    for _ in range(20):
        mean = float(values[np.searchsorted(values, np.float32(share * mean)) :].mean())
    return mean
