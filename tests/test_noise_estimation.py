"""Estimates against the noise that was put in."""

import json
import re

import dask.array as da
import numpy as np
import pytest
from phantoms import speckle
from scipy import ndimage, stats
from skimage import data, transform

import burnish
from burnish import NoiseModel

SCENE = ndimage.gaussian_filter(data.camera().astype(float), 1) + 20
PROBES = np.array([50, 150, 220])


def normal(seed=0, shape=SCENE.shape):
    return np.random.default_rng(seed).normal(size=shape)


def blurred_noise(widths, shape=SCENE.shape):
    noise = ndimage.gaussian_filter(normal(shape=shape), widths, mode="wrap")
    return noise / noise.std()


def counts(rate):
    return np.random.default_rng(0).poisson(rate)


@pytest.mark.parametrize(
    ("noisy", "sigmas"),
    [
        (SCENE + 7 * normal(), [7, 7, 7]),
        (counts(SCENE), np.sqrt(PROBES)),
        (4 * counts((SCENE - 10) / 4) + 10 + 3 * normal(), np.sqrt(4 * PROBES - 31)),
        (SCENE * (1 + 0.2 * normal()) + 5 * normal(1), np.hypot(0.2 * PROBES, 5)),
    ],
)
def test_the_level_at_each_brightness(noisy, sigmas):
    model = burnish.estimate_noise(noisy)
    np.testing.assert_allclose(model.level(PROBES), sigmas, rtol=0.06)
    np.testing.assert_allclose(model.grain, 1, atol=0.05)


@pytest.mark.parametrize(
    ("noisy", "words"),
    [
        (SCENE + 7 * normal(), r"Noise of sigma [67]\.\d+, uncorrelated"),
        (counts(SCENE), r"Noise that changes with brightness, sigma .+ to .+, uncorrelated"),
        (SCENE + 15 * blurred_noise(1), r"Noise of sigma 1.+, grain 3\.. x 3\.. pixels"),
        (100 + np.geomspace(4, 20, 512) * normal(), r"Noise .+, stronger in some places"),
    ],
)
def test_it_is_said_in_plain_words_with_no_guess_at_the_instrument(noisy, words):
    assert re.fullmatch(words, str(burnish.estimate_noise(noisy)))


def test_rician_noise_and_removing_its_floor():
    amplitude = np.pad(np.kron([[20, 60], [120, 250]], np.ones((64, 64))), 48)
    magnitude = np.hypot(
        amplitude + 10 * normal(0, amplitude.shape), 10 * normal(1, amplitude.shape)
    )
    model, rice = burnish.estimate_noise(magnitude), stats.rice([0, 2, 12], scale=10)
    for each in (model, NoiseModel.rician(10)):
        np.testing.assert_allclose(each.level(rice.mean()), rice.std(), rtol=0.08)
    kept, removed = (burnish.denoise(magnitude, remove_floor=flag) for flag in (False, True))
    assert kept[:40].mean() == pytest.approx(rice.mean()[0], abs=0.3)
    assert removed[:40].mean() < 0.4 * rice.mean()[0]
    assert removed[56:104, 56:104].mean() == pytest.approx(20, abs=0.6)


@pytest.mark.parametrize("widths", [(0.7, 0.7), (1, 1), (0.7, 1.3)])
def test_the_grain_of_correlated_noise(widths):
    model = burnish.estimate_noise(SCENE + 15 * blurred_noise(widths))
    assert model.sigma == pytest.approx(15, rel=0.15)
    np.testing.assert_allclose(model.grain, 4 * np.sqrt(np.log(2)) * np.array(widths), rtol=0.15)


def test_log_compressed_speckle():
    model = burnish.estimate_noise(SCENE + speckle(SCENE.shape))
    assert model.sigma == pytest.approx(3 * 5.57, rel=0.15)
    assert model.grain[1] > 1.3 * model.grain[0] > 1.3


def test_reconstructed_ct_noise():
    angles = np.arange(0, 180, 0.5)
    noise = transform.iradon(normal(shape=(256, 360)), angles, filter_name="hann", circle=False)
    scene = 300 * transform.resize(data.shepp_logan_phantom(), noise.shape)
    model = burnish.estimate_noise(scene + 20 * noise / noise.std())
    assert min(model.grain) > 1.5
    assert model.sigma == pytest.approx(20, rel=0.15)


def test_padding_text_and_masked_pixels_stay_out():
    noisy = SCENE + 10 * normal()
    plain = burnish.estimate_noise(noisy[150:, 120:])
    noisy[:150] = 0
    noisy[400:440:4, 100:400] = noisy[400:440, 100:400:7] = 300
    mask = np.ones(noisy.shape, bool)
    mask[:, :120], noisy[:, :120] = False, 100 + normal()[:, :120]
    model = burnish.estimate_noise(noisy, mask=mask)
    assert model.sigma == pytest.approx(10, rel=0.04)
    np.testing.assert_allclose(model.level(PROBES), plain.level(PROBES), rtol=0.04)


def test_a_small_drawn_region_is_enough():
    mask = np.zeros(SCENE.shape, bool)
    mask[20:50, 20:50] = True
    assert burnish.estimate_noise(SCENE + 10 * normal(), mask=mask).sigma == pytest.approx(
        10, rel=0.12
    )


@pytest.mark.parametrize("name", ["camera", "grass", "brick", "gravel"])
def test_texture_is_not_noise(name):
    clean = getattr(data, name)()[200:456, 200:456]
    assert (burnish.denoise(clean) - clean).std() < 255 / 10 ** (36 / 20)


def test_a_still_movie_sees_through_texture():
    frames = data.grass()[:256, :256] + 1.5 * normal(shape=(4, 256, 256))
    alone, together = burnish.estimate_noise(frames[0]), burnish.estimate_noise(frames, axes="TYX")
    assert 1.4 < together.sigma < 0.9 * alone.sigma


def test_frames_that_repeat_their_noise_do_not_hide_it():
    frames = np.stack([SCENE + 10 * normal()] * 3)
    assert burnish.estimate_noise(frames, axes="TYX").sigma == pytest.approx(10, rel=0.1)


def test_noise_that_slices_share_is_not_missed():
    noise = blurred_noise((1.5, 0, 0), (8, 256, 256))
    model = burnish.estimate_noise(SCENE[:256, :256] + 10 * noise, axes="ZYX")
    assert model.sigma == pytest.approx(10, rel=0.06)


def test_each_channel_has_its_own_model():
    channels = SCENE + np.array([2, 20])[:, None, None] * normal(shape=(2, 512, 512))
    models = burnish.estimate_noise(channels, axes="CYX")
    assert [model.sigma for model in models] == pytest.approx([2, 20], rel=0.05)
    result = burnish.denoise(channels, axes="CYX", quality="fast")
    np.testing.assert_array_equal(
        result[1], burnish.denoise(channels[1], noise=models[1], quality="fast")
    )
    np.testing.assert_array_equal(
        result, burnish.denoise(channels, axes="CYX", noise=models, quality="fast")
    )


def test_a_terabyte_is_only_sampled():
    huge = da.random.default_rng(0).normal(50, 4, (2000, 8192, 8192), chunks=(1, 1024, 1024))
    assert burnish.estimate_noise(huge).sigma == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("noisy", [counts(SCENE), SCENE + 15 * blurred_noise(1), np.zeros((9, 9))])
def test_a_model_survives_json(noisy):
    model = burnish.estimate_noise(noisy)
    again = NoiseModel.from_dict(json.loads(json.dumps(model.to_dict())))
    assert again == model
    assert str(again) == str(model)


@pytest.mark.parametrize("record", [{}, [], {"format": 3}, {"format": 1, "law": 3}])
def test_a_bad_record_is_refused(record):
    with pytest.raises(ValueError, match="not a noise model"):
        NoiseModel.from_dict(record)


@pytest.mark.parametrize(
    "fault",
    [
        {"law": {"coefficients": [4], "origin": 0, "least": -1}},
        {"law": {"coefficients": [4], "origin": 0, "least": None}},
        {"law": {"coefficients": [], "origin": 0, "least": 0}},
        {"law": {"coefficients": [-4], "origin": 0, "least": 0}},
        {"law": {"coefficients": [float("nan")], "origin": 0, "least": 0}},
        {"spectrum": [[1, -1]]},
        {"colour": [1, 1]},
        {"variation": [-1, 0]},
        {"magnification": [0, 1]},
        {"points": [[1, 2, 3]]},
        {"share": "half"},
    ],
)
def test_impossible_numbers_are_refused(fault):
    with pytest.raises(ValueError, match="not a noise model"):
        NoiseModel.from_dict(NoiseModel.white(2).to_dict() | fault)


@pytest.mark.parametrize("sigma", [0, 8])
def test_a_crowd_of_small_objects_is_not_noise(sigma):
    rng = np.random.default_rng(0)
    crowd = 150.0 * (ndimage.gaussian_filter(rng.normal(size=(128, 128)), 1.8) > 0)
    scene = ndimage.gaussian_filter(crowd, 0.5)
    assert (burnish.denoise(scene + rng.normal(0, sigma, scene.shape)) - scene).std() < sigma + 4
