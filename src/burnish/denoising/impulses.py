"""Impulse noise: salt and pepper, random values and hot pixels. Other pixels are left alone."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from burnish.core.arrays import Mask

HALO = 12
_ROUNDS = 4
_LEAST_SALT = 0.002  # of the pixels; fewer extremes than this are found like any other impulse


def without_impulses(plane: NDArray[Any], extremes: tuple[float, float]) -> NDArray[Any]:
    """Replace the pixels that nothing around them explains. `extremes` are pepper and salt."""
    from scipy import ndimage

    if min(plane.shape) < 3:
        return plane
    salted = _salt_and_pepper(plane, extremes)
    if salted.mean() > 5 * _LEAST_SALT:
        return _mended(plane, salted)
    struck = salted
    mended: NDArray[Any] = ndimage.median_filter(plane, 3, mode="mirror")
    for done in range(_ROUNDS):
        # Each round judges the observed pixels against neighbours that the last round mended.
        around = np.sort(_neighbours(mended), -1)
        beyond = np.maximum(plane - around[..., -2], around[..., 1] - plane)
        residual = np.abs(
            plane - ndimage.median_filter(mended if done else plane, 3, mode="mirror")
        )
        spread = ndimage.uniform_filter(ndimage.median_filter(residual, 3), 7)
        floor = 4 * np.quantile(residual, 0.6) + 0.02 * (extremes[1] - extremes[0])
        limit = 4 * spread + 0.8 * (around[..., -2] - around[..., 1]) + floor
        # The more impulses there are, the likelier it is that an odd pixel is one.
        struck = salted | (
            beyond > limit * np.interp(struck.mean(), (0.003, 0.03, 0.12), (1, 0.45, 0.25))
        )
        mended = _mended(plane, struck)
    return mended


def _salt_and_pepper(plane: NDArray[Any], extremes: tuple[float, float]) -> Mask:
    """Extreme pixels, where so many lie alone that they are no accident of the scene."""
    from scipy import ndimage

    struck = np.zeros(plane.shape, bool)
    middle = ndimage.median_filter(plane, 5)
    for extreme in extremes:
        at_extreme = plane == extreme
        far = np.abs(middle - extreme) > 0.25 * (extremes[1] - extremes[0])
        company = ndimage.uniform_filter(at_extreme.astype(np.float32), 3)
        if far.any() and (at_extreme & (company < 0.2))[far].mean() > _LEAST_SALT:
            struck |= at_extreme & (middle != extreme) & (company < 0.8)
    return struck


def _neighbours(plane: NDArray[Any]) -> NDArray[Any]:
    windows = sliding_window_view(np.pad(plane, 1, "reflect"), (3, 3)).reshape(*plane.shape, 9)
    return np.delete(windows, 4, -1)


def _mended(plane: NDArray[Any], struck: Mask) -> NDArray[Any]:
    """Interpolate the struck pixels, mostly along the direction of least change."""
    from scipy import ndimage

    if not struck.any() or struck.all():
        return plane
    nearest = ndimage.distance_transform_edt(struck, return_distances=False, return_indices=True)
    mended: NDArray[Any] = plane[tuple(nearest)]
    rows, columns = np.nonzero(struck)
    for _ in range(4):
        windows = sliding_window_view(np.pad(mended, 1, "reflect"), (3, 3))
        around = windows[rows, columns].reshape(-1, 9).astype(float)
        one, other = around[:, :4], around[:, :4:-1]
        change = np.abs(one - other)
        weights = [0.5, 1, 0.5, 1] / (change / (change.mean(1, keepdims=True) + 1e-300) + 0.5) ** 2
        mended[rows, columns] = np.average((one + other) / 2, 1, weights)
    return mended
