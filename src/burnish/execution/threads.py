"""Blocks shared out among threads, which all stop when one fails."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from burnish.core.cores import OWN_CORES
from burnish.core.errors import Cancelled
from burnish.core.progress import Progress

# Linux's allocator keeps freed memory only up to the size of the largest block that was ever freed,
# to a limit of 32 MB. Without this one, each tile's arrays would be fetched from the system anew.
np.empty(31 * 2**20, np.uint8)


def available_cores() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


def in_threads[Part](
    work: Callable[[Part], object],
    parts: Sequence[Part],
    progress: Progress,
    workers: int | None = None,
) -> None:
    """Do the work for every part. The calling thread takes its share."""
    waiting, failures, workers = iter(parts), [], workers or available_cores()

    def drain() -> None:
        outer = OWN_CORES.set(max(workers // max(len(parts), 1), 1))
        try:
            for part in waiting:
                progress(0)
                work(part)
        except BaseException as failure:  # Ctrl+C too: the other threads must stop.
            failures.append(failure)
            progress.stop()
        finally:
            OWN_CORES.reset(outer)

    with ThreadPoolExecutor(workers, "burnish") as pool:
        for _ in range(min(workers, len(parts)) - 1):
            pool.submit(drain)
        drain()
    if failures:
        raise next((each for each in failures if not isinstance(each, Cancelled)), failures[0])
