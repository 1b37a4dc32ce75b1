"""A digest of what a dask array computes, which is the same in every process.

An array's own name will not do. Ours are random, so that napari never shows stale pixels, and dask
derives every later name from them. So each task is digested with the digests of its inputs in the
place of their names. What cannot be pickled gets a random digest, and so never matches.
"""

from typing import Any

from dask.core import flatten, get_dependencies, subs, toposort
from dask.task_spec import DataNode
from dask.tokenize import tokenize

from burnish.core.arrays import Array


def identity_of(array: Array) -> str:
    """Equal for arrays that do the same to the same sources."""
    if not hasattr(array, "dask"):
        return str(tokenize(array))
    graph, digests = dict(array.dask), dict[Any, str]()
    needs = {key: get_dependencies(graph, key) for key in graph}
    for key in toposort(graph, needs):
        task = graph[key]
        if isinstance(task, DataNode):
            task = task.value
        elif hasattr(task, "substitute"):
            task = task.substitute({each: digests[each] for each in needs[key]}, key="task")
        else:  # a task in the form of a tuple
            for each in needs[key]:
                task = subs(task, each, digests[each])
        digests[key] = tokenize(task)
    return str(tokenize([digests[key] for key in flatten(array.__dask_keys__())]))
