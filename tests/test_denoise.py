import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from skimage import restoration
from skimage.metrics import peak_signal_noise_ratio

import burnish
from burnish.methods import LowRank


def psnr(clean, result):
    return peak_signal_noise_ratio(clean, np.asarray(result, clean.dtype), data_range=255)


def test_each_quality_beats_the_one_below_and_nonlocal_means(clean, noisy):
    scores = [psnr(clean, restoration.denoise_nl_means(noisy, 5, 10, 12, sigma=20)) + 0.3]
    for quality in ("fast", "balanced", "best"):
        scores.append(psnr(clean, burnish.denoise(noisy, noise=20, quality=quality)))
    assert scores == sorted(scores)


def test_a_measured_sigma_is_as_good_as_a_given_one(clean, noisy):
    given = psnr(clean, burnish.denoise(noisy, noise=20))
    assert psnr(clean, burnish.denoise(noisy)) > given - 0.15


def test_a_sigma_half_too_high_costs_about_a_decibel(clean, noisy):
    right, high = (psnr(clean, burnish.denoise(noisy, noise=sigma)) for sigma in (20, 30))
    assert right - high < 1.1


@pytest.mark.parametrize("method", [LowRank(patch=4), LowRank(patch=11), LowRank(window=9)])
def test_patch_and_window_are_parameters(clean, noisy, method):
    result = burnish.denoise(noisy, noise=20, method=method)
    assert psnr(clean, result) > psnr(clean, noisy) + 6
    assert not np.array_equal(result, burnish.denoise(noisy, noise=20))


def test_strength_runs_from_the_input_to_ever_smoother(noisy):
    results = [burnish.denoise(noisy, noise=20, strength=s) for s in (0, 0.3, 0.7, 1, 1.5, 3)]
    np.testing.assert_array_equal(results[0], noisy)
    roughness = [np.abs(np.diff(result)).mean() for result in results]
    assert (np.diff(roughness) < 0).all()


@pytest.mark.parametrize("quality", ["fast", "balanced"])
def test_no_seam_shows(quality):
    noise = np.random.default_rng(0).normal(size=(4, 512, 512))
    steps = np.diff(burnish.denoise(noise, noise=1, quality=quality)).std((0, 1))
    assert steps[255] < 1.3 * np.quantile(steps, 0.9)


class TestValues:
    @pytest.mark.parametrize("dtype", ["u1", "u2", ">i2", "i8", "f2", "f4", "f8", "?"])
    def test_type_and_level(self, dtype):
        level = 1000 if np.dtype(dtype).itemsize > 1 else 100
        pixels = np.random.default_rng(0).normal(level, 5, (40, 50)).astype(dtype)
        before, result = pixels.copy(), burnish.denoise(pixels)
        assert result.dtype == (np.float64 if dtype == "f8" else np.float32)
        assert result.mean() == pytest.approx(pixels.mean(dtype=float), abs=0.2)
        np.testing.assert_array_equal(pixels, before)

    @pytest.mark.parametrize(("gain", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), (3, -2000)])
    @pytest.mark.parametrize("given", [False, True])
    def test_scaling_and_shifting_commute(self, noisy, gain, offset, given):
        pixels = noisy.astype(float)
        expected = burnish.denoise(pixels, noise=20 if given else None)
        result = burnish.denoise(pixels * gain + offset, noise=20 * gain if given else None)
        assert np.abs((result - offset) / gain - expected).mean() < 0.02

    @pytest.mark.parametrize("noise", [None, 20])
    def test_holes_stay_and_do_not_spread(self, clean, noisy, noise):
        pixels = noisy.copy()
        pixels[50:70, 40:90], pixels[3, 4], pixels[100, 100] = np.nan, np.inf, -np.inf
        result, known = burnish.denoise(pixels, noise=noise), np.isfinite(pixels)
        np.testing.assert_array_equal(result[~known], pixels[~known])
        whole = burnish.denoise(noisy, noise=noise)
        assert psnr(clean[known], result[known]) > psnr(clean[known], whole[known]) - 0.2

    def test_a_huge_outlier_harms_only_its_surroundings(self, clean, noisy):
        pixels = noisy.copy()
        pixels[20, 20] = 3e38
        result = burnish.denoise(pixels, noise=20)
        assert np.isfinite(result).all()
        assert psnr(clean[40:], result[40:]) > psnr(clean, noisy) + 7

    @pytest.mark.parametrize("contrast", [1e3, 1e5])
    def test_faint_noise_beside_strong_edges(self, clean, contrast):
        scene = ndimage.gaussian_filter(clean.astype(float), 1) / 255 * contrast
        pixels = scene + np.random.default_rng(0).normal(size=scene.shape)
        assert (burnish.denoise(pixels, noise=1) - scene).std() < 1.01

    @pytest.mark.parametrize("value", [0, 1234.5, np.nan])
    @pytest.mark.parametrize("noise", [None, 3])
    def test_a_constant_comes_back(self, value, noise):
        pixels = np.full((70, 300), value, np.float32)
        np.testing.assert_array_equal(burnish.denoise(pixels, noise=noise), pixels)

    @pytest.mark.parametrize("shape", [(1, 1), (1, 300), (2, 3), (9, 1), (1, 1, 3), (2, 1, 5, 5)])
    @pytest.mark.parametrize("noise", [None, 1])
    def test_tiny_images(self, shape, noise):
        pixels = np.random.default_rng(0).normal(50, 1, shape)
        result = burnish.denoise(pixels, noise=noise)
        assert result.shape == shape
        assert np.abs(result - 50).max() < 5

    def test_a_leading_three_is_a_stack_and_alpha_passes(self, noisy):
        stack = np.stack([noisy, noisy.T, noisy[::-1]])
        planes = burnish.denoise(stack, noise=20)
        np.testing.assert_array_equal(planes[1], burnish.denoise(noisy.T, noise=20))
        rgba = np.dstack([*stack, noisy])
        result = burnish.denoise(rgba, noise=20)
        np.testing.assert_array_equal(result[..., 3], noisy)
        np.testing.assert_array_equal(result[..., :3], burnish.denoise(rgba[..., :3], noise=20))


def test_masked_pixels_neither_change_nor_count(noisy):
    mask = np.zeros(noisy.shape, bool)
    mask[30:150, 20:120] = True
    stack = np.stack([noisy, np.where(mask, noisy, 1e5 * noisy)])
    result = burnish.denoise(stack, mask=mask)
    np.testing.assert_array_equal(result[:, ~mask], stack[:, ~mask])
    np.testing.assert_array_equal(result[0][mask], result[1][mask])
    assert (result[0] - noisy)[mask].std() > 15


def test_an_image_keeps_its_place_and_gains_a_step(noisy):
    image = burnish.Image(noisy, scale=(2, 3), translate=(5, 6), units=("mm", "mm"))
    result = burnish.denoise(burnish.denoise(image, noise=np.float32(20), quality="fast"))
    assert (result.scale, result.translate, result.units) == ((2, 3), (5, 6), ("mm", "mm"))
    first, _ = json.loads(json.dumps(result.provenance))["steps"]
    assert first["parameters"]["method"]["name"] == "lowrank"
    assert first["parameters"]["quality"] == "fast"


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros(5), {}, "two dimensions"),
        (np.zeros((5, 5), complex), {}, "complex"),
        (np.full((5, 5), "a"), {}, "not numeric"),
        (None, {}, "not numeric"),
        ("scan.tif", {}, "burnish.read"),
        (np.ma.zeros((5, 5)), {}, "masked array"),
        (np.zeros((5, 5)), {"method": "bm3d"}, "`method` must be one of 'auto', 'lowrank'"),
        (np.zeros((5, 5)), {"quality": "great"}, "`quality` must be one of"),
        (np.zeros((5, 5)), {"strength": -1}, "`strength` must be a number from 0"),
        (np.zeros((5, 5)), {"strength": np.nan}, "`strength`"),
        (np.zeros((5, 5)), {"noise": -1}, "`noise`"),
        (np.zeros((5, 5)), {"noise": np.inf}, "`noise`"),
        (np.zeros((5, 5)), {"noise": "loud"}, "`noise`"),
        (np.zeros((5, 5)), {"workers": 0}, "`workers`"),
        (np.zeros((5, 5)), {"axes": "ZYX"}, "one letter for each"),
        (np.zeros((5, 5)), {"axes": "YW"}, "'W' is no axis"),
        (np.zeros((5, 5, 5)), {"axes": "YXS"}, "RGB"),
        (np.zeros((5, 5)), {"mask": np.ones((4, 4))}, "mask's shape"),
    ],
)
def test_bad_input_names_its_cause(pixels, options, cause):
    with pytest.raises(ValueError, match=cause):
        burnish.denoise(pixels, **options)


def test_a_bad_field_names_itself():
    with pytest.raises(ValueError, match="`patch` must be a whole number from 4 to 16"):
        LowRank(patch=2.5)


def test_importing_loads_nothing_heavy():
    script = "import sys, burnish; print({'numba', 'scipy', 'dask', 'napari'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
