import csv
import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import burnish
from burnish.cli import main
from burnish.methods import LowRank


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def function_in(source):
    exec(source, names := {})
    return names["process"]


@pytest.fixture(scope="module")
def result(noisy):
    return burnish.denoise(burnish.Image(noisy), method=LowRank(patch=6), quality="fast")


@pytest.mark.parametrize("fixed", [[], ["noise"], ["2.noise", "across"]])
def test_the_file_and_the_python_give_the_same_pixels(tmp_path, clean, fixed):
    source, mask = burnish.Image(np.stack([clean[:64]] * 3)), clean[:64] > 40
    made = burnish.add_noise(source, "speckle", seed=3, axes="ZYX")
    made = burnish.denoise(made, method=LowRank(patch=6), quality="fast", strength=1.2, mask=mask)
    made = burnish.crop(made, [(1, 2), (5, 50)])
    burnish.Recipe.of(made, fixed=fixed).save(tmp_path / "r.json")
    recipe, reports = burnish.Recipe.load(tmp_path / "r.json"), []
    again = recipe.run(source, mask=mask, progress=lambda *report: reports.append(report))
    np.testing.assert_array_equal(again, made)
    np.testing.assert_array_equal(function_in(recipe.python())(source, mask), made)
    assert reports == sorted(reports)
    with pytest.raises(ValueError, match="mask"):
        recipe.run(source)


@pytest.mark.parametrize(("fixed", "sigmas"), [([], [20, 40]), (["noise"], [20, 20])])
def test_a_batch_tabulates_fixed_and_found_values(tmp_path, noisy, result, fixed, sigmas):
    burnish.Recipe.of(result, fixed=fixed).save(tmp_path / "r.json")
    (folder := tmp_path / "in").mkdir()
    tifffile.imwrite(folder / "=a.tif", noisy)
    tifffile.imwrite(folder / "b.tif", 2 * noisy)
    (folder / "c.tif").write_bytes(b"II*\0 cut short")
    outcome = command("run", tmp_path / "r.json", folder, "--out", tmp_path / "out")
    assert outcome.exit_code == 1
    assert "1 of 3 failed" in outcome.output
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/=a.tif"), result)
    rows = list(csv.DictReader((tmp_path / "out/values.csv").read_text().splitlines()))
    assert [row["result"] for row in rows] == ["'=a.tif", "b.tif"]
    column = f"1.noise ({'fixed' if fixed else 'found'}) sigma"
    assert [float(row[column]) for row in rows] == pytest.approx(sigmas, rel=0.1)


def test_a_saved_image_is_a_recipe(tmp_path, noisy, result):
    burnish.write(result, tmp_path / "made.tif")
    np.testing.assert_array_equal(burnish.Recipe.load(tmp_path / "made.tif").run(noisy), result)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"operation": "write"}, "no step"),
        ({"parameters": {"x=print()": 1}}, "no parameter"),
        ({"parameters": {"method": {"name": "magic"}}}, "no method"),
        ({"estimates": {"noise": "maybe"}}, "fixed or found"),
        ({"parameters": 3}, "not laid out"),
    ],
)
def test_a_bad_step_is_named(tmp_path, result, change, words):
    step = result.provenance["steps"][0] | change
    (tmp_path / "r.json").write_text(json.dumps({"format": 1, "steps": [step]}))
    with pytest.raises(ValueError, match=words):
        burnish.Recipe.load(tmp_path / "r.json")


def test_text_stays_text_in_the_python(noisy):
    step = {"operation": "denoise", "parameters": {"quality": "')\nraise SystemExit('"}}
    with pytest.raises(ValueError, match="quality"):
        function_in(burnish.Recipe((step,)).python())(noisy)


def test_a_crop_stays_in_place():
    affine = np.array([[0, -2, 0, 5], [3, 0, 0, 6], [0, 0, 4, 7], [0, 0, 0, 1]])
    whole = burnish.Image(np.arange(120.0).reshape(4, 5, 6), "ZYX", affine=affine)
    part = burnish.crop(whole, [(1, 3), (2, 5), (3, 6)])
    np.testing.assert_array_equal(part, whole.data[1:3, 2:, 3:])
    np.testing.assert_allclose(part.world_affine()[:, 3], affine @ (3, 2, 1, 1))
    with pytest.raises(ValueError, match="does not lie"):
        burnish.crop(whole, [(0, 5)])


def test_the_commands_that_measure(tmp_path, clean, noisy):
    paths = [tmp_path / name for name in ("clean.tif", "noisy.tif", "out.tif")]
    tifffile.imwrite(paths[0], clean)
    tifffile.imwrite(paths[1], noisy)
    said = command("noise", paths[1], "--save", tmp_path / "n.json").output
    assert said.strip() == str(burnish.estimate_noise(noisy))
    command("denoise", *paths[1:], "--noise", tmp_path / "n.json")
    np.testing.assert_array_equal(tifffile.imread(paths[2]), burnish.denoise(noisy))
    assert "very reference" in command("compare", *paths[1:]).output
    assert "very reference" not in command("compare", *paths, "--csv", tmp_path / "t.csv").output
    before, after = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (before["image"], before["data_range"]) == ("noisy.tif", after["data_range"])
    assert float(after["psnr"]) > float(before["psnr"]) + 6
