"""Computing a lazy result now: into memory, or if it is too large, into a temporary Zarr store."""

import atexit
import math
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from burnish import io
from burnish.core.arrays import is_lazy
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.scratch import scratch_root
from burnish.execution.storing import store
from burnish.io.pixels import lazily

_MAX_BYTES_PER_PIXEL = 16 * 4  # bytes of result for a pixel of source: float32, upscaled four times


def memory_budget() -> int:
    """The most bytes of one result to keep in memory."""
    return int(psutil.virtual_memory().available) // 4


def lazy_if_large(image: Image) -> Image:
    """The image, made lazy if its result might not fit in memory."""
    if is_lazy(image.data) or math.prod(image.shape) * _MAX_BYTES_PER_PIXEL <= memory_budget():
        return image
    return replace(image, data=lazily(image.data))


def computed(result: Image, progress: Progress, workers: int | None = None) -> Image:
    """A result whose pixels are ready. A temporary store lasts as long as the process."""
    if not is_lazy(result.data):
        return result
    if result.data.nbytes <= memory_budget():
        pixels = np.empty(result.shape, result.dtype)
        return replace(result, data=store(result.data, pixels, progress, workers))
    folder = tempfile.mkdtemp(prefix="result-", dir=scratch_root())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, "result.ome.zarr")
    try:
        io.write(replace(result, scan=None), path, progress=progress, workers=workers)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    stored = io.read(path)
    return replace(result, data=stored.data, levels=stored.levels)
