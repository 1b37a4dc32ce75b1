"""The defaults on noise that changes with place, and on images that must be left alone."""

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import data, transform

import burnish
from burnish.cli import main

SCENE = ndimage.gaussian_filter(data.camera()[40:360, 100:420].astype(float), 0.7) + 20
Y, X = np.indices(SCENE.shape) / len(SCENE) - 0.5
COIL = 20 + 40 * np.exp(-(X**2 + Y**2) / 0.06)
MIDDLE = np.s_[120:200, 120:200]


def normal(seed=0, shape=SCENE.shape):
    return np.random.default_rng(seed).normal(size=shape)


def gain(truth, worse, better):
    """In decibels."""
    return 10 * np.log10(np.mean((worse - truth) ** 2) / np.mean((better - truth) ** 2))


def best_blur(noisy, truth):
    blurs = (ndimage.gaussian_filter(noisy, sigma) for sigma in (0.5, 0.7, 1, 1.4, 2, 3))
    return min(blurs, key=lambda blurred: np.mean((blurred - truth) ** 2))


def noisy_scene(seed):
    """Under a random mixture of dependence on brightness, unevenness and grain."""
    random = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(normal(seed + 100), random.uniform(0, 1, 2))
    level = (SCENE / 100) ** random.uniform(0, 0.5) * (COIL / 30) ** random.uniform(0, 1)
    return SCENE + random.uniform(8, 25) * level * noise / noise.std()


def streaks():
    """Back-projected noise, from rays that count fewer photons along a wide body."""
    angles = np.arange(0, 180, 0.5)
    paths = transform.radon(1.0 * (np.hypot(X / 0.48, Y / 0.25) < 1), angles + 30)
    rays = normal(shape=paths.shape) * np.exp(2.5 * paths / paths.max())
    noise = transform.iradon(rays, angles, len(SCENE), "cosine", circle=False)
    return 18 * noise / noise.std()


class TestUnevenNoise:
    def test_the_noisy_middle_is_cleaned_too(self):
        noisy = SCENE + COIL * normal()
        assert gain(SCENE[MIDDLE], noisy[MIDDLE], burnish.denoise(noisy)[MIDDLE]) > 10

    @pytest.mark.parametrize("axes", ["YXS", "ZYX"])
    def test_so_it_is_in_colour_and_in_a_volume(self, axes):
        noisy = SCENE + COIL * normal(shape=(3, *SCENE.shape))
        arranged = np.moveaxis(noisy, 0, -1) if axes == "YXS" else noisy
        result = burnish.denoise(arranged, axes=axes, across="Z" if axes == "ZYX" else "auto")
        plane = result[..., 1] if axes == "YXS" else result[1]
        assert gain(SCENE[MIDDLE], noisy[1][MIDDLE], plane[MIDDLE]) > 11.5

    def test_streaks_go(self):
        noisy = SCENE + streaks()
        assert gain(SCENE, best_blur(noisy, SCENE), burnish.denoise(noisy)) > 2

    @pytest.mark.parametrize("method", ["gsm", "nlm", "geodesic", "wiener", "neighshrink", "pca"])
    def test_other_methods_follow_the_level_too(self, method):
        noisy = SCENE + COIL * normal()
        found, even = (burnish.denoise(noisy, method=method, noise=n) for n in (None, 30))
        assert gain(SCENE, even, found) > 1

    def test_the_map_shows_the_level(self):
        sigmas = burnish.noise_map(SCENE + COIL * normal())
        assert np.quantile(np.abs(sigmas / COIL - 1), 0.9) < 0.15

    def test_the_command_saves_the_map(self, tmp_path):
        np.save(source := tmp_path / "a.npy", noisy := SCENE + COIL * normal())
        CliRunner().invoke(main, ["noise", str(source), "--map", str(tmp_path / "map.tif")])
        assert_array_equal(burnish.read(tmp_path / "map.tif"), burnish.noise_map(noisy))

    def test_a_stated_sigma_holds_everywhere(self):
        assert_allclose(burnish.noise_map(SCENE + COIL * normal(), noise=7), 7, rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
class TestNoCliffs:
    """Each change moves the result by a small share of what denoising removed."""

    def change(self, noisy, one, other):
        return (one - other).std() / (noisy - one).std()

    def test_a_crop(self, seed):
        noisy, (top, left) = noisy_scene(seed), np.random.default_rng(seed).integers(0, 160, 2)
        box, inner = np.s_[top : top + 160, left : left + 160], np.s_[8:-8, 8:-8]
        whole, alone = burnish.denoise(noisy)[box], burnish.denoise(noisy[box])
        assert self.change(noisy[box][inner], whole[inner], alone[inner]) < 0.17

    def test_a_transpose(self, seed):
        noisy = noisy_scene(seed)
        assert self.change(noisy, burnish.denoise(noisy), burnish.denoise(noisy.T).T) < 0.12

    def test_a_gain_and_an_offset(self, seed):
        noisy, factor = noisy_scene(seed), 10.0 ** (4 * seed - 6)
        moved = burnish.denoise((noisy + 3000) * factor) / factor - 3000
        assert self.change(noisy, burnish.denoise(noisy), moved) < 0.02

    def test_a_slightly_stronger_noise(self, seed):
        noise = noisy_scene(seed) - SCENE
        factors = 1.15 ** np.arange(-6, 4)
        sigmas = [burnish.estimate_noise(SCENE + f * noise).sigma / f for f in factors]
        assert np.abs(np.diff(np.log(sigmas))).max() < 0.05
        one, other = (burnish.denoise(SCENE + f * noise) for f in (1, 1.05))
        assert self.change(SCENE + noise, one, other) < 0.08


def test_chunks_and_threads_change_nothing_and_the_model_replays():
    noisy = noisy_scene(0)
    result = burnish.denoise(noisy, workers=1)
    assert_array_equal(burnish.denoise(noisy, workers=3), result)
    assert_array_equal(burnish.denoise(da.from_array(noisy, (70, 200))).compute(), result)
    saved = burnish.NoiseModel.from_dict(burnish.estimate_noise(noisy).to_dict())
    assert_array_equal(burnish.denoise(noisy, noise=saved), result)


@pytest.mark.parametrize("side", [256, 96])
def test_crowded_spots_keep_their_height(side):
    random = np.random.default_rng(0)
    centres = random.random((side, side)) < 0.012
    spots = ndimage.gaussian_filter(centres * random.uniform(1, 4, centres.shape), 1.6)
    photons = random.poisson(20_000 * spots + 100)
    heights = [(each - 100)[centres].mean() for each in (burnish.denoise(photons), photons)]
    assert heights[0] > 0.98 * heights[1]


@pytest.mark.parametrize("factor", [2, 3, 1.5])
def test_enlarged_pixels_are_denoised_as_they_were_acquired(factor):
    noisy = (SCENE + 20 * normal())[:100, :100]
    picks = ((np.arange(100 * factor - 1) + 1) / factor).astype(int)
    enlarged = np.ix_(picks, picks)
    assert (
        gain(SCENE[enlarged], burnish.denoise(noisy)[enlarged], burnish.denoise(noisy[enlarged]))
        > -0.3
    )


class TestPadding:
    body = np.hypot(X, Y) + 0.05 * np.sin(9 * np.arctan2(Y, X)) < 0.4
    body[140:150, 140:153] = False

    @pytest.mark.parametrize("value", [0, -2000, 4095])
    @pytest.mark.parametrize(
        ("operation", "options"),
        [
            (burnish.denoise, {}),
            (burnish.denoise, {"noise": 15}),
            (burnish.denoise, {"method": "gaussian"}),
            (burnish.denoise, {"method": "gsm", "quality": "fast"}),
            (burnish.despeckle, {"mask": np.ones((1, 1))}),
        ],
    )
    def test_it_stays_and_does_not_spread(self, value, operation, options):
        noisy = SCENE + 60 + 15 * normal()
        result = operation(np.where(self.body, noisy, value), **options)
        assert (result[~self.body] == value).all()
        rim = self.body & ~ndimage.binary_erosion(self.body, iterations=3)
        assert gain(SCENE[rim] + 60, noisy[rim], result[rim]) > 3

    def test_it_stays_when_upscaled(self):
        padded = np.pad(SCENE[:60, :60] + 15 * normal(shape=(60, 60)), 20)
        large = burnish.upscale(padded, quality="fast")
        large[40:-40, 40:-40] = 0
        assert not large.any()

    def test_a_thin_border_stays(self):
        result = burnish.denoise(np.pad(SCENE + 60 + 15 * normal(), 2))
        result[2:-2, 2:-2] = 0
        assert not result.any()

    def test_it_has_no_noise_on_the_map(self):
        sigmas = burnish.noise_map(np.where(self.body, SCENE + 60 + 15 * normal(), 0))
        assert not sigmas[~self.body].any()
        assert np.median(sigmas[self.body]) == pytest.approx(15, rel=0.06)

    @pytest.mark.parametrize("rate", [0.005, 0.05, 0.3])
    def test_the_dark_between_photons_is_none(self, rate):
        counts = np.random.default_rng(0).poisson(rate, (256, 256))
        result = burnish.denoise(counts, noise="poisson")
        assert (result == 0).mean() < 0.01
        assert result.mean() == pytest.approx(counts.mean(), rel=0.1)


@pytest.mark.parametrize(("sigma", "is_said"), [(0, True), (10, False)])
def test_the_command_says_where_it_found_little_noise(tmp_path, sigma, is_said):
    np.save(
        source := tmp_path / "a.npy",
        ndimage.gaussian_filter(data.gravel() * 1.0, 1)[:320, :320] + sigma * normal(),
    )
    for command in (["noise", str(source)], ["denoise", str(source), str(tmp_path / "b.npy")]):
        said = CliRunner().invoke(main, command).output
        assert ("Little noise" in said and "--noise" in said) == is_said
