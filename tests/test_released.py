"""What 8c52b7f stored, in format 1, opens whole and runs in every later version."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from scans import HALF, counted, error, sinogram, told

import burnish
from burnish.operations.shared.noise import parse_noise
from burnish.ultrasound.splice import Reference

RELEASED = Path(__file__).parent / "released"
SOURCE = burnish.read(RELEASED / "source.ome.tif")
DENOISED = np.load(RELEASED / "denoised_values.npy")


@pytest.mark.parametrize(
    ("name", "values", "steps"),
    [
        ("denoised.ome.tif", DENOISED, ["denoise"]),
        ("denoised.ome.zarr", DENOISED, ["denoise"]),
        ("denoised.nii.gz", DENOISED[0], ["denoise"]),
        ("labels.ome.tif", tifffile.imread(RELEASED / "labels.ome.tif"), ["denoise", "segment"]),
    ],
)
def test_images_open_with_their_values_scale_and_steps(name, values, steps):
    image = burnish.read(RELEASED / name)
    assert_array_equal(image, values, strict=True)
    assert (image.axes, image.scale[-2:]) == ("CYX"[-values.ndim :], (0.5, 0.5))
    assert image.units[-2:] == ("um", "um")
    assert image.is_labels == ("segment" in steps)
    assert [step["operation"] for step in burnish.Recipe.of(image).steps] == steps


def test_a_recipe_with_fixed_noise_removes_the_same_noise_again():
    result = burnish.Recipe.load(RELEASED / "fixed_noise_recipe.json").run(SOURCE)
    models = parse_noise(str(RELEASED / "two_channel_noise.json"))
    assert_array_equal(result, burnish.denoise(SOURCE, noise=models[0], strength=1.2))
    # The filter's rounds have changed, so the pixels agree only far within the noise.
    then, now = (
        np.asarray(SOURCE) - np.asarray(each)
        for each in (DENOISED, burnish.denoise(SOURCE, noise=models))
    )
    assert ((now - then).std((1, 2)) < 0.12 * then.std((1, 2))).all()


def test_the_other_recipes_run():
    plane = np.asarray(SOURCE)[0]
    labels = burnish.Recipe.load(RELEASED / "segment_recipe.json").run(plane)
    assert ((labels > 0) == (tifffile.imread(RELEASED / "labels.ome.tif") > 0)).mean() > 0.98
    large = burnish.Recipe.load(RELEASED / "upscale_recipe.json").run(plane)
    assert (large.reshape(64, 2, 64, 2).mean((1, 3)) - DENOISED[0]).std() < 2


def test_a_ct_recipe_keeps_its_method_and_centre():
    counts = counted(sinogram(64, HALF[::10], 33.2), 20_000)  # Today's default would be lowrank.
    result, measured, _ = told(burnish.Recipe.load(RELEASED / "ct_recipe.json").run, counts)
    assert (measured["method"], measured["center"]) == ("fbp", pytest.approx(33.2, abs=0.1))
    assert error(result, 64) < 0.1


@pytest.mark.parametrize("name", ["two_channel_noise.json", "correlated_noise.json"])
def test_noise_models_hold_everywhere_as_they_did(name):
    models = parse_noise(str(RELEASED / name))
    assert not any(any(model.variation) for model in models)
    corner = np.s_[0, :8]
    assert (
        np.asarray(burnish.denoise(SOURCE, noise=models))[corner].std()
        < np.asarray(SOURCE)[corner].std() / 1.5
    )


def test_a_learnt_threshold_loads():
    assert Reference.load(RELEASED / "threshold.json") == Reference(80.6921164598316, 1)
