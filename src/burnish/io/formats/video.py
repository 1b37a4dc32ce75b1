"""MP4, MOV and AVI loops.

A frame depends on those before it, and filters and sliders ask for frames in any order. So a video
is decoded once, into a scratch file that lasts as long as its pixels are in use.
"""

import math
import re
import shutil
import subprocess
import tempfile
import weakref
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from burnish.core.image import Image
from burnish.core.scratch import scratch_root
from burnish.io.calibration import calibrated, time_step
from burnish.io.declaration import Format
from burnish.io.raw import RawPixels
from burnish.io.series import NoImageError, Series, ToArray, require_bytes

# A playlist under a video's name must not make FFmpeg open other files or addresses.
_INPUT = ("-nostdin", "-format_whitelist", "mov,avi", "-protocol_whitelist", "file", "-xerror")
_EVERY_FRAME = ("-map", "0:V:0", "-fps_mode", "passthrough")
_DAMAGED = "it is cut short or damaged, or in a codec that FFmpeg lacks. Copy or export it again."


def _series(path: Path) -> list[Series]:
    """The first video track."""
    return [Series(path.stem, partial(_load, path))]


def _load(path: Path, to_array: ToArray) -> Image:
    with path.open("rb") as file:
        if file.read(4) == b"RIFF":  # FFmpeg takes what is left of an AVI for all of it.
            require_bytes(path, int.from_bytes(file.read(4), "little"))
    # Copying the packets to a list decodes nothing, so this is quick at any length.
    packets = _ffmpeg(path, "-c", "copy", "-f", "framecrc", "-")
    grey = re.search(r"Stream #0.*: Video: .*, gray(\d*)", packets.stderr)
    layout, dtype = ("gray16le", "<u2") if grey and grey[1] else ("gray" if grey else "rgb24", "u1")
    samples = () if grey else (3,)
    times, plane = _frames(packets.stdout)
    needed = len(times) * math.prod(plane + samples) * np.dtype(dtype).itemsize
    if needed > (free := shutil.disk_usage(scratch_root()).free):
        raise ValueError(
            f"its frames take {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free in "
            f"{scratch_root()}. Make room, or cut out the part that you need."
        )
    folder = tempfile.mkdtemp(prefix="video-", dir=scratch_root())
    try:
        scratch = Path(folder, "frames")
        raw = ("-pix_fmt", layout, "-f", "rawvideo", str(scratch))
        listing = (*_EVERY_FRAME, "-enc_time_base", "demux", "-f", "framecrc", "-")
        times, plane = _frames(_ffmpeg(path, *raw, *listing).stdout)
        pixels = RawPixels(scratch, 0, (len(times), *plane, *samples), dtype)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(pixels, shutil.rmtree, folder, ignore_errors=True)
    image = Image(to_array(pixels), "TYX" if grey else "TYXS")
    return calibrated(image, path, {"T": (time_step(path, dict(enumerate(times))), "s")})


def _ffmpeg(path: Path, *output: str) -> subprocess.CompletedProcess[str]:
    """FFmpeg's own messages quote a file's title and author, so they are not passed on."""
    import imageio_ffmpeg

    call = [imageio_ffmpeg.get_ffmpeg_exe(), *_INPUT, "-i", f"file:{path}", *_EVERY_FRAME, *output]
    run = subprocess.run(call, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode and "Audio:" in run.stderr and "Video:" not in run.stderr:
        raise NoImageError("it has only sound.", path)
    if run.returncode or "partial file" in run.stderr:
        raise ValueError(_DAMAGED)
    return run


def _frames(listing: str) -> tuple[list[float], tuple[int, ...]]:
    """Each frame's time in seconds, and their height and width, from FFmpeg's `framecrc`."""
    facts = dict(re.findall(r"^#(\w+) 0: (\S+)", listing, re.MULTILINE))
    ticks = re.findall(r"^0, +-?\d+, +(-?\d+),", listing, re.MULTILINE)
    if not ticks:
        raise ValueError(_DAMAGED)
    tick, sides = Fraction(facts["tb"]), facts["dimensions"].split("x")
    return [float(int(each) * tick) for each in ticks], tuple(map(int, reversed(sides)))


FORMAT = Format(
    title="MP4",
    other_titles=("AVI",),
    endings=(".mp4", ".mov", ".avi"),
    series=_series,
    extra="video",
    library="imageio_ffmpeg",
)
