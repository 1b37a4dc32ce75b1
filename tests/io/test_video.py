"""A video gives each of its frames once, with the time between them."""

import gc
import shutil
import subprocess

import imageio_ffmpeg
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from burnish import BurnishWarning, read
from burnish.cli import main

LOSSLESS = ("-c:v", "libx264rgb", "-qp", "0")


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("BURNISH_SCRATCH", str(folder := tmp_path_factory.mktemp("scratch")))
    return folder


def encode(path, frames, *options, rate="30000/1001", layout="rgb24"):
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    source = ["-f", "rawvideo", "-pix_fmt", layout, "-s", size, "-r", rate, "-i", "-"]
    call = [imageio_ffmpeg.get_ffmpeg_exe(), *source, *options, path]
    subprocess.run(call, input=frames.tobytes(), capture_output=True, check=True)
    return path


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", LOSSLESS), ("a.AVI", ("-c:v", "png")), ("a.mov", LOSSLESS)]
)
def test_frames_and_their_time(tmp_path, pixels, name, options):
    frames = pixels(12, 16, 24, 3, dtype="uint8")
    loop = read(encode(tmp_path / name, frames, *options))
    assert_array_equal(loop, frames, strict=True)
    assert (loop.axes, loop.units[0]) == ("TYXS", "second")
    assert_allclose(loop.scale, (1001 / 30000, 1, 1, 1), rtol=1e-4)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_frames_that_are_stored_out_of_order_come_in_order(tmp_path, name):
    frames = np.broadcast_to(np.arange(20, 220, 10, np.uint8)[:, None, None, None], (20, 16, 16, 3))
    loop = read(encode(tmp_path / name, frames, "-c:v", "libx264", "-bf", "3", rate="50"))
    assert_allclose(np.asarray(loop), frames, atol=4)
    assert loop.scale[0] == pytest.approx(0.02)


def test_grey_keeps_its_16_bits(tmp_path, pixels):
    frames = pixels(3, 16, 24) * 257 + 1
    loop = read(encode(tmp_path / "a.avi", frames, "-c:v", "ffv1", layout="gray16le"))
    assert_array_equal(loop, frames, strict=True)


def test_a_pause_adds_no_frames_and_leaves_no_false_step(tmp_path, pixels):
    frames = pixels(12, 16, 24, 3, dtype="uint8")
    pause = ("-vf", "setpts=PTS+20*gt(N\\,5)", "-fps_mode", "passthrough")
    with pytest.warns(BurnishWarning, match="unevenly spaced in time"):
        loop = read(encode(tmp_path / "a.mp4", frames, *pause, *LOSSLESS))
    assert_array_equal(loop, frames)
    assert loop.units[0] is None


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", ()), ("b.mp4", ("-movflags", "faststart")), ("a.avi", ())]
)
def test_a_video_cut_short_is_refused_without_its_title(tmp_path, pixels, scratch, name, options):
    title = ("-metadata", "title=Smith")
    path = encode(tmp_path / name, pixels(12, 48, 48, 3, dtype="uint8"), *title, *options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(ValueError, match=f"{name}.*cut short") as caught:
        read(path)
    assert "Smith" not in str(caught.value)
    assert not any(scratch.iterdir())


def test_decoded_frames_need_room_and_leave_nothing(tmp_path, pixels, scratch, monkeypatch):
    path = encode(tmp_path / "a.mp4", pixels(3, 16, 16, 3, dtype="uint8"))
    loop = read(path)
    assert any(scratch.iterdir())
    del loop
    gc.collect()
    assert not any(scratch.iterdir())
    nearly_full = shutil.disk_usage(scratch)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(ValueError, match="Make room"):
        read(path)


def test_a_batch_saves_a_loop_with_its_frame_time(tmp_path, pixels):
    encode(tmp_path / "a.mp4", pixels(3, 16, 24, 3, dtype="uint8"), rate="25")
    result = CliRunner().invoke(main, ["downsample", str(tmp_path), str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    loop = read(tmp_path / "out/a.ome.tif")
    assert (loop.shape, loop.scale[0]) == ((3, 8, 12, 3), pytest.approx(0.04))
