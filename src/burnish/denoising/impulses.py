"""Impulse noise: salt and pepper, random values and hot pixels. Other pixels are left alone."""

from typing import Any

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from burnish.core.arrays import Mask

HALO = 12
# The constants in this module were chosen by trial.
_ROUNDS = 4  # of detection, and of interpolation
_LEAST_SALT = 0.002  # of the pixels; fewer extremes than this are found like any other impulse
_SALT_CONTRAST = 0.25  # of the range: how far salt or pepper must lie from the local median
# The more impulses there are, the likelier an outlier is one: factors on the threshold, by density.
_DENSITIES, _THRESHOLD_FACTORS = (0.003, 0.03, 0.12), (1, 0.45, 0.25)


def without_impulses(plane: NDArray[Any], extremes: tuple[float, float]) -> NDArray[Any]:
    """Interpolate over pixels that are outliers among their neighbours.

    `extremes` are the values of pepper and of salt.
    """
    if min(plane.shape) < 3:
        return plane
    salt = _salt_and_pepper(plane, extremes)
    if salt.mean() > 5 * _LEAST_SALT:
        return _interpolated(plane, salt)
    is_impulse = salt
    repaired: NDArray[Any] = scipy.ndimage.median_filter(plane, 3, mode="mirror")
    for done in range(_ROUNDS):
        # Compare the observed pixels with their neighbours as the last round repaired them.
        around = np.sort(_neighbours(repaired), -1)
        excess = np.maximum(plane - around[..., -2], around[..., 1] - plane)
        median = scipy.ndimage.median_filter(repaired if done else plane, 3, mode="mirror")
        residual = np.abs(plane - median)
        spread = scipy.ndimage.uniform_filter(scipy.ndimage.median_filter(residual, 3), 7)
        # The threshold grows with the global noise, the local noise and the local contrast.
        floor = 4 * np.quantile(residual, 0.6) + 0.02 * (extremes[1] - extremes[0])
        limit = 4 * spread + 0.8 * (around[..., -2] - around[..., 1]) + floor
        factor = np.interp(is_impulse.mean(), _DENSITIES, _THRESHOLD_FACTORS)
        is_impulse = salt | (excess > limit * factor)
        repaired = _interpolated(plane, is_impulse)
    return repaired


def _salt_and_pepper(plane: NDArray[Any], extremes: tuple[float, float]) -> Mask:
    """Pixels at either extreme, if too many are isolated for them to be part of the scene."""
    is_impulse = np.zeros(plane.shape, bool)
    median = scipy.ndimage.median_filter(plane, 5)
    for extreme in extremes:
        at_extreme = plane == extreme
        far = np.abs(median - extreme) > _SALT_CONTRAST * (extremes[1] - extremes[0])
        density = scipy.ndimage.uniform_filter(at_extreme.astype(np.float32), 3)
        # Under 0.2 a pixel is alone in its 3 x 3 window. Over 0.8 it is in a saturated area.
        if far.any() and (at_extreme & (density < 0.2))[far].mean() > _LEAST_SALT:
            is_impulse |= at_extreme & (median != extreme) & (density < 0.8)
    return is_impulse


def _neighbours(plane: NDArray[Any]) -> NDArray[Any]:
    windows = sliding_window_view(np.pad(plane, 1, "reflect"), (3, 3)).reshape(*plane.shape, 9)
    return np.delete(windows, 4, -1)


def _interpolated(plane: NDArray[Any], is_impulse: Mask) -> NDArray[Any]:
    """Interpolate the impulses, mostly along the direction of least change."""
    if not is_impulse.any() or is_impulse.all():
        return plane
    nearest = scipy.ndimage.distance_transform_edt(
        is_impulse, return_distances=False, return_indices=True
    )
    repaired: NDArray[Any] = plane[tuple(nearest)]
    rows, columns = np.nonzero(is_impulse)
    for _ in range(_ROUNDS):
        windows = sliding_window_view(np.pad(repaired, 1, "reflect"), (3, 3))
        around = windows[rows, columns].reshape(-1, 9).astype(float)
        one, other = around[:, :4], around[:, :4:-1]
        change = np.abs(one - other)
        weights = [0.5, 1, 0.5, 1] / (change / (change.mean(1, keepdims=True) + 1e-300) + 0.5) ** 2
        repaired[rows, columns] = np.average((one + other) / 2, 1, weights)
    return repaired
