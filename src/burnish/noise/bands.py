"""Bands of frequency, by ring and direction, in which a window's power is averaged."""

from functools import cache

import numpy as np

from burnish.core.arrays import Floats
from burnish.noise.windows import ACROSS, DOWN, HOP, SHARES

# Each ring's frequency (1 is Nyquist's), and as many directions as a window resolves there.
_RINGS = ((0.12, 4), (0.25, 6), (0.4, 8), (0.6, 12), (0.82, 12), (1.12, 12))
BANDS = sum(directions for _, directions in _RINGS)
FINE_BANDS = slice(sum(directions for _, directions in _RINGS[:3]), BANDS)


@cache
def bands_to_bins() -> Floats:
    """`(BANDS, BINS)`: interpolates between rings and directions, so each column sums to 1."""
    down, across = (each.ravel() for each in np.meshgrid(DOWN, ACROSS, indexing="ij"))
    radius, angle = np.hypot(down, across), np.arctan2(down, across) / np.pi
    rows = []
    for ring, (_, count) in zip(np.eye(len(_RINGS)), _RINGS, strict=True):
        radial = np.interp(radius, [frequency for frequency, _ in _RINGS], ring)
        for direction in np.eye(count):
            angular = np.interp(angle, np.arange(count) / count, direction, period=1)
            rows.append(radial * np.where(radius > 0, angular, 1 / count))
    return np.array(rows, np.float32)


@cache
def bins_to_bands() -> Floats:
    """`(BINS, BANDS)`: the mean power in each band."""
    weights = bands_to_bins().T * SHARES[:, None]
    return np.ascontiguousarray(weights / weights.sum(0))


@cache
def unfolding() -> Floats:
    """`(81, BINS)`: from one quadrant of frequencies to all bins, assuming mirror symmetry."""
    rows = np.abs(DOWN * HOP).round().astype(int)
    quadrant = rows[:, None] * len(ACROSS) + np.arange(len(ACROSS))
    return np.ascontiguousarray(np.eye(len(ACROSS) ** 2, dtype=np.float32)[:, quadrant.ravel()])


@cache
def folding() -> Floats:
    """`(BINS, 81)`: the mean of each bin and its mirror image."""
    return np.ascontiguousarray(unfolding().T / unfolding().sum(1))
