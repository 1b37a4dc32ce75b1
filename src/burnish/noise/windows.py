"""Overlapping windows of 16 x 16 pixels: the power in each, and filters that differ between them.

The transform is Hartley's along both axes. It is real, and for so small a window two matrix
products are several times faster than an FFT. With `a, b, c, d` its values at `(u, v)`, `(-u, v)`,
`(u, -v)` and `(-u, -v)`, the Fourier coefficient at `(u, v)` is `(b + c) / 2 - i (a - d) / 2`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from burnish.core.arrays import Floats
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.lanes import LANES, load, shuffler, splat, store
from burnish.simd.matrices import multiply, packed

SIDE, HOP = 16, 8
DOWN, ACROSS = np.fft.fftfreq(SIDE) * 2, np.fft.rfftfreq(SIDE) * 2
"""The frequencies of a window's bins, where 1 is Nyquist's."""
BINS = len(DOWN) * len(ACROSS)
SHARES = np.tile(np.where(ACROSS % 1, 2, 1), SIDE).astype(np.float32) / SIDE**2
"""Each bin's share of all frequencies. Most stand for their mirror image too."""

_ROWS, _COLUMNS = np.indices((SIDE, SIDE))
BIN_AT = np.where(
    _COLUMNS <= HOP, _ROWS * len(ACROSS) + _COLUMNS, -_ROWS % SIDE * len(ACROSS) + SIDE - _COLUMNS
).astype(np.uint8)
"""The bin that holds each of the 16 x 16 frequencies."""

# The squares of a sine taper sum to 1 over windows that overlap by half. So the same taper serves
# for analysis and for synthesis.
_SINE = np.sin(np.pi * (np.arange(SIDE) + 0.5) / SIDE)
_TAPER = np.outer(_SINE, _SINE)
_ANGLES = 2 * np.pi * _ROWS * _COLUMNS / SIDE
_FORWARD = ((np.cos(_ANGLES) + np.sin(_ANGLES)) * _SINE / SIDE**0.5).astype(np.float32)
_BACKWARD = np.ascontiguousarray(_FORWARD.T)
_MEAN, _SQUARED_TAPER = np.array([_TAPER / _TAPER.sum(), _TAPER**2], np.float32)

# A row's values at `-v`, for its first eight frequencies `v` and for its last eight.
_negated_low, _negated_high = shuffler(0, *range(15, 8, -1)), shuffler(*range(8, 0, -1))
_reversed = shuffler(*range(7, -1, -1))


def _power_of_white() -> Floats:
    """What is left of unit noise in each bin, under the taper and without the window's mean."""
    mean, squares = np.fft.rfft2(_MEAN).ravel(), np.fft.rfft2(_SQUARED_TAPER).ravel() / HOP**2
    share = 1 - 2 * (squares * mean.conj()).real + np.abs(mean) ** 2
    return np.asarray(np.maximum(share, 0.5) / 4, np.float32)


_POWER_OF_WHITE = _power_of_white()


def windows(plane: Floats, hop: int = HOP) -> Floats:
    """A `(rows, columns, SIDE, SIDE)` view of the windows that fit in a plane."""
    return sliding_window_view(plane, (SIDE, SIDE))[::hop, ::hop]


def periodograms(plane: Floats, hop: int = HOP) -> tuple[Floats, Floats]:
    """The mean of each of `windows`, and its power. White noise has its variance in every bin."""
    grid = [(side - SIDE) // hop + 1 for side in plane.shape]
    means, power = np.empty(grid, np.float32), np.empty((*grid, BINS), np.float32)
    _periodograms(packed(plane), hop, _scratch(), means, power)
    power /= _POWER_OF_WHITE
    power[..., 0] = (power[..., 1] + power[..., len(ACROSS)]) / 2  # DC went with the mean.
    return means, power


def grid_of(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many windows cover a plane to its edges. Window `i` is centred on pixel `i * HOP`."""
    return -(-shape[-2] // HOP) + 1, -(-shape[-1] // HOP) + 1


def filtered(plane: Floats, gains: Floats, mean_gains: Floats) -> Floats:
    """Filter a plane, with separate gains for each window's frequency bins and for its mean."""
    padded = np.pad(plane, [(HOP, HOP + -side % HOP) for side in plane.shape], "symmetric")
    total = np.zeros(padded.shape, np.float32)
    _filter(packed(padded), packed(gains), packed(mean_gains), _scratch(), total)
    return total[HOP : HOP + len(plane), HOP : HOP + plane.shape[1]]


def at_pixels(values: Floats, shape: tuple[int, ...], hop: int = HOP) -> Floats:
    """Interpolate one value per window to one per pixel. The grid is the last two axes."""
    between = (np.arange(hop, dtype=np.float32)[:, None] + 0.5) / hop
    for _ in range(2):
        lines = values[..., :-1, None, :] * (1 - between) + values[..., 1:, None, :] * between
        values = lines.reshape(*values.shape[:-2], -1, values.shape[-1]).swapaxes(-1, -2)
    return values[..., : shape[-2], : shape[-1]]


def _scratch() -> Floats:
    return np.empty((3, SIDE, SIDE), np.float32)


@subroutine
def _transform(plane: Floats, top: int, left: int, scratch: Floats) -> float:
    """Put a window's transform in `scratch[0]`, and give its mean, which is left out of that."""
    sums = splat(0.0)
    for y in range(SIDE):
        for x in range(0, SIDE, LANES):
            sums += load(plane, (top + y, left + x)) * load(_MEAN, (y, x))
    store(scratch, (0, 0, 0), sums)
    mean = 0.0
    for lane in range(LANES):
        mean += scratch[0, 0, lane]
    for y in range(SIDE):
        for x in range(0, SIDE, LANES):
            store(scratch, (0, y, x), load(plane, (top + y, left + x)) - splat(mean))
    multiply(_FORWARD, scratch[0], scratch[1])
    multiply(scratch[1], _BACKWARD, scratch[0])
    return mean


@kernel
def _periodograms(plane: Floats, hop: int, scratch: Floats, means: Floats, power: Floats) -> None:
    hartley = scratch[0]
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
            means[row, column] = _transform(plane, row * hop, column * hop, scratch)
            for u in range(SIDE):
                for v in range(HOP + 1):
                    real = hartley[-u % SIDE, v] + hartley[u, -v % SIDE]
                    imaginary = hartley[u, v] - hartley[-u % SIDE, -v % SIDE]
                    power[row, column, u * (HOP + 1) + v] = (real**2 + imaginary**2) / 4


@subroutine
def _apply_gain(hartley: Floats, gain: Floats, u: int, result: Floats) -> None:
    """One row of `(g(u, v) (a - d) + g(-u, v) (a + d)) / 2`, where `g(u, -v)` is `g(-u, v)`."""
    opposite, half = -u % SIDE, splat(0.5)
    own, mirrored = u * (HOP + 1), opposite * (HOP + 1)
    low, high = load(hartley, (opposite, 0)), load(hartley, (opposite, LANES))
    a, d = load(hartley, (u, 0)), _negated_low(low, high)
    store(result, (u, 0), (load(gain, own) * (a - d) + load(gain, mirrored) * (a + d)) * half)
    a, d = load(hartley, (u, LANES)), _negated_high(low, high)
    ours, theirs = load(gain, own + 1), load(gain, mirrored + 1)
    ours, theirs = _reversed(theirs, theirs), _reversed(ours, ours)
    store(result, (u, LANES), (ours * (a - d) + theirs * (a + d)) * half)


@kernel
def _filter(
    plane: Floats, gains: Floats, mean_gains: Floats, scratch: Floats, total: Floats
) -> None:
    hartley, spare, result = scratch[0], scratch[1], scratch[2]
    for row in range(gains.shape[0]):
        for column in range(gains.shape[1]):
            top, left, gain = row * HOP, column * HOP, gains[row, column]
            mean = splat(_transform(plane, top, left, scratch) * mean_gains[row, column])
            for u in range(SIDE):
                _apply_gain(hartley, gain, u, result)
            multiply(_BACKWARD, result, spare)
            multiply(spare, _FORWARD, result)
            for y in range(SIDE):
                for x in range(0, SIDE, LANES):
                    window = load(result, (y, x)) + mean * load(_SQUARED_TAPER, (y, x))
                    store(total, (top + y, left + x), load(total, (top + y, left + x)) + window)
