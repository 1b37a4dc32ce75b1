"""Every operation records a step that gives the same pixels again, on the right channel."""

import csv
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

import burnish
from burnish import Image, Recipe, ct
from burnish.cli import main
from burnish.core.acquisition import Channel
from burnish.operations.shared.catalogue import all_operations

RANDOM = np.random.default_rng(0)
ANGLES = np.arange(0, 180, 3.0)


def spots(height):
    blobs = data.binary_blobs(96, 0.12, volume_fraction=0.15, rng=height)
    return RANDOM.normal(100 + height * blobs, height / 10).astype("f4")


CELLS = Image(np.stack([spots(40), spots(200)]), "CYX", channels=(Channel("DAPI"), Channel("GFP")))
STACK = Image(RANDOM.normal(data.camera()[:64, 200:264], 10, (4, 64, 64)).astype("f4"), "ZYX")
SPECKLE = Image(100 + 15 * np.log(RANDOM.exponential(size=(96, 96))))
SLICE = Image(0.05 * data.shepp_logan_phantom()[::8, ::8])
INTEGRALS = Image(ct.project(SLICE.data, ANGLES), "AX")
COUNTS = Image(RANDOM.poisson(2000 * np.exp(-INTEGRALS.data)).astype("f4"), "AX")
BEADS = Image(
    RANDOM.poisson(9 + np.tile(500 * np.outer(*[np.hanning(32) ** 20] * 2), (2, 2))),
    scale=(0.1, 0.1),
    units=("micrometer",) * 2,
)
OPTICS = burnish.Optics("widefield", aperture=0.8, wavelength=520, immersion_index=1)

CALLS = [
    ("add_noise", CELLS, {"noise": "speckle", "seed": 3}),
    ("crop", STACK, {"box": [(1, 3), (5, 50)]}),
    ("ct.normalize", COUNTS, {"denoise": True, "angles": ANGLES, "darks": np.ones((1, 50))}),
    ("ct.process", COUNTS, {"method": burnish.methods.FBP("hann")}),
    ("ct.project", SLICE, {"angles": ANGLES}),
    ("ct.reconstruct", INTEGRALS, {"angles": {"start": 0, "stop": 180}}),
    ("deconvolve", CELLS, {"psf": np.outer([1, 2, 1], [1, 2, 1]), "quality": "fast"}),
    ("deconvolve", BEADS, {"psf": OPTICS, "method": "richardson-lucy"}),
    ("denoise", CELLS, {"quality": "fast", "mask": CELLS.data[0] < 130}),
    ("denoise", STACK, {"quality": "fast"}),
    ("denoise", STACK, {"quality": "fast", "axes": "TYX", "across": "T"}),
    ("denoise", CELLS, {"noise": [4, burnish.NoiseModel.poisson(2)], "method": "wiener"}),
    ("despeckle", SPECKLE, {"quality": "fast"}),
    ("despeckle", SPECKLE, {"method": burnish.methods.SpliceLoop(threshold=0, rounds=2)}),
    ("downsample", CELLS, {"factor": 3, "blur": 1}),
    ("edges", CELLS, {}),
    ("eigenimages", STACK, {"count": 2}),
    ("even_slices", STACK, {}),
    ("inpaint", SPECKLE, {"damaged": np.eye(96), "quality": "fast"}),
    ("noise_map", CELLS, {}),
    ("outline", STACK, {"points": {2: [(1, 9, 9)]}, "outside_strokes": STACK.data > 225}),
    ("psf_from_beads", BEADS, {}),
    ("regions", CELLS, {}),
    ("regions", SPECKLE, {"by": "clusters"}),
    ("segment", CELLS, {"threshold_factor": 1.2}),
    ("segment", CELLS.channel("GFP"), {"denoise": True}),
    ("select_channel", CELLS, {"which": ["gfp", 0]}),
    ("separate", CELLS, {"part": "background"}),
    ("upscale", CELLS, {"quality": "fast"}),
    ("upscale", STACK, {"factor": {"Z": 1.5}, "quality": "fast", "profile": "gaussian"}),
    ("wavelet_bands", SPECKLE, {}),
]


def command(*words):
    outcome = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


def replayed(recipe, image, **others):
    """What the recipe gives, after checking that its Python gives the same."""
    exec(recipe.python(), names := {})
    result = recipe.run(image, **others)
    assert_array_equal(names["process"](image, **others), result)
    return result


def test_no_operation_is_left_out():
    assert {name for name, _, _ in CALLS} == {each.name for each in all_operations()}


@pytest.mark.filterwarnings("ignore:No angles were given")
@pytest.mark.parametrize(("name", "source", "settings"), CALLS, ids=[call[0] for call in CALLS])
def test_it_replays_with_each_estimate_found_and_fixed(tmp_path, name, source, settings):
    result = eval(f"burnish.{name}")(source, **settings)
    assert not re.search(r"None|True|False|[{}_]", burnish.describe(result).partition("\n")[0])
    estimates = list(Recipe.of(result).estimates)
    for fixed in [[], *([each] for each in estimates), estimates][: 2 * len(estimates) + 1]:
        Recipe.of(result, fixed=fixed).save(tmp_path / "r.json", overwrite=True)
        recipe = Recipe.load(tmp_path / "r.json")
        again = replayed(recipe, source, **{need: settings[need] for need in recipe.needs})
        assert_allclose(again, result, rtol=1e-6, atol=1e-6, err_msg=str(fixed))
        assert all(value not in (None, "") for value in recipe.values_in(again.provenance).values())


@pytest.mark.parametrize(
    ("operation", "estimates"),
    [
        (burnish.regions, ["thresholds"]),
        (burnish.segment, ["polarity", "size", "threshold", "min_size"]),
    ],
)
def test_fixed_values_hold_for_each_channel_of_another_image(operation, estimates):
    recipe = Recipe.of(operation(CELLS), fixed=estimates)
    brighter = recipe.run(Image(CELLS.data * 3, "CYX"))
    assert recipe.values_in(brighter.provenance) == recipe.values_in(recipe.run(CELLS).provenance)
    assert not np.array_equal(brighter, operation(Image(CELLS.data * 3, "CYX")))


def test_a_threshold_factor_follows_each_image():
    labels = burnish.Segmentation(CELLS.channel(0)).labels(threshold_factor=1.5)
    recipe = Recipe.of(labels)
    assert "threshold_factor=1.5" in recipe.summary()
    assert_array_equal(recipe.run(Image(CELLS.data * 8, "CYX")), labels)


def test_a_recipe_keeps_to_its_channel(tmp_path):
    labels = burnish.segment(CELLS.channel("dapi"))
    swapped = Image(CELLS.data[::-1], "CYX", channels=CELLS.channels[::-1])
    for image in (CELLS, swapped, CELLS.channel(0)):
        assert_array_equal(replayed(Recipe.of(labels), image), labels)
    with pytest.raises(ValueError, match=r"no single channel 'dapi'. Choose from: 0 GFP\."):
        Recipe.of(labels).run(CELLS.channel(1))
    burnish.write(CELLS, tmp_path / "in.ome.tif")
    command("segment", tmp_path / "in.ome.tif", tmp_path / "0.tif", "--channel", "DAPI")
    assert_array_equal(burnish.read(tmp_path / "0.tif"), labels)
    command(
        "run", tmp_path / "0.tif", tmp_path / "in.ome.tif", "-o", tmp_path / "a", "--channel", 1
    )
    assert_array_equal(burnish.read(tmp_path / "a/in.ome.tif"), burnish.segment(CELLS.data[1]))


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (1, 1)])
def test_steps_made_on_different_channels_stay_on_them(order):
    first, second = map(burnish.add_noise(CELLS, 1, seed=0).channel, order)
    merged = burnish.merge_channels([burnish.denoise(first, method="median"), second])
    again = replayed(Recipe.of(merged), CELLS)
    assert_array_equal(again, merged)
    assert_array_equal(again.data[1], second)
    assert "none" in Recipe.of(merged).values_in(again.provenance).values()


def test_channels_put_back_unchanged_have_no_steps():
    assert burnish.merge_channels([CELLS.channel("DAPI"), CELLS.channel("GFP")]).provenance == {}


def test_the_values_of_each_channel_are_tabulated(tmp_path):
    labels = burnish.segment(CELLS)
    burnish.write(CELLS, tmp_path / "in.tif")
    Recipe.of(labels).save(tmp_path / "r.json")
    command("run", tmp_path / "r.json", tmp_path / "in.tif", "-o", tmp_path / "out")
    (row,) = csv.DictReader((tmp_path / "out/values.csv").read_text().splitlines())
    dim, bright = (float(row[f"1.threshold (found) {channel}"]) for channel in range(2))
    assert 0 < dim < 40
    assert bright == pytest.approx(5 * dim, rel=0.2)


def test_format_1_steps_are_migrated(tmp_path):
    def old(operation, parameters, measured, **more):
        return {"operation": operation, "parameters": parameters, "measured": measured, **more}

    found = [{"polarity": "bright", "size": 9, "threshold": level} for level in (15, 90)]
    steps = [
        old("denoise", {"noise": 4, "masked": True}, {"across": "none"}, channel=0),
        old("segment", {"threshold": None, "size": 9}, {"channels": found, "objects": 7}),
        old("regions", {"classes": 2, "masked": False}, {"thresholds": [[1.5], [2.5]]}),
    ]
    (tmp_path / "r.json").write_text(json.dumps({"format": 1, "steps": steps}))
    recipe = Recipe.load(tmp_path / "r.json")
    assert (recipe.needs, list(recipe.estimates)) == (["mask"], ["2.threshold", "3.thresholds"])
    assert recipe.steps[1]["measured"]["threshold"] == [15, 90]
    first = Recipe(recipe.steps[:1]).run(CELLS, mask=np.ones((96, 96)))
    assert_array_equal(first, [burnish.denoise(CELLS.data[0], noise=4), CELLS.data[1]])


def test_an_operation_takes_one_file(tmp_path):
    """The example of the architecture page gets a function, a command, a step and a widget."""
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text()
    (tmp_path / "invert.py").write_text(page.split("operations/invert.py\n")[1].split("```")[0])
    np.save(tmp_path / "in.npy", np.eye(4))
    script = f"""
import burnish, burnish.operations
burnish.operations.__path__.append({str(tmp_path)!r})
from burnish.cli import main
from burnish.gui import plain_widgets
main(["invert", "in.npy", "out.tif", "--white", "5"], standalone_mode=False)
again = burnish.Recipe.load("out.tif").run(burnish.read("in.npy"))
assert again.data.sum() == burnish.invert(again, white=10).data.sum() - 8 == 76
assert plain_widgets.invert.operation_name == "invert"
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


PUBLIC = [getattr(module, name) for module in (burnish, ct) for name in module.__all__]


@pytest.mark.parametrize("function", [*filter(inspect.isfunction, PUBLIC)])
def test_a_public_function_is_documented(function):
    text, signature = function.__doc__, inspect.signature(function)
    assert all(name in text.split("Parameters\n")[1] for name in signature.parameters)
    assert "Returns\n" in text or signature.return_annotation is None
    assert ">>> " in text
