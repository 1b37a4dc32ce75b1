"""Fit a method once for each channel, then apply it to every block."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Array, Progress, float_type, is_lazy
from burnish.contract import Applies, Fits, Sample
from burnish.errors import Cancelled
from burnish.image import Image
from burnish.tiling.blocks import BlockWork
from burnish.tiling.grid import Grid, Region
from burnish.tiling.progress import Tally
from burnish.tiling.sampling import read_sample

State = TypeVar("State")


def fit(method: Fits[State], image: Image, mask: Array | None = None) -> list[State]:
    """The method's state for each channel. `mask` has the image's shape."""
    channels = 1 if "C" in method.footprint.axes else image.sizes.get("C", 1)
    read = partial(read_sample, image, mask, method.footprint)
    return [method.fit(Sample(partial(read, channel), channel)) for channel in range(channels)]


def run(
    method: Applies[State],
    states: list[State],
    image: Image,
    mask: Array | None = None,
    progress: Progress | None = None,
    workers: int | None = None,
) -> Array:
    """The method's result: computed now for NumPy data, and otherwise a lazy dask array.

    A lazy result reports to `progress` as it is computed, and its scheduler sets the threads.
    """
    footprint = method.footprint
    grid = Grid(image.shape, image.axes, footprint)
    dtype = float_type(image.data) if footprint.dtype is None else np.dtype(footprint.dtype)
    work = BlockWork(method, states, grid, dtype, Tally(len(grid), progress))
    if is_lazy(image.data):
        from burnish.tiling.lazy import lazy_result  # dask is slow to import.

        return lazy_result(work, image.data, mask)
    return _run_now(work, image.data, mask, workers or available_cores())


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_now(work: BlockWork, data: NDArray[Any], mask: Array | None, workers: int) -> Array:
    grid, outputs = work.grid, work.grid.footprint.outputs
    shape = [size * factor for size, factor in zip(grid.shape, grid.factors, strict=True)]
    result: Array = np.empty([outputs] * (outputs > 1) + shape, work.dtype)
    blocks, failures = iter(grid), []

    def fill(core: Region) -> None:
        region = grid.with_halo(core)
        marked = None if mask is None else np.asarray(mask[region])
        result[(..., *grid.scaled(core))] = work(core, data[region], marked)

    def drain() -> None:
        try:
            for core in blocks:
                fill(core)
        except BaseException as failure:  # Ctrl+C too: the other threads must stop.
            failures.append(failure)
            work.tally.stop()

    with ThreadPoolExecutor(workers, "burnish") as pool:
        for _ in range(min(workers, len(grid)) - 1):
            pool.submit(drain)
        drain()
    if failures:
        raise next((each for each in failures if not isinstance(each, Cancelled)), failures[0])
    return result
