"""Opening a large store, and denoising from file to file. It makes its own data.

It needs a screen (or xvfb-run), about 3 x SIZE of memory for the in-memory runs, and 5 x SIZE of
disk.
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
from common import print_table, seconds, with_white_noise
from skimage import data

import burnish

SIDE = 2048
TILE = with_white_noise(np.tile(data.camera(), (4, 4)), 25, 0)

# Memory is read inside the child, since a child's `ru_maxrss` starts from its parent's.
COMMAND = """
import sys
from burnish.cli import main
main(sys.argv[1:], standalone_mode=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
VIEWER = """
import sys, time, napari
viewer = napari.Viewer()
start = time.perf_counter()
viewer.open(sys.argv[1], plugin="napari-burnish")
viewer.screenshot(flash=False)
print(time.perf_counter() - start)
"""


def python(*arguments):
    """The number that a fresh interpreter prints."""
    command = [sys.executable, "-c", *map(str, arguments)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def noisy(gigabytes, one_plane):
    """A lazy float32 image of about that size."""
    count = math.ceil(gigabytes * 1e9 / TILE.nbytes)
    across = math.ceil(math.sqrt(count))
    repeats = (math.ceil(count / across), across) if one_plane else (count, 1, 1)
    return da.tile(da.from_array(TILE, chunks=SIDE // 2), repeats)


def opening(folder, gigabytes):
    """The seconds from File > Open to a drawn slice, in a window that is already open."""
    store = folder / "large.ome.zarr"
    burnish.write(noisy(gigabytes, one_plane=False), store)
    yield f"{gigabytes:g} GB OME-Zarr", python(VIEWER, store)
    shutil.rmtree(store)


def denoising(folder, gigabytes, quality, ending):
    """The whole command, start-up included, against the bare call on an array."""
    for title, one_plane in (("stack", False), ("one plane", True)):
        image, source = noisy(gigabytes, one_plane), folder / f"in{ending}"
        burnish.write(image, source, overwrite=True)
        start = time.perf_counter()
        flags = ("--quality", quality, "--overwrite")
        kilobytes = python(COMMAND, "denoise", source, folder / f"out{ending}", *flags)
        streamed, pixels = time.perf_counter() - start, np.asarray(image)
        held = seconds(lambda pixels=pixels: burnish.denoise(pixels, quality=quality), repeats=0)
        del pixels
        size = " x ".join(map(str, image.shape))
        yield f"{title}, {size}", round(kilobytes / 1e3), streamed, held, f"{held / streamed:.0%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=float, nargs="?", default=4, help="GB to denoise")
    parser.add_argument("--quality", default="balanced")
    parser.add_argument("--format", default=".ome.zarr", help="the files' ending")
    parser.add_argument("--folder", type=Path, default=Path(), help="for scratch files")
    options = parser.parse_args()
    burnish.denoise(TILE[:256, :256], quality=options.quality)  # This compiles.
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        print_table(["Open and show", "seconds"], opening(Path(scratch), 2.5 * options.size))
        print_table(
            ["File to file", "peak MB", "seconds", "seconds in memory", "speed"],
            denoising(Path(scratch), options.size, options.quality, options.format),
        )
