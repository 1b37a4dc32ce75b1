"""Blurring a plane: isotropically, and along its structures."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats
from burnish.simd.compiler import kernel

_CACHE_RUN = 2048  # pixels that stay in the cache while every tap is added
_ORIENTATION_BLUR = 2.5  # pixels over which the structure tensor is averaged, chosen by trial


def blurred(plane: Floats, sigma: float, *, zero_outside: bool = False) -> Floats:
    """A Gaussian blur, some five times as fast as scipy's. The plane is mirrored at its border."""
    weights = _gaussian_weights(sigma, truncate=3)
    reach = len(weights) // 2
    padded = np.pad(
        plane.astype(np.float32, copy=False), reach, "constant" if zero_outside else "symmetric"
    )
    padded = np.ascontiguousarray(padded)
    between = np.zeros_like(padded)
    _correlate(padded.ravel(), weights, padded.shape[1], between.ravel())
    _correlate(between.ravel(), weights, 1, padded.ravel())
    return padded[: plane.shape[0], : plane.shape[1]]


def smoothed(values: Floats, sigma: float, spacing: Sequence[float]) -> Floats:
    """`blurred` for a plane or a volume. `sigma` is in pixels along X."""
    if values.ndim == 2:
        return blurred(values, sigma)
    planes = np.array([blurred(plane, sigma) for plane in values])
    return np.asarray(ndimage.gaussian_filter1d(planes, sigma / spacing[0], 0))


def structure_tensor(plane: Floats, sigma: float) -> Iterator[Floats]:
    """Local means of the squared gradient: times the sine and cosine of twice its angle, and alone.

    They leave out the plane's outermost pixels.
    """
    down, across = plane[2:, 1:-1] - plane[:-2, 1:-1], plane[1:-1, 2:] - plane[1:-1, :-2]
    yield blurred(2 * down * across, sigma)
    yield blurred(across * across - down * down, sigma)
    yield blurred(across * across + down * down, sigma)


def blurred_along(plane: Floats, sigma: float) -> Floats:
    """A blur along lines and edges, which closes their gaps and does not widen them."""
    soft = np.pad(blurred(plane, 1), 1, "edge")
    sine, cosine = itertools.islice(structure_tensor(soft, _ORIENTATION_BLUR), 2)
    angle, weights = np.arctan2(sine, cosine) / 2, _gaussian_weights(sigma, truncate=2)
    padded = np.ascontiguousarray(np.pad(plane, len(weights) // 2 + 1, "edge"))
    result = np.empty(plane.shape, np.float32)
    _correlate_along(padded, np.cos(angle), -np.sin(angle), weights, result)
    return result


def _gaussian_weights(sigma: float, truncate: float) -> Floats:
    reach = math.ceil(truncate * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)


@kernel
def _correlate(source: Floats, weights: Floats, stride: int, result: Floats) -> None:
    length = len(source) - (len(weights) - 1) * stride
    for start in range(0, length, _CACHE_RUN):
        run = result[start : min(start + _CACHE_RUN, length)]
        run[:] = 0
        for tap in range(len(weights)):
            shifted, weight = source[start + tap * stride :], weights[tap]
            for i in range(len(run)):
                run[i] += weight * shifted[i]


@kernel
def _correlate_along(
    padded: Floats, down: Floats, across: Floats, weights: Floats, result: Floats
) -> None:
    reach, one = len(weights) // 2, np.uint64(1)
    for row in range(result.shape[0]):
        for column in range(result.shape[1]):
            total = 0.0
            for tap in range(len(weights)):
                # Just under the padding's 1, so that the next pixel is always inside the array.
                y = row + reach + 0.9999 + (tap - reach) * down[row, column]
                x = column + reach + 0.9999 + (tap - reach) * across[row, column]
                i, j = np.uint64(int(y)), np.uint64(int(x))
                upper = padded[i, j] + (x - int(x)) * (padded[i, j + one] - padded[i, j])
                lower = padded[i + one, j]
                lower += (x - int(x)) * (padded[i + one, j + one] - lower)
                total += weights[tap] * (upper + (y - int(y)) * (lower - upper))
            result[row, column] = total
