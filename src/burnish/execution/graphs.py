"""The executor's blocks as dask tasks. Each depends on just the chunks under it and its halo."""

import bisect
import itertools
import math
import uuid
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask import threaded
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.optimization import cull
from dask.task_spec import DataNode, List, Task, TaskRef
from numpy.typing import NDArray

from burnish.core.arrays import Array, file_under, is_file_view, read_region, unbroadcast
from burnish.core.regions import Region, overlap, relative, shape_of, slices_of, zoomed
from burnish.execution.grid import Block, Grid
from burnish.execution.identity import identity_of
from burnish.execution.threads import available_cores

if TYPE_CHECKING:
    from burnish.execution.executor import Filter, Inputs

_MOST_SHARED_BYTES = 2**27  # of chunks that may wait in memory for the blocks that share them


class _FilterLayer(MaterializedLayer):
    """Our own tasks in a graph. They are too costly to run twice."""


def dask_array_of(work: Filter) -> Array:
    """A dask array whose chunks are the grid's blocks, whatever the inputs' chunks are."""
    grid, tasks = work.grid, _Tasks(work.function, work.grid, work.inputs)
    for index, block in zip(np.ndindex(*map(len, grid.cuts)), grid, strict=True):
        tasks.add((tasks.name, *(0 for _ in work.leading), *index), block)
    zooms = grid.zoom or [1] * len(grid.cuts)
    chunks = [(length,) for length in work.leading] + [
        shape_of(zoomed(tuple(parts), [zoom] * len(parts)))
        for parts, zoom in zip(grid.cuts, zooms, strict=True)
    ]
    layers = HighLevelGraph.from_collections(tasks.name, _FilterLayer(tasks.graph), tasks.sources)
    return da.Array(layers, tasks.name, chunks, meta=np.empty((0,) * len(chunks), work.dtype))


def compute_blocks(
    function: Callable[..., Any],
    grid: Grid,
    blocks: Sequence[Block],
    inputs: Inputs,
    deliver: Callable[[Block, Any], None],
    workers: int | None,
) -> None:
    """Deliver each block's answer as it comes, which dask's own `store` and `compute` cannot."""
    tasks = _Tasks(function, grid, inputs)
    by_key = {(tasks.name, block.number): block for block in blocks}
    for key, block in by_key.items():
        tasks.add(key, block)
    graph = tasks.graph
    for source in tasks.sources:
        graph |= dict(source.__dask_optimize__(source.dask, source.__dask_keys__()))
    graph = cull(graph, list(by_key))[0]

    def finished(key: Any, answer: Any, *_: object) -> None:
        if key in by_key:
            deliver(by_key[key], answer)

    get = get_scheduler(cls=da.Array)
    if hasattr(client := getattr(get, "__self__", None), "cancel"):
        _compute_on_cluster(client, graph, list(by_key), finished)
        return
    # The scheduler keeps what it is asked for to the end, so it is asked for a receipt instead.
    receipts = {(f"{tasks.name}-receipt", key[1]): key for key in by_key}
    graph |= {receipt: Task(receipt, id, TaskRef(key)) for receipt, key in receipts.items()}
    # Leaving the pool waits for its threads, so none writes after a failure is cleaned up.
    threads = workers or dask.config.get("num_workers", None) or available_cores()
    with ThreadPoolExecutor(threads) as pool:
        options = {"pool": pool} if get is threaded.get else {}
        get(graph, list(receipts), callbacks=[(None, None, None, finished, None)], **options)


def _compute_on_cluster(
    client: Any, graph: Any, keys: list[Any], finished: Callable[[Any, Any], None]
) -> None:
    from distributed import as_completed  # It is optional.

    waiting = {future.key: future for future in client.get(graph, keys, sync=False)}
    try:
        for future in as_completed(list(waiting.values()), loop=client.loop):
            finished(future.key, future.result())
            waiting.pop(future.key).release()
    finally:
        client.cancel(list(waiting.values()))


class _Tasks:
    """A graph in which tasks call one function on blocks of the inputs."""

    def __init__(self, function: Callable[..., Any], grid: Grid, inputs: Inputs) -> None:
        # napari caches dask results by name, and the input may have changed under an equal token.
        self.name = f"burnish-{uuid.uuid4().hex}"
        self.graph: dict[Hashable, Any] = {}
        self.sources: list[Array] = []
        self._function = self._constant(function)
        self._readers = [self._reader(array, grid) for array in inputs]

    def add(self, key: Any, block: Block) -> None:
        reads = (read(block.region) for read in self._readers)
        self.graph[key] = Task(key, _call, self._function, block, *reads)

    def _constant(self, value: object) -> TaskRef:
        key = f"{self.name}-{len(self.graph)}"
        self.graph[key] = DataNode(key, value)
        return TaskRef(key)

    def _reader(self, array: Array | None, grid: Grid) -> Callable[[Region], Task | None]:
        """What makes the task that reads a region of an array."""
        if array is None:
            return lambda region: None
        if not isinstance(array, da.Array) or _is_better_read_again(array, grid):
            source = self._constant(_Sliced(file_under(array)))
            return lambda region: Task(None, _Sliced.read, source, region)
        needed = grid.with_halo(grid.extent)  # A few rows of a scan must not load whole views.
        self.sources.append(part := array[needed])
        cuts = list(map(slices_of, part.chunks))
        return lambda region: _from_chunks(part.name, cuts, relative(region, needed))


def _is_better_read_again(array: da.Array, grid: Grid) -> bool:
    """Whether each block should read its own pixels, and not share chunks with its neighbours.

    A chunk that blocks share stays in memory until the last of them is done. Where they share
    along two axes, dask may come to hold all the chunks along those.
    """
    halos = grid.halo or [0] * array.ndim
    sharing = [
        len(chunks) > 1 and len(parts) > 1 and (halo > 0 or slices_of(chunks) != list(parts))
        for chunks, parts, halo in zip(array.chunks, grid.cuts, halos, strict=True)
    ]
    if sum(sharing) < 2:
        return False
    held = math.prod(np.where(sharing, array.shape, array.chunksize).tolist()) * array.itemsize
    is_filtered = any(isinstance(layer, _FilterLayer) for layer in array.dask.layers.values())
    return is_file_view(array) or (held > _MOST_SHARED_BYTES and not is_filtered)


class _Sliced:
    """An array that is sliced directly. A broadcast one travels to workers at its own size."""

    def __init__(self, array: Array) -> None:
        self._shape = array.shape
        self._array = unbroadcast(array) if isinstance(array, np.ndarray) else array

    def __dask_tokenize__(self) -> object:
        return self._shape, identity_of(self._array)

    def read(self, region: Region) -> NDArray[Any]:
        if isinstance(self._array, np.ndarray):
            return np.broadcast_to(self._array, self._shape)[region]
        return read_region(self._array, region)


def _from_chunks(name: str, cuts: list[list[slice]], region: Region) -> Task:
    under = [
        range(
            bisect.bisect_right(parts, wanted.start, key=lambda part: part.stop),
            bisect.bisect_left(parts, wanted.stop, key=lambda part: part.start),
        )
        for parts, wanted in zip(cuts, region, strict=True)
    ]
    indices = list(itertools.product(*under))
    places = tuple(tuple(map(list.__getitem__, cuts, index, strict=True)) for index in indices)
    return Task(None, _assemble, region, places, List(*(TaskRef((name, *i)) for i in indices)))


def _assemble(region: Region, places: tuple[Region, ...], chunks: list[Array]) -> NDArray[Any]:
    if len(chunks) == 1:
        return np.asarray(chunks[0][relative(region, places[0])])
    pixels = np.empty(shape_of(region), chunks[0].dtype)
    for place, chunk in zip(places, chunks, strict=True):
        shared = overlap(place, region)
        pixels[relative(shared, region)] = chunk[relative(shared, place)]
    return pixels


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)
