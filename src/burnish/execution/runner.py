"""Fit a method once for each channel, then apply it to every block."""

from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, digest_of, float_type, is_lazy
from burnish.core.contract import Applies, Fits, Sample
from burnish.core.image import Image
from burnish.core.progress import ProgressCallback
from burnish.core.regions import Region
from burnish.execution.blocks import BlockWork
from burnish.execution.grid import Grid
from burnish.execution.on_demand import OnDemand, Watched
from burnish.execution.progress import Tally
from burnish.execution.sampling import read_sample
from burnish.execution.threads import in_threads

State = TypeVar("State")


def fit(method: Fits[State], image: Image, mask: Array | None = None) -> list[State]:
    """The method's state for each channel. `mask` has the image's shape."""
    channels = 1 if "C" in method.footprint.axes else image.sizes.get("C", 1)
    read = partial(read_sample, image, mask, method.footprint)

    def measure() -> list[State]:
        return [method.fit(Sample(partial(read, each), each)) for each in range(channels)]

    if isinstance(image.data, Watched):
        # An array can be edited in place, and an estimate follows from its sample alone.
        is_editable = not hasattr(image.data.array, "dask")
        seen = [
            digest_of(tile.pixels) for each in range(channels * is_editable) for tile in read(each)
        ]
        name = getattr(image.data.array, "name", None)
        return image.data.remembered((method, image.axes, name, seen), mask, measure)
    return measure()


def run(
    method: Applies[State],
    states: list[State],
    image: Image,
    mask: Array | None = None,
    progress: ProgressCallback | None = None,
    workers: int | None = None,
) -> Array:
    """The method's result: computed now for NumPy data, and otherwise a lazy dask array.

    A lazy result reports to `progress` as it is computed, and its scheduler sets the threads.
    """
    footprint = method.footprint
    grid = Grid(image.shape, image.axes, footprint)
    dtype = float_type(image.data) if footprint.dtype is None else np.dtype(footprint.dtype)
    work = BlockWork(method, states, grid, dtype, Tally(len(grid), progress))
    if isinstance(image.data, Watched):
        return OnDemand(work, image.data, mask)
    if is_lazy(image.data):
        from burnish.execution.lazy import lazy_result  # dask is slow to import.

        return lazy_result(work, image.data, mask)
    return _run_now(work, image.data, mask, workers)


def _run_now(work: BlockWork, data: NDArray[Any], mask: Array | None, workers: int | None) -> Array:
    grid, outputs = work.grid, work.grid.footprint.outputs
    shape = [size * factor for size, factor in zip(grid.shape, grid.factors, strict=True)]
    result: Array = np.empty([outputs] * (outputs > 1) + shape, work.dtype)

    def fill(core: Region) -> None:
        result[(..., *grid.scaled(core))] = work.read_and_apply(core, data, mask)

    in_threads(fill, list(grid), work.tally, workers)
    return result
