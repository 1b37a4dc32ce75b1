"""Results are computed before they are shown, since napari would do it on the GUI thread.

One that is too large for memory goes to a Zarr store that lasts as long as napari runs.
"""

import atexit
import itertools
import math
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from burnish import io
from burnish.core.arrays import is_lazy
from burnish.core.image import Image
from burnish.core.progress import ProgressCallback
from burnish.core.regions import Region, shape_of
from burnish.core.scratch import scratch_root
from burnish.io.pixels import as_lazy, lazily
from burnish.operations.crop import crop

ON_DISK = " It is too large for memory, so it lies in a temporary store. Save it to keep it."
_MOST_GROWTH = 16 * 4  # bytes of result for a pixel of source: float32, upscaled four times


def memory_budget() -> int:
    """The most bytes of one result to keep in memory."""
    return int(psutil.virtual_memory().available) // 4


def result_of(
    function: Callable[..., Image],
    image: Image,
    values: Mapping[str, Any],
    region: Region | None,
    progress: ProgressCallback,
) -> Image:
    """An operation's result over a region of the image, with the whole image's estimates."""
    if region is None or shape_of(region) == image.shape:
        result = function(lazy_if_large(image), progress=progress, **values)
        return computed(result, progress, values.get("workers"))
    stretch = 1.0  # The operation counts all its blocks, and only some are made.
    whole = function(
        replace(image, data=as_lazy(image.data)),
        progress=lambda done, total: progress(min(round(done * stretch), total), total),
        **values,
    )
    zooms = np.divide(whole.shape, image.shape)
    box = [(int(p.start * z), math.ceil(p.stop * z)) for p, z in zip(region, zooms, strict=True)]
    part = crop(whole, box)
    stretch = whole.data.npartitions / part.data.npartitions
    return computed(part, progress, values.get("workers"))


def lazy_if_large(image: Image) -> Image:
    """The image, made lazy if its result might not fit in memory."""
    if is_lazy(image.data) or math.prod(image.shape) * _MOST_GROWTH <= memory_budget():
        return image
    return replace(image, data=lazily(image.data))


def computed(
    result: Image,
    progress: ProgressCallback,
    workers: int | None = None,
    *,
    counts_itself: bool = True,
) -> Image:
    """A result whose pixels are ready. An operation reports its own progress as they are made."""
    if not is_lazy(result.data):
        return result
    if result.data.nbytes <= memory_budget():
        pixels = np.empty(result.shape, result.dtype)
        blocks, finished = result.data.npartitions, itertools.count(1)

        def counted(block: Any) -> Any:
            progress(next(finished), blocks)
            return block

        data = (
            result.data
            if counts_itself
            else result.data.map_blocks(counted, meta=result.data._meta)
        )
        data.store(pixels, lock=False, scheduler="threads", num_workers=workers)
        return replace(result, data=pixels)
    folder = _scratch_folder()

    def after_the_filter(done: int, total: int) -> None:
        if done == total or not counts_itself:
            progress(done, total)

    try:
        store = folder / "result.ome.zarr"
        io.write(replace(result, scan=None), store, progress=after_the_filter, workers=workers)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    stored = io.read(store)
    return replace(result, data=stored.data, levels=stored.levels)


def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="result-", dir=scratch_root())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
