"""The estimator's kernels, against plain NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft, ndimage
from skimage import transform

from burnish import NoiseModel
from burnish.noise import windows
from burnish.noise.curves import VarianceTable
from burnish.noise.local import LocalNoise
from burnish.noise.stabilise import stabiliser
from burnish.simd.matrices import matmul

TAPER = np.outer(*[np.sin(np.pi * (np.arange(16) + 0.5) / 16)] * 2)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 5, 17), (4, 9, 16), (37, 50, 54)])
def test_the_matrix_product(sizes):
    left, right = normal(2, *sizes[:2]), normal(*sizes[1:])
    assert_allclose(matmul(left, right), left @ right, atol=1e-4)


def test_periodograms_are_those_of_the_fft():
    plane = normal(40, 56) + 5
    means, power = windows.periodograms(plane)
    views = windows.windows(plane)
    assert_allclose(means, (views * TAPER).sum((2, 3)) / TAPER.sum(), rtol=1e-5)
    expected = np.abs(fft.rfft2((views - means[..., None, None]) * TAPER)) ** 2 / (TAPER**2).sum()
    # The lowest frequencies are corrected for the mean that was taken off.
    assert_allclose(power.reshape(expected.shape)[..., 3:], expected[..., 3:], rtol=0.01, atol=1e-4)


def test_white_noise_has_its_variance_in_every_bin():
    assert_allclose(windows.periodograms(3 * normal(1024, 1024))[1].mean((0, 1)), 9, rtol=0.05)


@pytest.mark.parametrize("shape", [(1, 1), (5, 40), (37, 50)])
def test_gains_of_one_change_nothing(shape):
    plane, gains = normal(*shape), np.ones((*windows.grid_of(shape), windows.BINS))
    assert_allclose(windows.filtered(plane, gains, gains[..., 0]), plane, atol=1e-5)


def test_a_filter_tells_mirrored_directions_apart():
    y, x = np.indices((64, 64))
    rising, falling = np.cos(np.pi / 2 * (y + x)), np.cos(np.pi / 2 * (y - x))
    passes = (windows.DOWN[:, None] > 0) * np.ones(len(windows.ACROSS))
    gains = np.broadcast_to(passes.ravel(), (*windows.grid_of(y.shape), windows.BINS))
    result = windows.filtered(rising + falling, gains, gains[..., 0])
    assert_allclose(result[8:-8, 8:-8], rising[8:-8, 8:-8], atol=0.05)


def test_binning_the_local_noise_agrees_with_binning_the_pixels():
    noise = ndimage.gaussian_filter(normal(512, 512), (0.6, 1.2), mode="wrap")
    steps = np.pi * np.arange(32) / 32
    power = np.exp(-np.add.outer((0.6 * steps) ** 2, (1.2 * steps) ** 2))
    local, kept = LocalNoise.of(
        noise[None, None], NoiseModel.white(1).with_spectrum(power)
    ).binned()
    halved = transform.downscale_local_mean(noise / noise.std(), 2)
    assert kept == pytest.approx(halved.var(), rel=0.05)
    assert_allclose(
        kept * local.power[0, 0, 0],
        windows.periodograms(halved)[1].mean((0, 1)),
        rtol=0.15,
        atol=0.02,
    )


def test_the_stabiliser_interpolates_as_numpy_does():
    values = 100 * normal(3, 500).astype(float)
    there = stabiliser(VarianceTable((0.0, 50.0), (1.0, 30.0)), values[0] / 100)
    assert_allclose(there.forward(values), np.interp(values, there.observed, there.stabilised))
