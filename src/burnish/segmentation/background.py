"""The smooth surface beneath bright structures, such that the residual is sparse.

The ultrasound paper [1]_ segments by a smooth background plus a sparse foreground, which is the
model of [2]_. Here B-splines replace its cosines in blocks, and the L1 norm is one-sided.

References
----------
.. [1] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
   splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
.. [2] Minaee, S. and Wang, Y. (2016). Screen content image segmentation using sparse decomposition
   and total variation minimization. IEEE International Conference on Image Processing, 3882-3886.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.segmentation.splines import BinnedPlane, MaskedPlane, Splines

# Chosen by trial.
_QUANTILES = (0.3, 0.55, 0.55)  # that each round fits: first from below, then through the middle
_STEPS = 16  # of ADMM in each round
_FOREGROUND_SIGMAS = 2.5  # above the surface, from which a bin counts as foreground
_FOREGROUND_WEIGHT = 0.15  # of such a bin, relative to the background's
_EMPTY_WEIGHT = 0.02  # of a bin with no usable pixel
_BINS_PER_STRUCTURE = 4.5  # along a structure's width
_CROWD_WIDTH = 3.0  # structure widths: the window in which some background is expected to show
_CROWD_QUANTILE = 0.4  # the share of the bins, nearest the floor, whose noise is measured
_CROWD_MARGIN = 3.0  # median steps between those bins

MAD_TO_SIGMA = 1.4826
"""A normal distribution's standard deviation over its median absolute deviation."""


class Background(NamedTuple):
    """A fitted surface."""

    splines: Splines
    weights: Floats

    def at_bins(self) -> Floats:
        """Its values at the bins that it was fitted to."""
        return self.splines.at_bins(self.weights)

    def at_pixels(self) -> Floats:
        """Its values at every pixel."""
        return self.splines.at_pixels(self.weights)


def bin_plane(plane: MaskedPlane, size: float) -> BinnedPlane:
    """The plane in bins that are small enough to lie between structures of this size."""
    return BinnedPlane.of(plane, max(round(size / _BINS_PER_STRUCTURE), 2))


def fit_background(bins: BinnedPlane, spacing: float, progress: Progress) -> Background:
    """Minimise a reweighted, one-sided L1 norm of `bins - surface` by ADMM.

    The L1 norm leaves a sparse residual. Between rounds, bins that stand out lose most of their
    weight. That brings the norm nearer to L0, so that a large object does not lift the surface.
    """
    splines, means, known = Splines(bins, spacing), bins.means, bins.known
    weights = splines.fit(means)
    surface, dual = splines.at_bins(weights), np.zeros_like(means)
    cost = np.where(known, 1, _EMPTY_WEIGHT).astype(np.float32)
    cost *= 2 * np.abs(means - surface)[known].mean()
    cost_above = cost
    for done, quantile in enumerate(_QUANTILES):
        progress(done / len(_QUANTILES))
        lowest, highest = (quantile - 1) * cost, quantile * cost_above
        for _ in range(_STEPS):
            before, dual = dual, np.minimum(np.maximum(means - surface + dual, lowest), highest)
            weights = splines.fit(surface + 2 * dual - before)
            surface = splines.at_bins(weights)
        residual = means - surface
        stands_out = residual > _FOREGROUND_SIGMAS * deviation_below(residual[known])
        cost_above = np.where(stands_out, _FOREGROUND_WEIGHT * cost, cost)
    return Background(splines, weights)


def deviation_below(values: Floats) -> float:
    """The standard deviation of noise around zero, from the side that has no structures."""
    below = values[values <= 0]
    return -MAD_TO_SIGMA * float(np.median(below)) if below.size else 0.0


def typical_height(values: Floats, noise: float, share: float = 0.5) -> float:
    """The mean of the values that exceed both the noise and `share` of that mean, or 0."""
    values = np.sort(values[values > noise])
    if not values.size:
        return 0.0
    mean = float(values[int(0.9 * values.size)])
    for _ in range(20):
        mean = float(values[np.searchsorted(values, np.float32(share * mean)) :].mean())
    return mean


def without_crowds(bins: BinnedPlane) -> BinnedPlane:
    """The bins, cut down to the floor between structures, since a crowd would lift the surface."""
    floor = ndimage.grey_opening(
        bins.means, int(_CROWD_WIDTH * _BINS_PER_STRUCTURE) | 1, mode="nearest"
    )
    # An opening runs along the lowest noise, so the background lies a little above it.
    above = bins.means - floor
    is_low = bins.known & (above <= np.quantile(above[bins.known], _CROWD_QUANTILE))
    steps = abs(np.diff(above))[is_low[:, 1:] & is_low[:, :-1]]
    margin = _CROWD_MARGIN * np.median(steps) if steps.size else 0
    return bins._replace(means=np.minimum(bins.means, floor + np.float32(margin)))
