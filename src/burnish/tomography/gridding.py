"""Fourier gridding: interpolation between radial lines and a square grid of frequencies.

`spread` and `gather` are each other's transpose. The grid holds the half plane of positive column
frequencies, with `MARGIN` more columns on either side, as `(real, imaginary)` pairs. The kernel
is a Kaiser-Bessel window, whose shape follows [1]_.

References
----------
.. [1] Beatty, P. J., Nishimura, D. G. and Pauly, J. M. (2005). Rapid gridding reconstruction with a
   minimal oversampling ratio. IEEE Transactions on Medical Imaging 24, 799-808.
   doi:10.1109/TMI.2005.848376
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.lanes import load, splat, store

OVERSAMPLING = 1.75  # the grid's side over the image's, chosen by trial
MARGIN = 2  # half the window's width
_TAPS = 4  # the window's width in cells. Four complex values fill a vector of eight lanes.
_PHASES = 1024  # positions between two cells, at which the window is tabulated
# The window's beta, by the formula of Beatty et al.
_BETA = math.pi * math.sqrt((_TAPS * (1 - 0.5 / OVERSAMPLING)) ** 2 - 0.8)


@cache
def window() -> Floats:
    """Each tap's weight, twice over, for each position between two cells.

    The last two rows pick the real and the imaginary lanes.
    """
    offsets = np.arange(_TAPS) - 1 - (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    weights = np.i0(_BETA * np.sqrt(1 - (2 * offsets / _TAPS) ** 2)) / np.i0(_BETA)
    return np.vstack([weights.repeat(2, axis=1), np.tile(np.eye(2), _TAPS)]).astype(np.float32)


def apodisation(positions: Doubles) -> Doubles:
    """What the window multiplies the image by, at positions given as shares of the grid's side."""
    root = np.sqrt(_BETA**2 - (np.pi * _TAPS * positions) ** 2)
    return np.asarray(_TAPS * np.sinh(root) / root / np.i0(_BETA))


@subroutine
def _cell(position: float) -> tuple[int, int]:
    """The first tap's cell, and the window's row. `position` is never negative."""
    fine = int(position * _PHASES)
    return fine // _PHASES - 1, fine % _PHASES


@subroutine
def _wrapped(row: int, side: int) -> int:
    return row - side if row >= side else row


@kernel
def spread(spectra: NDArray[np.complex64], lines: Doubles, weights: Floats, grid: Floats) -> None:
    """Add each view's spectrum to the grid.

    A row of `lines` holds the step down, the step across and the turn of phase from one frequency
    to the next, then -1 if the line was reflected into the half plane, and otherwise 1.
    """
    side, real, imaginary = len(grid), load(weights, _PHASES), load(weights, _PHASES + 1)
    for view in range(len(spectra)):
        down, across, sign = lines[view, 0], lines[view, 1], lines[view, 3]
        turn, phase = complex(math.cos(lines[view, 2]), math.sin(lines[view, 2])), 1 + 0j
        for k in range(spectra.shape[1]):
            value = spectra[view, k] * phase
            phase *= turn
            top, between_rows = _cell(side + k * down)
            left, between_columns = _cell(MARGIN + k * across)
            taps = splat(value.real) * real + splat(sign * value.imag) * imaginary
            taps = taps * load(weights, between_columns)
            for tap in range(_TAPS):
                place = (_wrapped(top + tap, side), 2 * left)
                share = splat(weights[between_rows, 2 * tap])
                store(grid, place, load(grid, place) + share * taps)


@kernel
def gather(
    grid: Floats, lines: Doubles, weights: Floats, spectra: NDArray[np.complex64], sums: Floats
) -> None:
    """Read each view's spectrum from the grid. `sums` is room for eight values."""
    side = len(grid)
    for view in range(len(spectra)):
        down, across, sign = lines[view, 0], lines[view, 1], lines[view, 3]
        turn, phase = complex(math.cos(lines[view, 2]), -math.sin(lines[view, 2])), 1 + 0j
        for k in range(spectra.shape[1]):
            top, between_rows = _cell(side + k * down)
            left, between_columns = _cell(MARGIN + k * across)
            taps = splat(0.0)
            for tap in range(_TAPS):
                share = splat(weights[between_rows, 2 * tap])
                taps += share * load(grid, (_wrapped(top + tap, side), 2 * left))
            store(sums, 0, taps * load(weights, between_columns))
            real = sums[0] + sums[2] + sums[4] + sums[6]
            imaginary = sums[1] + sums[3] + sums[5] + sums[7]
            spectra[view, k] = complex(real, sign * imaginary) * phase
            phase *= turn
