"""Noise that neighbouring slices or frames share, and the filter that makes it independent again.

Overlapping CT slices, interpolated MRI and averaged video all have it. A filter that took it for
independent would see it recur, and keep it as structure.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from burnish.core.arrays import Floats

_LAGS = 3  # the order of the autoregression that stands for the noise's spectrum
_CELL = 4  # the side of the areas that are ranked by flatness, in pairs of pixels
_FLATTEST = 0.25  # the share of those areas that is measured
_LEAST_CORRELATION = 0.15  # What is left of a scene in flat areas measured up to about 0.1.
_FLOOR = 0.1  # of the mean power, so that whitening does not amplify what the model misses


class SharedNoise(NamedTuple):
    """A noise spectrum along a stack."""

    amplitudes: Floats
    """For each cosine along the stack. Their mean square is about 1."""

    @classmethod
    def of(cls, stack: NDArray[Any]) -> SharedNoise | None:
        """Measure `(planes, ..., rows, columns)`. None if the planes share next to nothing."""
        correlations = neighbour_correlations(stack)
        if len(correlations) < 2 or correlations[1] < _LEAST_CORRELATION:
            return None
        # The floor is white noise, which also keeps the Yule-Walker equations well conditioned.
        floored = np.append(1 + _FLOOR, correlations[1:])
        weights = np.linalg.lstsq(scipy.linalg.toeplitz(floored[:-1]), floored[1:])[0]
        turns = np.outer(np.arange(len(stack)) / len(stack), np.arange(1, len(floored)))
        power = 1 / (np.abs(1 - np.exp(1j * np.pi * turns) @ weights) ** 2 + 1e-3)
        return cls(np.sqrt(power / power.mean(), dtype=np.float32))

    def whitened(self, stack: NDArray[Any], axis: int) -> NDArray[Any]:
        """The stack, with independent noise."""
        return _filtered(stack, 1 / self.amplitudes, axis)

    def coloured(self, stack: NDArray[Any], axis: int) -> NDArray[Any]:
        """The inverse of `whitened`."""
        return _filtered(stack, self.amplitudes, axis)


def neighbour_correlations(stack: NDArray[Any]) -> NDArray[np.float64]:
    """The noise's correlation between planes that are 0, 1 and more apart.

    It is read in the finest diagonal detail, where the detail along rows and columns is least.
    """
    lags = min(_LAGS, len(stack) - 1)
    rows, columns = (side // (2 * _CELL) for side in stack.shape[-2:])
    cells = stack[..., : rows * 2 * _CELL, : columns * 2 * _CELL].astype(float)
    if not cells.size or not (unit := np.ptp(cells)):
        return np.ones(1)
    cells = (cells / unit).reshape(len(stack), -1, _CELL, 2, columns, _CELL, 2)
    (a, b), (c, d) = np.moveaxis(cells, (3, 6), (0, 1))
    diagonal, edges = (
        a - b - c + d,
        (np.square(a + b - c - d) + np.square(a - b + c - d)).sum((2, 4)),
    )
    busyness = sliding_window_view(edges, lags + 1, axis=0)
    is_measured = busyness.min(-1) > 0  # A blank plane has no noise.
    if not is_measured.any():
        return np.ones(1)
    total = busyness.sum(-1)
    first, row, column = np.nonzero(
        is_measured & (total <= np.quantile(total[is_measured], _FLATTEST))
    )
    runs = diagonal[first + np.arange(lags + 1)[:, None], row, :, column].reshape(lags + 1, -1)
    products = np.einsum("ip,jp->ij", runs, runs)
    means = np.array([np.diagonal(products, lag).mean() for lag in range(lags + 1)])
    return np.asarray(means / means[0] if means[0] else np.ones(1))


def _filtered(stack: NDArray[Any], gains: Floats, axis: int) -> NDArray[Any]:
    cosines = scipy.fft.dct(stack, axis=axis)
    cosines *= np.expand_dims(gains, tuple(range(1, stack.ndim - axis)))
    return np.asarray(scipy.fft.idct(cosines, axis=axis, overwrite_x=True))
