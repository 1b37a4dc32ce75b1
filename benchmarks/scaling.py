"""How denoising scales with threads and size, and what starting up costs. It needs no data."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from common import print_table, seconds, timed, with_white_noise
from skimage import data

import burnish


def python(*arguments, **environment):
    """Run a fresh interpreter."""
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def rows(folder):
    """One for each figure."""
    small, large = (with_white_noise(np.tile(data.camera(), (n, n)), 25, 0) for n in (1, 8))
    denoise = partial(burnish.denoise, noise=25)
    one, two = (seconds(partial(denoise, small, workers=n), 9) for n in (1, 2))
    yield "Speed on two threads over one", one / two
    yield (
        "Time a pixel, 4096 x 4096 over 512 x 512",
        seconds(partial(denoise, large, workers=2)) / 64 / two,
    )
    tracemalloc.start()
    denoise(large, workers=2)
    yield (
        "MB beyond input and output, 4096 x 4096",
        round((tracemalloc.get_traced_memory()[1] - large.nbytes) / 1e6),
    )
    tracemalloc.stop()
    yield (
        "Seconds to start Python and `import burnish`",
        seconds(partial(python, "-c", "import burnish")),
    )
    tifffile.imwrite(folder / "in.tif", small)
    arguments = ("-m", "burnish", "denoise", folder / "in.tif", folder / "out.tif", "--overwrite")
    command = partial(python, *arguments, NUMBA_CACHE_DIR=str(folder / "cache"))
    yield "Seconds for the first command, which compiles", seconds(command, repeats=0)
    yield "Seconds for the command on 512 x 512 after that", seconds(command)
    planes = with_white_noise(np.tile(data.camera()[200:328, 200:328], (1000, 1, 1)), 25, 0)
    (folder / "many").mkdir()
    for number, plane in enumerate(planes):
        tifffile.imwrite(folder / "many" / f"cell-{number}.tif", plane)
    batch = partial(python, "-m", "burnish", "denoise", folder / "many", folder / "results")
    yield "Seconds for 1,000 files of 128 x 128", seconds(batch, repeats=0)
    yield "and for those arrays, one by one", timed(lambda: list(map(burnish.denoise, planes)))[1]
    yield (
        "and as one stack, whose noise is measured once",
        timed(partial(burnish.denoise, planes))[1],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["", "measured"], rows(Path(scratch)))
