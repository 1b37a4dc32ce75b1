"""The small filters and the filling of holes, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from burnish.noise.holes import fill_holes
from burnish.simd.stencils import doubled, gaussian_smoothed, halved, lowest, smoothed


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (6, 1), (2, 9, 14), (12, 31)])
def test_they_agree_with_scipy(shape):
    planes = np.random.default_rng(0).random(shape, np.float32)
    axes, others = (-2, -1), (1,) * (len(shape) - 2)
    assert_allclose(smoothed(planes, 1 / 3), ndimage.uniform_filter(planes, 3, axes=axes), 1e-5)
    for values in (planes, planes > 0.1):
        assert_array_equal(lowest(values, 5), ndimage.minimum_filter(values, 5, axes=axes))
    large = ndimage.zoom(planes, (*others, 2, 2), order=1, mode="nearest", grid_mode=True)
    assert_allclose(doubled(planes, large.shape), large, 1e-5)
    assert_allclose(halved(np.kron(planes, np.ones((2, 2)))), planes, 1e-6)


@pytest.mark.parametrize("sigma", [0.4, 1, 2])
def test_the_blur_has_its_variance(sigma):
    spread = gaussian_smoothed(np.eye(1, 41, 20), sigma)[0]
    assert spread @ (np.arange(41) - 20) ** 2 == pytest.approx(sigma**2)


@pytest.mark.parametrize("seed", range(20))
def test_holes_are_filled_from_known_pixels_near_by(seed):
    random = np.random.default_rng(seed)
    known = random.random(random.integers(1, 30, 2)) < random.choice([0.01, 0.1, 0.6])
    known.flat[random.integers(known.size)] = True
    sources = fill_holes(np.arange(known.size).reshape(known.shape), known)
    assert known.flat[sources].all()
    ways = np.hypot(*(np.unravel_index(sources, known.shape) - np.indices(known.shape)))
    assert (ways <= 2.6 * ndimage.distance_transform_edt(~known)).all()


def test_empty_slices_are_filled_from_the_others():
    volume = np.arange(1.0, 5)[:, None, None] * np.ones((3, 3))
    assert_array_equal(fill_holes(volume, volume < 4)[3], 2)
