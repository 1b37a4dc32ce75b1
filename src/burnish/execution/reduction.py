"""A summary of each block of several arrays, in bounded memory."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from burnish.core.arrays import Array, is_lazy
from burnish.core.progress import ProgressCallback
from burnish.core.regions import Region
from burnish.execution.grid import Grid
from burnish.execution.progress import Tally
from burnish.execution.threads import in_threads

Summary = TypeVar("Summary")


def summaries(
    summarise: Callable[..., Summary],
    grid: Grid,
    arrays: Sequence[Array | None],
    progress: ProgressCallback | None = None,
    workers: int | None = None,
) -> list[Summary]:
    """`summarise(core, *pixels)` in the grid's order. The pixels include the halo."""
    tally = Tally(len(grid), progress)
    counted = partial(_counted, summarise, tally)
    if any(array is not None and is_lazy(array) for array in arrays):
        from burnish.execution.lazy import lazy_summaries  # dask is slow to import.

        return list(lazy_summaries(counted, grid, arrays).compute(num_workers=workers))
    cores, found = list(grid), {}

    def fill(number: int) -> None:
        region = grid.with_halo(cores[number])
        found[number] = counted(cores[number], *(a if a is None else a[region] for a in arrays))

    in_threads(fill, range(len(cores)), tally, workers)
    return [found[number] for number in range(len(cores))]


def _counted(
    summarise: Callable[..., Summary], tally: Tally, core: Region, *pixels: Any
) -> Summary:
    tick = tally.new_block()
    tick(0)
    summary = summarise(core, *pixels)
    tick(1)
    return summary
