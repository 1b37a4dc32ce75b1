"""Narrow runs of columns that disagree with their neighbours: dead, hot or non-linear pixels.

Only what is centred on the axis stays in one column all through a scan, and that shows in the
mirrored column as well. So a run is a fault if it lasts longer than a passing feature could, and
has no mirror image across the axis.
"""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.tomography.gaps import interpolate_missing

# All were chosen by trial. A jump is the difference between two neighbouring columns.
_BLOCKS = 32  # The views are averaged in this many runs, to lower the noise.
_MIN_VIEWS = 12
_MAX_WIDTH = 10  # columns of one fault
_MAX_ERRATIC_WIDTH = 3  # A wider run is a fault only if its offset is steady.
_CLEAR_JUMP = 7.5  # times the median jump nearby, which is about four standard deviations
_LIKELY_JUMP = 4  # and about two, which is enough for a single column
_MAX_EDGE_RATIO = 3  # between the jumps at the two edges of a run
_MIRROR_STRENGTH = 0.4  # the share of an edge's jump that must show across the axis to spare it
# The share of the scan for which a run must last. Near the axis it rises, since features linger.
_MIN_DURATION = 0.6
_MIN_DURATION_SINGLE = 0.15  # for a single column
_MIN_DURATION_SINGLE_NO_AXIS = 0.2  # for a single column, while the axis is unknown
_MAX_DURATION = 0.9
_DURATION_MARGIN = 1.3  # over the longest that a feature can linger


def block_means(views: Floats, most: int) -> Floats:
    """The means of runs of consecutive views."""
    return np.array([run.mean(axis=0) for run in np.array_split(views, min(most, len(views)))])


def without_faults(views: Floats, center: float | None) -> tuple[Floats, Mask]:
    """The repaired views, and the faulty columns. A `center` spares what is symmetric about it."""
    faulty = np.zeros(views.shape[1], bool)
    if len(views) < _MIN_VIEWS or views.shape[1] < 2 * _MAX_WIDTH:
        return views, faulty
    jumps = np.diff(block_means(views, _BLOCKS))
    jumps -= _running_median(jumps, 9)
    usual = np.maximum(_running_median(abs(jumps), 31), 1e-4 * np.ptp(views[:: len(views) // 8]))
    # The median of nine leaves many jumps at exactly zero, so it is a low measure of noise.
    clear = np.where(abs(jumps) > _CLEAR_JUMP * usual, jumps, 0)
    likely = np.where(abs(jumps) > _LIKELY_JUMP * usual, jumps, 0)
    erratic, taken = faulty.copy(), np.zeros(jumps.shape[1], bool)
    for width in range(1, _MAX_WIDTH + 1):
        marked = likely if width == 1 else clear  # No object is as sharp as one column.
        up, down = marked[:, :-width], -marked[:, width:]
        similar = (abs(up) < _MAX_EDGE_RATIO * abs(down)) & (abs(down) < _MAX_EDGE_RATIO * abs(up))
        paired = (up * down > 0) & similar
        middles = np.arange(up.shape[1]) + (width + 1) / 2
        lasting = paired.mean(axis=0) > _min_duration(middles, center, width)
        for start in np.flatnonzero(lasting & ~taken[:-width] & ~taken[width:]).tolist():
            heights = (jumps[:, start] - jumps[:, start + width]) / 2
            steady = np.ptp(np.quantile(heights, (0.1, 0.9))) < abs(np.median(heights))
            if center is None or not _is_mirrored(jumps, start, width, center, bool(steady)):
                run, is_narrow = slice(start + 1, start + width + 1), width <= _MAX_ERRATIC_WIDTH
                faulty[run] |= steady or is_narrow
                erratic[run] |= not steady and is_narrow
            taken[[start, start + width]] = True
    if not faulty.any():
        return views, faulty
    # A column with the wrong gain still holds its own detail.
    repaired, shifted = interpolate_missing(views, faulty), faulty & ~erratic
    excess = views[:, shifted] - repaired[:, shifted]
    repaired[:, shifted] += excess - np.median(excess, axis=0)
    return repaired, faulty


def _min_duration(columns: Floats, center: float | None, width: int) -> Floats | float:
    """The share of a half turn that a run must last: more than a point can stay in one column."""
    if center is None:
        return _MIN_DURATION_SINGLE_NO_AXIS if width == 1 else _MIN_DURATION
    radius = np.maximum(abs(columns - center), 2)
    lingering = 2 * np.arccos(1 - 2 / radius) / np.pi
    least = _MIN_DURATION_SINGLE if width == 1 else _MIN_DURATION
    return np.asarray(np.clip(_DURATION_MARGIN * lingering, least, _MAX_DURATION))


def _is_mirrored(jumps: Floats, start: int, width: int, center: float, steady: bool) -> bool:
    """Whether the run's edges show across the axis too. An off-centre tube's edges wander."""
    slack = 1 if steady else 3
    for edge in (start, start + width):
        place = 2 * center - 1 - edge
        near = jumps[
            :, max(int(np.floor(place)) - slack, 0) : max(int(np.ceil(place)) + slack + 1, 0)
        ]
        own = jumps[:, edge]
        near = -np.sign(np.median(own)) * near if steady else abs(near)
        if near.size and np.mean(near.max(axis=1)) > _MIRROR_STRENGTH * abs(own).mean():
            return True
    return False


def _running_median(rows: Floats, length: int) -> Floats:
    """Along each row. SciPy is much faster on one long line."""
    padded = np.pad(rows, ((0, 0), (length // 2, length // 2)), "reflect")
    line = ndimage.median_filter(padded.ravel(), length)
    return np.asarray(line.reshape(padded.shape)[:, length // 2 : -(length // 2)])
