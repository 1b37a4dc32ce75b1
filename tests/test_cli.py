import os
import subprocess
import sys

import imageio.v3 as iio
import numpy as np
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
