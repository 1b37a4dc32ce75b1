"""Blocks of an array into a sink, each computed once, by threads or by a cluster's workers."""

import itertools
import uuid
from collections.abc import Callable, Collection, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array
from burnish.core.regions import Region, slices_of
from burnish.execution.threads import available_cores
from burnish.io.conversion import Summary, convert
from burnish.io.pixels import chunks_for

Done = Callable[[int, Summary], None]
"""Hears, in the calling thread, that the block of some number is stored."""


class Sink(Protocol):
    """Where blocks go. Storing one twice does no harm, so a lost worker's can be done again."""

    def __setitem__(self, region: Region, block: NDArray[Any], /) -> None: ...


def regions_of(data: Array) -> list[Region]:
    """The blocks of a NumPy or dask array, in the order that numbers them."""
    if not isinstance(data, np.ndarray):
        return list(itertools.product(*map(slices_of, data.chunks)))
    steps = zip(data.shape, chunks_for(data.shape), strict=True)
    parts = ([slice(i, min(i + n, size)) for i in range(0, size, n)] for size, n in steps)
    return list(itertools.product(*parts))


def stream(
    data: Array,
    sink: Sink,
    dtype: np.dtype[Any],
    done: Done,
    skip: Collection[int] = (),
    workers: int | None = None,
) -> None:
    """Store every block but those to `skip`."""
    regions = regions_of(data)
    if isinstance(data, np.ndarray):
        for number, region in enumerate(regions):
            done(number, _store(sink, region, data[region], dtype))
        return
    from dask.core import flatten
    from dask.optimization import cull
    from dask.task_spec import DataNode, Task, TaskRef

    name = f"store-{uuid.uuid4().hex}"
    graph = dict(data.__dask_optimize__(data.dask, data.__dask_keys__()))
    graph[name], numbers = DataNode(name, sink), {}
    for number, block in enumerate(flatten(data.__dask_keys__())):
        if number not in skip:
            key = (f"{name}-block", number)
            graph[key] = Task(key, _store, TaskRef(name), regions[number], TaskRef(block), dtype)
            numbers[key] = number
    if numbers:
        _compute(data, cull(graph, list(numbers))[0], numbers, done, workers)


def _store(sink: Sink, region: Region, block: Array, dtype: np.dtype[Any]) -> Summary:
    sink[region], summary = convert(np.asarray(block), dtype)
    return summary


def _compute(
    data: Array, graph: Any, numbers: Mapping[Any, int], done: Done, workers: int | None
) -> None:
    import dask
    from dask import threaded
    from dask.base import get_scheduler

    def finished(key: Hashable, summary: Summary, *_: object) -> None:
        if key in numbers:
            done(numbers[key], summary)

    get = get_scheduler(collections=[data])
    if hasattr(client := getattr(get, "__self__", None), "cancel"):
        _compute_on_cluster(client, graph, list(numbers), finished)
        return
    # Leaving the pool waits for its threads, so none writes after a failure is cleaned up.
    threads = workers or dask.config.get("num_workers", None) or available_cores()
    with ThreadPoolExecutor(threads) as pool:
        options = {"pool": pool} if get is threaded.get else {}
        get(graph, list(numbers), callbacks=[(None, None, None, finished, None)], **options)


def _compute_on_cluster(
    client: Any, graph: Any, keys: list[Any], finished: Callable[[Any, Summary], None]
) -> None:
    from distributed import as_completed

    futures = client.get(graph, keys, sync=False)
    try:
        for future in as_completed(futures, loop=client.loop):
            finished(future.key, future.result())
    finally:
        client.cancel(futures)
