"""Denoising under real kinds of noise, and the measurements that must survive it."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import burnish
from burnish import NoiseModel


def normal(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def gain(truth, worse, better):
    """In decibels."""
    return 10 * np.log10(np.mean((worse - truth) ** 2) / np.mean((better - truth) ** 2))


def test_modelling_the_level_beats_one_sigma(clean):
    noisy = clean * (1 + 0.25 * normal(clean.shape))
    white = burnish.denoise(noisy, noise=(noisy - clean).std())
    assert gain(clean, white, burnish.denoise(noisy)) > 2


def test_modelling_the_spectrum_beats_one_sigma():
    clean = data.camera()[:320, 100:420]
    noise = ndimage.gaussian_filter(normal(clean.shape), 1)
    noisy = clean + 20 * noise / noise.std()
    assert gain(clean, burnish.denoise(noisy, noise=20), burnish.denoise(noisy)) > 1


def test_a_dim_image_beats_the_best_blur():
    rate = ndimage.gaussian_filter(data.cell()[100:484, 100:484].astype(float), 1) / 40
    noisy = np.random.default_rng(0).poisson(rate).astype(float)
    result = burnish.denoise(noisy)
    assert min(gain(rate, ndimage.gaussian_filter(noisy, w), result) for w in (2, 3, 4, 6)) > 0


@pytest.mark.parametrize("kind", ["dim", "counts", "stated", "multiplicative", "log speckle"])
@pytest.mark.parametrize("strength", [1, 2])
def test_local_means_stay(kind, strength):
    random, steps = np.random.default_rng(0), np.kron([[1, 2], [4, 0.5]], np.ones((128, 128)))
    noisy = {
        "dim": random.poisson(0.3 * steps),
        "counts": random.poisson(5 * steps),
        "stated": random.poisson(steps),
        "multiplicative": 50 * steps * random.uniform(0.5, 1.5, steps.shape),
        "log speckle": 50 * steps + 15 * np.log(random.exponential(size=steps.shape)),
    }[kind]
    result = burnish.denoise(
        noisy, noise="poisson" if kind == "stated" else None, strength=strength
    )
    before, after = (a.reshape(2, 128, 2, 128)[:, 10:-10, :, 10:-10] for a in (noisy, result))
    allowed = np.maximum(0.01 * before.mean((1, 3)), 0.1 * before.std((1, 3)))
    assert (np.abs(after.mean((1, 3)) - before.mean((1, 3))) < allowed).all()
    assert (after.std((1, 3)) < before.std((1, 3)) / 4).all()


@pytest.mark.parametrize("width", [1, 1.5, 2.5])
def test_faint_spots_are_found_and_keep_their_brightness(width):
    points = np.zeros((384, 384))
    places = np.mgrid[16:384:32, 16:384:32].reshape(2, -1) + np.random.default_rng(0).integers(
        -4, 5, (2, 144)
    )
    points[tuple(places)] = 1
    spots, away = (
        ndimage.gaussian_filter(points, width),
        ndimage.distance_transform_edt(points == 0),
    )
    noisy = 4 * spots / spots.max() + normal(points.shape)
    result = burnish.denoise(noisy + 100) - 100

    def found(image):
        """The share of spots above the level that lets two false ones through."""
        highest = ndimage.maximum_filter(image, 3)
        false = np.sort(image[(image == highest) & (away > 4 * width + 2)])
        return (highest[tuple(places)] > false[-3]).mean()

    best_blur = max(found(ndimage.gaussian_filter(noisy, w * width)) for w in (0.8, 1, 1.3))
    assert found(result) >= best_blur - 3.5 / 144
    assert result[away <= 3 * width].sum() > 0.9 * noisy[away <= 3 * width].sum()


@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_gains_no_spots(seed):
    noise = normal((512, 512), seed)
    assert np.abs(burnish.denoise(noise)).max() < np.abs(ndimage.gaussian_filter(noise, 1.5)).max()


@pytest.mark.parametrize("thickness", [3, 6, 12])
@pytest.mark.parametrize("restore", [burnish.denoise, burnish.despeckle])
def test_a_wall_keeps_its_thickness(thickness, restore):
    profile = ndimage.gaussian_filter1d((np.abs(np.arange(200) - 90.25) < thickness / 2) * 1.0, 1)
    result = restore(60 + 80 * profile[:, None] + 20 * normal((200, 200)))

    def width_at_half_height(values):
        fine = np.interp(np.arange(0, 200, 0.02), np.arange(200), values)
        return (fine > fine.max() / 2).sum() * 0.02

    assert width_at_half_height(result.mean(1) - 60) == pytest.approx(
        width_at_half_height(profile), abs=0.5
    )


class TestColour:
    clean = data.astronaut()[:192, 128:320]

    def test_it_beats_channel_by_channel(self):
        noisy = self.clean + 25 * normal(self.clean.shape)
        assert gain(self.clean, burnish.denoise(noisy, axes="YXC"), burnish.denoise(noisy)) > 1.5

    def test_grey_saved_as_colour_is_denoised_as_grey(self, clean, noisy):
        result = burnish.denoise(np.dstack([noisy] * 3))
        assert np.ptp(result, 2).max() < 0.01
        assert abs(gain(clean, burnish.denoise(noisy), result[..., 0])) < 0.2


class TestStacks:
    volume = 100 * np.tanh(60 * ndimage.gaussian_filter(normal((20, 96, 96), 5), 2.5))
    noisy = volume + 25 * normal(volume.shape)

    def across(self, pixels, **options):
        result = burnish.denoise(
            burnish.Image(pixels, options.pop("axes")), quality="fast", **options
        )
        return result.provenance["steps"][0]["measured"]["across"]

    def test_slices_lend_their_patches(self):
        together = burnish.denoise(self.noisy, axes="ZYX")
        assert gain(self.volume, burnish.denoise(self.noisy), together) > 1.5

    def test_only_slices_that_look_alike_do(self):
        assert self.across(self.noisy, axes="ZYX") == "Z"
        assert self.across(self.noisy[::9], axes="ZYX") == "none"
        assert self.across(self.noisy[[0, 0, 0]], axes="ZYX") == "none"  # They share their noise.
        assert self.across(self.noisy, axes="ZYX", across="none") == "none"

    @pytest.mark.parametrize("axes", ["TYX", "QYX"])
    def test_other_axes_stay_apart(self, axes):
        stack = burnish.denoise(self.noisy[:3], noise=25, axes=axes)
        np.testing.assert_array_equal(stack[1], burnish.denoise(self.noisy[1], noise=25))

    def test_a_missing_axis_is_named(self):
        with pytest.raises(ValueError, match="axes are QYX"):
            burnish.denoise(self.noisy, across="T")

    def test_frames_keep_a_brief_rise_and_leave_no_ghost(self, clean):
        still = np.tile(clean[:96, :96] / 2 + 80, (7, 1, 1))
        event, noise, box = still.copy(), 12 * normal(still.shape), np.s_[30:54, 30:54]
        event[3][box] *= 1.2
        result, quiet = (burnish.denoise(a + noise, axes="TYX", across="T") for a in (event, still))
        heights = [
            (frame - calm)[box].sum() / (event - still).sum()
            for frame, calm in zip(result, quiet, strict=True)
        ]
        assert heights[3] > 0.9
        assert np.abs(np.delete(heights, 3)).max() < 0.03
        assert gain(event, burnish.denoise(event + noise), result) > 1


class TestImpulses:
    @pytest.mark.parametrize(
        ("values", "share"),
        [((0, 255), 0.05), ((0, 255), 0.3), (range(256), 0.1), ((4000,), 0.001)],
    )
    def test_they_go_and_other_pixels_stay(self, clean, values, share):
        random = np.random.default_rng(0)
        hit = random.random(clean.shape) < share
        struck = np.where(hit, random.choice(values, clean.shape), clean)
        result = burnish.denoise(struck, noise=0, impulses=True)
        assert (result != struck)[~hit].mean() < 0.01
        assert gain(clean, ndimage.median_filter(struck, 3), result) > 2

    def test_they_stay_out_of_the_estimate(self, clean, noisy):
        struck = np.where(np.random.default_rng(1).random(clean.shape) < 0.03, 600, noisy)
        assert gain(clean, burnish.denoise(noisy), burnish.denoise(struck, impulses=True)) > -1

    def test_a_real_spot_is_no_impulse(self):
        spot = ndimage.gaussian_filter(np.pad([[3000.0]], 20), 1.2) + 100 + normal((41, 41))
        np.testing.assert_array_equal(burnish.denoise(spot, noise=0, impulses=True), spot)


@pytest.mark.parametrize(
    "model", [NoiseModel.poisson(2, 5, 3), NoiseModel.speckle(0.04), NoiseModel.rician(9)]
)
def test_a_stated_model_copes_with_any_values(model, clean):
    result = burnish.denoise(np.where(clean > 100, clean - 150, 0), noise=model)
    assert np.isfinite(result).all()
    assert np.abs(result).max() < 150
