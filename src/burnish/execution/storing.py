"""Computing a lazy array into one that keeps its pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Array
from burnish.core.progress import ProgressCallback
from burnish.execution.executor import run_blocks
from burnish.execution.grid import Block, Grid


def store(
    array: Array, target: Array, progress: ProgressCallback | None, workers: int | None
) -> Array:
    """Fill `target`, an array in this process, from a dask array. Return the target."""

    def receive(block: Block, pixels: NDArray[Any]) -> None:
        target[block.core] = pixels

    run_blocks(_pixels, Grid.of_chunks(array.chunks), [array], receive, progress, workers)
    return target


def compressed_zeros(shape: Sequence[int], chunks: Sequence[int], dtype: DTypeLike) -> Array:
    """An array in memory that takes little room for masks and labels."""
    import zarr  # It takes 0.2 s to import.

    return zarr.create_array({}, shape=tuple(shape), chunks=tuple(chunks), dtype=np.dtype(dtype))


def _pixels(block: Block, pixels: NDArray[Any]) -> NDArray[Any]:
    return pixels
