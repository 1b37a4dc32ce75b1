"""The view from the other side is the mirror image, about the axis. That tells a scan's range."""

import numpy as np
from scipy import fft, ndimage

from burnish.core.arrays import Doubles, Floats

_MOST_PAIRS = 64


def even_angles(sinograms: Floats, turn: float | None = None) -> Doubles:
    """Even steps over `turn` degrees: by default 180, or 360 where the halves mirror each other.

    `sinograms` is `(row, angle, column)`. A full turn's last view may repeat its first.
    """
    count = sinograms.shape[1]
    if turn is None:
        turn = 360 if count >= 8 and _halves_mirror(sinograms) else 180
    closed = turn == 360 and count >= 8 and _ends_where_it_began(sinograms)
    return np.linspace(0, turn, count, endpoint=closed)


def opposite_pairs(sinograms: Floats, angles: Doubles) -> tuple[Floats, Floats]:
    """The views that come closest to facing each other."""
    order = np.argsort(angles % 360)
    after = np.searchsorted(angles[order] % 360, (angles + 180) % 360)
    candidates = order[np.stack([after - 1, after % len(order)])]
    misses = abs((angles[candidates] - angles) % 360 - 180)
    partners, misses = np.choose(misses.argmin(axis=0), candidates), misses.min(axis=0)
    close = np.flatnonzero(misses <= 2 * misses.min() + 1)
    close = close[:: -(-len(close) // _MOST_PAIRS)]
    one, other = (
        ndimage.gaussian_filter1d(sinograms[:, views].reshape(-1, sinograms.shape[-1]), 1.5)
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
    floor = 0.002 * spread.max() + 1e-9 * squares.max() + 1e-300  # Air mirrors air anywhere.
    misfit = np.where(counts > width / 20, (mismatch + floor) / (spread + floor), np.inf)
    if misfit.min() > 0.95:
        return (width - 1) / 2, 1.0
    return float(misfit.argmin() / 2), float(misfit.min())


def _halves_mirror(sinograms: Floats) -> bool:
    # What never moves, like a stripe or a centred cylinder, would fit either way.
    moving = sinograms - sinograms.mean(axis=1, keepdims=True)
    count, width = moving.shape[1:]
    blur = (0, max(count / 120, 0.7), max(width / 128, 1))
    smooth, half = ndimage.gaussian_filter(moving, blur), count // 2
    first, second = (
        part[:, :: -(-half // _MOST_PAIRS)].reshape(-1, width)
        for part in (smooth[:, :half], smooth[:, half : 2 * half])
    )
    center, misfit = best_mirror(first, second)
    power = max(float(np.mean(smooth**2)), 1e-30)
    noise = np.mean(np.diff(np.diff(moving, axis=1), 2) ** 2) / 12 / (4 * np.pi * blur[1] * blur[2])
    # With the axis near an edge the halves share little, so the ends must agree as well.
    closes = np.mean((smooth[:, 0] - smooth[:, -1]) ** 2) < 0.1 * power + 4 * noise
    lopsided = closes and abs(center / width - 0.5) > 0.3
    return bool(misfit < min((0.3 if lopsided else 0.05) + 1.2 * noise / power, 0.35))


def _ends_where_it_began(sinograms: Floats) -> bool:
    """Whether the motion skips a step between the last view and the first."""
    reach = max(sinograms.shape[1] // 16, 3)
    steps = np.arange(-reach, reach)
    seam = ndimage.gaussian_filter1d(sinograms[:, steps], max(sinograms.shape[2] / 64, 1))
    terms = np.column_stack([steps < 0, np.vander(steps + 0.5, 4, increasing=True)])
    jump, _, motion, *_ = np.tensordot(np.linalg.pinv(terms), seam, (1, 1))
    return bool(np.vdot(jump, motion) > np.vdot(motion, motion) / 2)
