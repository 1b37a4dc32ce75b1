"""What every denoising method must do."""

import dask.array as da
import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

import burnish
from burnish.core.parameters import parameters_of
from burnish.denoising import METHODS

NAMES = [name for name in METHODS if name != "auto"]
pytestmark = pytest.mark.parametrize("method", NAMES)


def own_noise(method, clean):
    """The truth, a copy at about 20 dB, and the noise argument."""
    if METHODS[method].domain == "counts":
        return clean / 5, burnish.add_noise(clean / 5, "poisson", seed=0), "poisson"
    if method == "srad":
        return clean, burnish.add_noise(clean, "speckle", seed=0), None
    if method == "median":
        return clean, burnish.add_noise(clean.astype("u1"), "impulse", amount=0.03, seed=0), None
    return clean, burnish.add_noise(clean, 25, seed=0), None


def test_it_gains_four_decibels(method, clean):
    truth, noisy, noise = own_noise(method, clean)
    result = burnish.denoise(noisy, method=method, noise=noise)
    before, after = (peak_signal_noise_ratio(truth, x, data_range=1) for x in (noisy, result))
    assert after > before + 4


@pytest.mark.parametrize("dtype", ["u2", "f8"])
def test_type_and_range(method, dtype):
    pixels = np.random.default_rng(0).normal(1000, 10, (64, 72)).astype(dtype)
    pixels.flags.writeable = False
    result = burnish.denoise(pixels, method=method)
    assert result.dtype == ("f8" if dtype == "f8" else "f4")
    assert result.mean() == pytest.approx(pixels.mean(), abs=1)
    assert result.std() < 0.6 * pixels.std()


def test_holes_stay_and_do_not_spread(method, noisy):
    pixels = noisy[:70, :80].copy()
    pixels[10:20, 30:45], pixels[50, 50] = np.nan, np.inf
    result, known = burnish.denoise(pixels, method=method, noise=20), np.isfinite(pixels)
    np.testing.assert_array_equal(result[~known], pixels[~known])
    assert np.abs(result[known] - pixels[known]).max() < 255


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (9, 8, 3), (2, 20, 20)])
def test_small_shapes(method, shape):
    pixels = np.random.default_rng(0).normal(50, 1, shape)
    result = burnish.denoise(pixels, method=method, noise=1)
    assert result.shape == shape
    assert np.abs(result - 50).max() < 5


def test_a_constant_comes_back(method):
    pixels = np.full((40, 50), 7.5, np.float32)
    np.testing.assert_array_equal(burnish.denoise(pixels, method=method, noise=2), pixels)


def test_tiles_ignore_chunks(method):
    pixels = np.random.default_rng(0).normal(100, 5, (96, 256)).astype("f4")
    result = burnish.denoise(pixels, method=method, noise=5, workers=1)
    lazy = burnish.denoise(da.from_array(pixels, (50, 31)), method=method, noise=5)
    np.testing.assert_allclose(lazy, result, atol=1e-3)


def test_it_can_be_cancelled_midway(method, noisy):
    def progress(done, total):
        seen.append(done / total)
        if done:
            raise burnish.Cancelled

    seen = []
    with pytest.raises(burnish.Cancelled):
        burnish.denoise(noisy, method=method, noise=20, progress=progress, workers=1)
    assert seen[-1] < 0.5


def test_each_choice_of_its_fields_denoises(method, clean):
    truth, noisy, noise = own_noise(method, clean[:96, :96])
    fields = [{p.name: c} for p in parameters_of(METHODS[method]) for c in p.choices]
    for chosen in fields or [{}]:
        result = burnish.denoise(noisy, method=METHODS[method](**chosen), noise=noise)
        assert (result - truth).std() < 0.75 * (noisy - truth).std(), chosen
