"""Opening a large store, and denoising from file to file. It makes its own data.

It needs a screen (or xvfb-run), about 3 x SIZE of memory for the in-memory runs, and 5 x SIZE of
disk.
"""

import argparse
import math
import shutil
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
from common import command_cost, print_table, printed_by, seconds, with_white_noise
from skimage import data

import burnish

SIDE = 2048
TILE = with_white_noise(np.tile(data.camera(), (4, 4)), 25, 0)

VIEWER = """
import sys, time, napari
viewer = napari.Viewer()
start = time.perf_counter()
viewer.open(sys.argv[1], plugin="napari-burnish")
viewer.screenshot(flash=False)
print(time.perf_counter() - start)
"""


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
    yield f"{gigabytes:g} GB OME-Zarr", printed_by(VIEWER, store)
    shutil.rmtree(store)


def denoising(folder, gigabytes, quality, ending):
    """The whole command, start-up included, against the bare call on an array."""
    for title, one_plane in (("stack", False), ("one plane", True)):
        image, source = noisy(gigabytes, one_plane), folder / f"in{ending}"
        burnish.write(image, source, overwrite=True)
        flags = ("--quality", quality, "--overwrite")
        streamed, megabytes = command_cost("denoise", source, folder / f"out{ending}", *flags)
        pixels = np.asarray(image)
        held = seconds(lambda pixels=pixels: burnish.denoise(pixels, quality=quality), repeats=0)
        del pixels
        size = " x ".join(map(str, image.shape))
        yield f"{title}, {size}", megabytes, streamed, held, f"{held / streamed:.0%}"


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
