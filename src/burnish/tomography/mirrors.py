"""Opposite views mirror each other about the axis, which gives the centre and the angular range."""

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Doubles, Floats

# All were chosen by trial. A misfit is 0 for perfect mirror images, and 1 for unrelated views.
_MAX_PAIRS = 64  # of opposite views, that are compared
_MIN_VIEWS = 8  # to recognise a full turn
_SMOOTHING = 1.5  # columns: the sigma of the blur before views are compared
_AIR_FLOOR = 0.002  # of the largest variance. Without it, air would mirror air about any column.
_UNRELATED = 0.95  # Above this misfit, no axis was found.
# For recognising a full turn:
_FULL_TURN_MISFIT = 0.05  # between the two halves of the scan, without noise
_OFFSET_AXIS_MISFIT = 0.3  # the same, where the axis is near an edge
_NOISE_ALLOWANCE = 1.2  # times the noise's share of the power, which is added to either
_MAX_MISFIT = 0.35  # however noisy the scan is
_OFFSET_AXIS = 0.3  # of the width. An axis further than this from the middle is near an edge.
_MAX_END_MISMATCH = 0.1  # of the power, between the first view and the last


def even_angles(sinograms: Floats, turn: float | None = None) -> Doubles:
    """Even steps over `turn` degrees: by default 180, or 360 where the halves mirror each other.

    `sinograms` is `(row, angle, column)`. A full turn's last view may repeat its first.
    """
    count = sinograms.shape[1]
    if turn is None:
        turn = 360 if count >= _MIN_VIEWS and _halves_mirror(sinograms) else 180
    closed = turn == 360 and count >= _MIN_VIEWS and _repeats_first_view(sinograms)
    return np.linspace(0, turn, count, endpoint=closed)


def opposite_pairs(sinograms: Floats, angles: Doubles) -> tuple[Floats, Floats]:
    """The views that come closest to facing each other."""
    order = np.argsort(angles % 360)
    after = np.searchsorted(angles[order] % 360, (angles + 180) % 360)
    candidates = order[np.stack([after - 1, after % len(order)])]
    errors = abs((angles[candidates] - angles) % 360 - 180)
    partners, errors = np.choose(errors.argmin(axis=0), candidates), errors.min(axis=0)
    close = np.flatnonzero(errors <= 2 * errors.min() + 1)
    close = close[:: -(-len(close) // _MAX_PAIRS)]
    one, other = (
        ndimage.gaussian_filter1d(sinograms[:, views].reshape(-1, sinograms.shape[-1]), _SMOOTHING)
        for views in (close, partners[close])
    )
    return one, other


def best_mirror(one: Floats, other: Floats) -> tuple[float, float]:
    """The column about which `other` best mirrors `one`, and the misfit: 1 if they are unrelated.

    Only the overlap counts, so the object may be wider than the detector.
    """
    width = one.shape[1]

    def overlap(a: Doubles, b: Doubles) -> Doubles:
        product = fft.rfft(a, 2 * width) * fft.rfft(b, 2 * width)
        return np.asarray(fft.irfft(product)[..., : 2 * width - 1])

    a, b, ones = one.astype(float), other.astype(float), np.ones(width)
    counts, squares = overlap(ones, ones), overlap((a * a + b * b).sum(axis=0), ones)
    spread = squares - (overlap(a + b, ones) ** 2).sum(axis=0) / (2 * counts)
    mismatch = squares - 2 * overlap(a, b).sum(axis=0)
    floor = _AIR_FLOOR * spread.max() + 1e-9 * squares.max() + 1e-300
    misfit = np.where(counts > width / 20, (mismatch + floor) / (spread + floor), np.inf)
    if misfit.min() > _UNRELATED:
        return (width - 1) / 2, 1.0
    return float(misfit.argmin() / 2), float(misfit.min())


def _halves_mirror(sinograms: Floats) -> bool:
    # What never moves, like a stripe or a centred cylinder, would fit either way.
    moving = sinograms - sinograms.mean(axis=1, keepdims=True)
    count, width = moving.shape[1:]
    blur = (0, max(count / 120, 0.7), max(width / 128, 1))
    smooth, half = ndimage.gaussian_filter(moving, blur), count // 2
    first, second = (
        part[:, :: -(-half // _MAX_PAIRS)].reshape(-1, width)
        for part in (smooth[:, :half], smooth[:, half : 2 * half])
    )
    center, misfit = best_mirror(first, second)
    power = max(float(np.mean(smooth**2)), 1e-30)
    noise = np.mean(np.diff(np.diff(moving, axis=1), 2) ** 2) / 12 / (4 * np.pi * blur[1] * blur[2])
    # With the axis near an edge the halves share little, so the ends must agree as well.
    closes = np.mean((smooth[:, 0] - smooth[:, -1]) ** 2) < _MAX_END_MISMATCH * power + 4 * noise
    is_offset = closes and abs(center / width - 0.5) > _OFFSET_AXIS
    allowed = _OFFSET_AXIS_MISFIT if is_offset else _FULL_TURN_MISFIT
    return bool(misfit < min(allowed + _NOISE_ALLOWANCE * noise / power, _MAX_MISFIT))


def _repeats_first_view(sinograms: Floats) -> bool:
    """Whether the last view repeats the first, so that the motion pauses between them."""
    reach = max(sinograms.shape[1] // 16, 3)
    steps = np.arange(-reach, reach)
    seam = ndimage.gaussian_filter1d(sinograms[:, steps], max(sinograms.shape[2] / 64, 1))
    terms = np.column_stack([steps < 0, np.vander(steps + 0.5, 4, increasing=True)])
    jump, _, motion, *_ = np.tensordot(np.linalg.pinv(terms), seam, (1, 1))
    return bool(np.vdot(jump, motion) > np.vdot(motion, motion) / 2)
