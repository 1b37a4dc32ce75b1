"""A dask array whose chunks are the grid's blocks, whatever the input's chunks are."""

import bisect
import itertools
import uuid
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef
from numpy.typing import NDArray

from burnish.core.arrays import Array, unbroadcast, unwrapped
from burnish.core.regions import Region, overlap, relative, shape_of, slices_of
from burnish.execution.blocks import BlockWork
from burnish.execution.grid import Grid
from burnish.execution.identity import identity_of

# The names of graph layers that read a file, and of those that do next to nothing with it.
_READS = ("pixels-", "original-pixels-", "from-zarr-", "original-from-zarr-")
_VIEWS = ("getitem-", "transpose-", "reshape-", "astype-", "mul-", "add-", "ne-", "broadcast_to-")


def lazy_result(work: BlockWork, data: Array, mask: Array | None) -> Array:
    """One task for each block, which depends on just the chunks under it and its halo."""
    # napari caches dask results by name, and the input may have changed under an equal token.
    name, grid = f"burnish-{uuid.uuid4().hex}", work.grid
    inputs = [_Input(array, f"{name}-{i}", grid) for i, array in enumerate((data, mask))]
    graph: dict[Hashable, Any] = {f"{name}-work": DataNode(f"{name}-work", work)}
    for source in inputs:
        graph |= source.graph
    stacked = (grid.footprint.outputs,) if grid.footprint.outputs > 1 else ()
    for index, core in zip(np.ndindex(*map(len, grid.chunks)), grid, strict=True):
        key = (name, *(0 for _ in stacked), *index)
        reads = [source.read(grid.with_halo(core)) for source in inputs]
        graph[key] = Task(key, BlockWork.__call__, TaskRef(f"{name}-work"), core, *reads)
    chunks = [tuple(n * f for n in c) for c, f in zip(grid.chunks, grid.factors, strict=True)]
    sources = [array for array in (data, mask) if isinstance(array, da.Array)]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=sources)  # type: ignore[arg-type]
    shape = [stacked] * len(stacked) + chunks
    return da.Array(layers, name, shape, meta=np.empty((0,) * len(shape), work.dtype))


def lazy_summaries(summarise: Callable[..., Any], grid: Grid, arrays: Sequence[Array]) -> Delayed:
    """The list of `summarise(core, *pixels)` for each block."""
    name = f"summary-{uuid.uuid4().hex}"
    inputs = [_Input(array, f"{name}-{i}", grid) for i, array in enumerate(arrays)]
    graph = {key: node for source in inputs for key, node in source.graph.items()}
    for number, core in enumerate(grid):
        reads = [source.read(grid.with_halo(core)) for source in inputs]
        graph[name, number] = Task((name, number), summarise, core, *reads)
    graph[name] = Task(name, list, List(*(TaskRef((name, n)) for n in range(len(grid)))))
    sources = [array for array in arrays if isinstance(array, da.Array)]
    layers = HighLevelGraph.from_collections(name, graph, dependencies=sources)  # type: ignore[arg-type]
    return Delayed(name, layers)


class _Input:
    """Writes the task that reads a region of an array."""

    def __init__(self, array: Array | None, name: str, grid: Grid) -> None:
        self._array, self._name = array, name
        self._shared = isinstance(array, da.Array) and not _is_better_reread(array, grid)
        self.graph: dict[Hashable, Any] = {}
        if array is not None and self._shared:
            self._chunks = [slices_of(lengths) for lengths in array.chunks]
            self._ends = [[part.stop for part in parts] for parts in self._chunks]
        elif array is not None:
            self.graph[name] = DataNode(name, _Compact(unwrapped(array)))

    def read(self, region: Region) -> Task | None:
        if self._array is None:
            return None
        if not self._shared:
            return Task(None, _Compact.read, TaskRef(self._name), region)
        under = [
            range(bisect.bisect_right(ends, part.start), bisect.bisect_left(ends, part.stop) + 1)
            for ends, part in zip(self._ends, region, strict=True)
        ]
        indices = list(itertools.product(*under))
        places = tuple(
            tuple(parts[i] for parts, i in zip(self._chunks, index, strict=True))
            for index in indices
        )
        chunks = List(*(TaskRef((self._array.name, *index)) for index in indices))
        return Task(None, _assemble, region, places, chunks)


def _is_better_reread(array: da.Array, grid: Grid) -> bool:
    """Whether each tile should read its own pixels from the file.

    A chunk that tiles share stays in memory until the last of them is done. Where chunks cut the
    rows as well as the stack or the plane, that is a front that grows with the image.
    """
    names = list(map(str, array.dask.layers))
    from_file = all(name.startswith(_READS + _VIEWS) for name in names)
    cut = array.numblocks[grid.axes.index("X")] > 1 and "X" not in grid.footprint.whole
    return from_file and cut


class _Compact:
    """An array that is sliced directly. A broadcast one travels to workers at its own size."""

    def __init__(self, array: Array) -> None:
        self._shape, self._array = array.shape, array
        if isinstance(array, np.ndarray):
            self._array = unbroadcast(array)

    def __dask_tokenize__(self) -> object:
        return self._shape, identity_of(self._array)

    def read(self, region: Region) -> NDArray[Any]:
        if isinstance(self._array, np.ndarray):
            return np.broadcast_to(self._array, self._shape)[region]
        part = self._array[region]
        return np.asarray(part.compute(scheduler="sync") if isinstance(part, da.Array) else part)


def _assemble(region: Region, places: tuple[Region, ...], chunks: list[Array]) -> NDArray[Any]:
    pixels = np.empty(shape_of(region), chunks[0].dtype)
    for place, chunk in zip(places, chunks, strict=True):
        shared = overlap(place, region)
        pixels[relative(shared, region)] = chunk[relative(shared, place)]
    return pixels
