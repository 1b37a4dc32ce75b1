import json
import os
import subprocess
import sys

import imageio.v3 as iio
import numpy as np
import pydicom
import pytest
import tifffile
from click.testing import CliRunner

import burnish
from burnish.cli import main
from burnish.methods import LowRank


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def scan(tmp_path, noisy):
    tifffile.imwrite(tmp_path / "scan.tif", noisy)
    return tmp_path / "scan.tif"


def test_flags_reach_the_function(scan, noisy):
    out = scan.with_name("out.tif")
    flags = ["--noise", 18, "--quality", "fast", "--strength", 1.2, "--set", "patch=6"]
    assert command("denoise", scan, out, *flags).exit_code == 0
    expected = burnish.denoise(noisy, noise=18, quality="fast", strength=1.2, method=LowRank(6))
    np.testing.assert_array_equal(tifffile.imread(out), expected)


def test_png_rounds_and_clips(tmp_path, noisy):
    pixels = np.clip(noisy * 2 - 100, 0, 255).astype(np.uint8)
    iio.imwrite(tmp_path / "in.png", pixels)
    assert (
        command("denoise", tmp_path / "in.png", tmp_path / "out.png", "--noise", 30).exit_code == 0
    )
    expected = np.clip(np.rint(burnish.denoise(pixels, noise=30)), 0, 255)
    np.testing.assert_array_equal(iio.imread(tmp_path / "out.png"), expected)


def test_it_overwrites_only_when_told(scan):
    before = scan.read_bytes()
    refused = command("denoise", scan, scan)
    assert refused.exit_code == 1
    assert "exists" in refused.output
    assert scan.read_bytes() == before
    assert command("denoise", scan, scan, "--overwrite").exit_code == 0
    assert scan.read_bytes() != before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--strength", -1], "strength"),
        (["--set", "size=3"], "patch, window"),
        (["--axes", "ZYX"], "axes"),
    ],
)
def test_bad_flags_get_a_sentence(scan, flags, cause):
    result = command("denoise", scan, scan.with_name("out.tif"), *flags)
    assert result.exit_code == 1
    assert cause in result.output
    assert not scan.with_name("out.tif").exists()


def test_it_needs_no_qt_and_announces_compiling_once(scan, tmp_path):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['napari', 'qtpy', 'magicgui']))\n"
        "from burnish.cli import main; main()"
    )
    call = [sys.executable, "-c", script, "denoise", scan, tmp_path / "out.tif", "--overwrite"]
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run(call, env=settings, capture_output=True, text=True, check=True).stderr
        for _ in range(2)
    )
    assert first.count("Compiling") == 1
    assert "Compiling" not in second
    assert "100%" in second


def test_a_small_file_needs_no_slow_import(scan):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['dask', 'zarr', 'h5py', 'pydicom']))\n"
        "from burnish.cli import main; main()"
    )
    out = scan.with_name("out.png")
    subprocess.run(
        [sys.executable, "-c", script, "denoise", scan, out, "--dtype", "uint8"], check=True
    )
    assert iio.imread(out).shape == tifffile.imread(scan).shape


def test_a_folder_goes_on_after_a_bad_file(scan, noisy, ct_series):
    folder = scan.parent
    (folder / "bad.tif").write_bytes(scan.read_bytes()[:999])
    (folder / "notes.txt").write_text("Scanned on Monday.\nSee the log.\n")
    (folder / "Thumbs.db").write_bytes(bytes(99))
    (folder / "day 2").mkdir()
    iio.imwrite(folder / "day 2" / "photo.JPG", noisy.clip(0, 255).astype(np.uint8))
    ct_series()
    for _ in range(2):  # The first run's results are no input to the second.
        result = command("denoise", folder, folder / "out", "--quality", "fast", "--overwrite")
        assert result.exit_code == 1
        assert "1 of 4 failed" in result.output
        assert "bad.tif" in result.output.partition("failed")[2]
    assert sorted(each.name for each in (folder / "out").iterdir()) == ["ct", "day 2", "scan.tif"]
    assert burnish.read(folder / "out/day 2/photo.ome.tif").dtype == np.float32
    assert burnish.read(folder / "out/ct").shape == (5, 48, 64)


def test_inputs_of_one_name_get_a_result_each(scan, noisy, tmp_path):
    np.save(tmp_path / "scan.npy", noisy + 1)
    flags = ["--strength", 0, "--format", "nii"]
    assert command("denoise", scan, tmp_path / "scan.npy", tmp_path / "out", *flags).exit_code == 0
    np.testing.assert_array_equal(burnish.read(tmp_path / "out/scan.nii"), noisy)
    np.testing.assert_array_equal(burnish.read(tmp_path / "out/scan-2.nii"), noisy + 1)
    refused = command("denoise", scan, tmp_path / "scan.npy", tmp_path / "one.tif")
    assert "need a folder" in refused.output


def test_a_dicom_series_gives_a_series(ct_series, tmp_path):
    folder, values = ct_series()
    assert (
        command("denoise", folder, tmp_path / "out", "--strength", 0, "--anonymize").exit_code == 0
    )
    assert pydicom.dcmread(tmp_path / "out/00001.dcm").PatientID == ""
    np.testing.assert_allclose(burnish.read(tmp_path / "out"), values, atol=0.06)
    ct_series((0, 1), SeriesNumber=9)
    assert "1: CT 9" in command("denoise", folder, tmp_path / "a.nii").output
    assert command("denoise", folder, tmp_path / "a.nii", "--series", 1).exit_code == 0
    assert burnish.read(tmp_path / "a.nii").shape == (2, 48, 64)
    assert command("denoise", folder, tmp_path / "both", "--strength", 0).exit_code == 0
    assert len(burnish.read_all(tmp_path / "both")) == 2


def test_info_prints_what_was_read_and_no_patient(scan, ct_series):
    out = scan.with_name("out.zarr")
    command("denoise", scan, out, "--noise", 17, "--scale", "y=2um,x=0.5um", "--resume")
    result = command("info", "missing.tif", out, ct_series()[0])
    assert result.exit_code == 1
    for fact in ("192 x 192", "Y 2 µm, X 0.5 µm", "denoise", "17", "Z 2.5 mm", "missing.tif"):
        assert fact in result.output
    assert "Müller" not in result.output


def test_info_sums_up_a_step_and_gives_it_whole_on_request(scan):
    out = scan.with_name("out.ome.tif")
    command("denoise", scan, out, "--quality", "fast")
    summary = command("info", out).output
    assert "sigma" in summary
    assert len(summary) < 1000
    whole = command("info", out, "--provenance").output.splitlines()[-1]
    assert json.loads(whole) == burnish.read(out).provenance


def test_a_result_never_lands_on_another_input(tmp_path, noisy):
    iio.imwrite(tmp_path / "a.bmp", np.zeros((20, 20), np.uint8))
    burnish.write(noisy, tmp_path / "a.ome.tif")
    assert command("denoise", tmp_path, tmp_path, "--overwrite").exit_code == 0
    np.testing.assert_array_equal(burnish.read(tmp_path / "a.ome.tif"), noisy)
    assert {burnish.read(tmp_path / f"a-{n}.ome.tif").shape for n in (2, 3)} == {
        (20, 20),
        noisy.shape,
    }
