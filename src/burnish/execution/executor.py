"""The one way to run a function on every block of a grid: in threads, or through dask.

The function is given the `Block`, and then each input's pixels over the block's region.
"""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, is_lazy, read_region
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.regions import Region, overlap, relative, shape_of
from burnish.execution.grid import Block, Grid
from burnish.execution.threads import in_threads

Inputs = Sequence[Array | None]
"""Arrays of the grid's shape. One that is None gives None for every block."""


def run_blocks[Answer](
    function: Callable[..., Answer],
    grid: Grid,
    inputs: Inputs,
    receive: Callable[[Block, Answer], object],
    progress: ProgressCallback | None = None,
    workers: int | None = None,
    skip: Collection[int] = (),
) -> None:
    """Run every block but those to `skip`, and hand each answer to `receive`.

    `receive` runs in this process, for one block at a time and in any order. No answer is kept.
    Lazy inputs go to dask's present scheduler, which may be a cluster.
    """
    blocks = [block for block in grid if block.number not in skip]
    report, lock, finished = Progress.of(progress), threading.Lock(), len(skip)

    def deliver(block: Block, answer: Answer) -> None:
        nonlocal finished
        with lock:
            receive(block, answer)
            finished += 1
            report(finished / len(grid))

    if any(array is not None and is_lazy(array) for array in inputs):
        from burnish.execution.graphs import compute_blocks  # dask takes 0.3 s to import.

        compute_blocks(function, grid, blocks, inputs, deliver, workers)
    else:
        in_threads(lambda b: deliver(b, function(b, *_read(inputs, b))), blocks, report, workers)


def collect_blocks[Answer](
    function: Callable[..., Answer],
    grid: Grid,
    inputs: Inputs,
    progress: ProgressCallback | None = None,
    workers: int | None = None,
) -> list[Answer]:
    """Every block's answer, in the grid's order. This is how an image is reduced to sums."""
    answers: dict[int, Answer] = {}
    run_blocks(
        function, grid, inputs, lambda b, a: answers.update({b.number: a}), progress, workers
    )
    return [answers[number] for number in range(len(grid))]


@dataclass(frozen=True)
class Filter:
    """An array that is made block by block from others. Nothing is computed until it is asked."""

    function: Callable[..., NDArray[Any]]
    """Takes the block, its `Progress` and its pixels, and gives the result for its core."""
    grid: Grid
    inputs: Inputs
    dtype: np.dtype[Any]
    leading: tuple[int, ...] = ()
    """The shape along which several results are stacked, before the grid's axes."""

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the whole result."""
        return self.leading + shape_of(self.grid.zoomed(self.grid.extent))

    def result(self, progress: ProgressCallback | None, workers: int | None = None) -> Array:
        """Computed now if the first input is a NumPy array, and otherwise a dask array.

        That reports to `progress` as it is computed, and its scheduler sets the threads.
        """
        if not is_lazy(self.inputs[0]):
            return self.compute(self.grid.extent, progress, workers)
        from burnish.execution.graphs import dask_array_of

        counted = _Counted(self.function, self.dtype, Progress.of(progress), len(self.grid))
        return dask_array_of(replace(self, function=counted))

    def compute(
        self, region: Region, progress: ProgressCallback | None, workers: int | None = None
    ) -> NDArray[Any]:
        """The result for a box of the input, from just the blocks under it, in this process."""
        grid = self.grid.under(region)
        counted = _Counted(self.function, self.dtype, Progress.of(progress), len(grid))
        result: Array = np.empty(self.leading + shape_of(grid.zoomed(region)), self.dtype)

        def fill(block: Block) -> None:
            pixels: Array = counted(block, *_read(self.inputs, block))
            shared = grid.zoomed(overlap(block.core, region))
            wanted, given = (relative(shared, grid.zoomed(each)) for each in (region, block.core))
            result[(..., *wanted)] = pixels[(..., *given)]

        in_threads(fill, list(grid), counted.progress, workers)
        return np.asarray(result)


@dataclass(frozen=True)
class _Counted:
    """A filter's function, which adds its block's share to the progress of all of them."""

    function: Callable[..., NDArray[Any]]
    dtype: np.dtype[Any]
    progress: Progress
    blocks: int

    def __call__(self, block: Block, *pixels: NDArray[Any] | None) -> NDArray[Any]:
        progress = self.progress.alongside(self.blocks)
        progress(0)
        result = self.function(block, progress, *pixels)
        progress(1)
        return result.astype(self.dtype, copy=False)


def _read(inputs: Inputs, block: Block) -> list[NDArray[Any] | None]:
    return [None if array is None else read_region(array, block.region) for array in inputs]
