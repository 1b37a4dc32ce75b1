"""Narrow runs of columns that disagree with their neighbours: dead, hot or non-linear pixels.

Only what is centred on the axis stays in one column all through a scan, and that shows in the
mirrored column as well. So a run is a fault if it lasts longer than a passing feature could, and
has no twin across the axis.
"""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.tomography.gaps import bridged

_BLOCKS, _FEWEST_VIEWS, _WIDEST = 32, 12, 10
_SIGNIFICANT = (7.5, 4)  # times the median jump nearby: about four and two deviations


def block_means(views: Floats, most: int) -> Floats:
    """The means of runs of consecutive views."""
    return np.array([run.mean(axis=0) for run in np.array_split(views, min(most, len(views)))])


def without_faults(views: Floats, center: float | None) -> tuple[Floats, Mask]:
    """The mended views, and the faulty columns. Without a `center`, twins are not spared."""
    faulty = np.zeros(views.shape[1], bool)
    if len(views) < _FEWEST_VIEWS or views.shape[1] < 2 * _WIDEST:
        return views, faulty
    jumps = np.diff(block_means(views, _BLOCKS))
    jumps -= _running_median(jumps, 9)
    usual = np.maximum(_running_median(abs(jumps), 31), 1e-4 * np.ptp(views[:: len(views) // 8]))
    # The median of nine leaves many jumps at exactly zero, so it is a low measure of noise.
    clear, likely = (np.where(abs(jumps) > times * usual, jumps, 0) for times in _SIGNIFICANT)
    erratic, taken = faulty.copy(), np.zeros(jumps.shape[1], bool)
    for width in range(1, _WIDEST + 1):
        marked = likely if width == 1 else clear  # No object is as sharp as one column.
        up, down = marked[:, :-width], -marked[:, width:]
        paired = (up * down > 0) & (abs(up) < 3 * abs(down)) & (abs(down) < 3 * abs(up))
        middles = np.arange(up.shape[1]) + (width + 1) / 2
        lasting = paired.mean(axis=0) > _least_share(middles, center, width)
        for start in np.flatnonzero(lasting & ~taken[:-width] & ~taken[width:]).tolist():
            heights = (jumps[:, start] - jumps[:, start + width]) / 2
            steady = np.ptp(np.quantile(heights, (0.1, 0.9))) < abs(np.median(heights))
            if center is None or not _has_twin(jumps, start, width, center, bool(steady)):
                faulty[start + 1 : start + width + 1] |= steady or width <= 3
                erratic[start + 1 : start + width + 1] |= not steady and width <= 3
            taken[[start, start + width]] = True
    if not faulty.any():
        return views, faulty
    # A column with the wrong gain still holds its own detail.
    mended, shifted = bridged(views, faulty), faulty & ~erratic
    excess = views[:, shifted] - mended[:, shifted]
    mended[:, shifted] += excess - np.median(excess, axis=0)
    return mended, faulty


def _least_share(columns: Floats, center: float | None, width: int) -> Floats | float:
    """More of a half turn than a point can spend at the turn of its path, with a margin."""
    if center is None:
        return 0.2 if width == 1 else 0.6
    radius = np.maximum(abs(columns - center), 2)
    lingering = 2 * np.arccos(1 - 2 / radius) / np.pi
    return np.asarray(np.clip(1.3 * lingering, 0.15 if width == 1 else 0.6, 0.9))


def _has_twin(jumps: Floats, start: int, width: int, center: float, steady: bool) -> bool:
    """Whether the run's edges show across the axis too. A tube a little off it wobbles."""
    slack = 1 if steady else 3
    for edge in (start, start + width):
        place = 2 * center - 1 - edge
        near = jumps[
            :, max(int(np.floor(place)) - slack, 0) : max(int(np.ceil(place)) + slack + 1, 0)
        ]
        own = jumps[:, edge]
        if steady:
            near = -np.sign(np.median(own)) * near
        if (
            near.size
            and np.mean((near if steady else abs(near)).max(axis=1)) > 0.4 * abs(own).mean()
        ):
            return True
    return False


def _running_median(rows: Floats, length: int) -> Floats:
    """Along each row. SciPy is much faster on one long line."""
    padded = np.pad(rows, ((0, 0), (length // 2, length // 2)), "reflect")
    line = ndimage.median_filter(padded.ravel(), length)
    return np.asarray(line.reshape(padded.shape)[:, length // 2 : -(length // 2)])
