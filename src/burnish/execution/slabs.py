"""Work on sinograms, a few detector rows at a time. Unlike a tile's, its result has a new shape."""

import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Array, is_lazy
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.scratch import scratch_root
from burnish.execution.progress import Tally
from burnish.execution.threads import available_cores, in_threads

_SLAB_PIXELS, _DEEPEST = 2**23, 8
_COPIED_AT_ONCE = 2**26  # bytes


@dataclass(frozen=True)
class SlabWork:
    """From `(row, angle, column)` to a plane for each row."""

    apply: Callable[[NDArray[Any], range, range, Progress], NDArray[Any]]
    """Takes a slab, the rows that it holds, those of them that are wanted, and a tick."""
    plane: tuple[int, ...]
    """The shape of one row's result."""
    dtype: DTypeLike = np.float32
    halo: int = 0


def threads_in_slab(stack: Array, rows: range, workers: int | None) -> int:
    """A lone slab has all the threads. Several have one each."""
    return (workers or available_cores()) if len(rows) <= _depth(stack) else 1


def _depth(stack: Array) -> int:
    """The rows of a slab, which depend on the shape alone."""
    return int(np.clip(_SLAB_PIXELS // (stack.shape[1] * stack.shape[2]), 1, _DEEPEST))


def by_slabs(
    work: SlabWork,
    stack: Array,
    rows: range,
    progress: ProgressCallback | None,
    workers: int | None,
) -> Array:
    """The result for some rows of a stack: now for a NumPy array, and lazily for a dask array."""
    depth = _depth(stack)
    cores = [rows[start : start + depth] for start in range(0, len(rows), depth)]
    if is_lazy(stack) and len(cores) > 1 and stack.chunksize[0] > 2 * depth:
        stack = _Regrouped(stack, _grown(rows, work.halo, len(stack)))
    slabs = _Slabs(work, stack, cores, Tally(len(cores), progress))
    if is_lazy(stack):
        import dask.array as da  # It is slow to import.

        chunks = (tuple(map(len, cores)), *((side,) for side in work.plane))
        name, meta = f"burnish-{uuid.uuid4().hex}", np.empty((0, 0, 0), work.dtype)
        return da.map_blocks(slabs.block, name=name, chunks=chunks, dtype=work.dtype, meta=meta)
    result = np.empty((len(rows), *work.plane), work.dtype)

    def fill(number: int) -> None:
        result[number * depth : (number + 1) * depth] = slabs.block((number,))

    in_threads(fill, range(len(cores)), slabs.tally, workers)
    return result


def read_now(array: Array) -> NDArray[Any]:
    """An array's pixels, read in this thread, which may itself be one of dask's."""
    return np.asarray(array.compute(scheduler="sync") if hasattr(array, "compute") else array)


def _grown(rows: range, halo: int, count: int) -> range:
    return range(max(rows.start - halo, 0), min(rows.stop + halo, count))


@dataclass(frozen=True)
class _Slabs:
    work: SlabWork
    stack: Array
    cores: list[range]
    tally: Tally

    def __dask_tokenize__(self) -> object:
        from burnish.execution.identity import identity_of

        stack = self.stack.source if isinstance(self.stack, _Regrouped) else self.stack
        return identity_of(self.work), identity_of(stack), self.cores

    def block(self, block_id: tuple[int, ...] = ()) -> NDArray[Any]:
        tick, core = self.tally.new_block(), self.cores[block_id[0]]
        tick(0)
        held = _grown(core, self.work.halo, self.stack.shape[0])
        if isinstance(self.stack, _Regrouped):
            slab = self.stack.read(held, tick)
        else:
            slab = read_now(self.stack[held.start : held.stop])
        result = self.work.apply(slab, held, core, tick)
        tick(1)
        return result.astype(self.work.dtype, copy=False)


class _Regrouped:
    """A stack that is stored by projection, copied once to a file that is stored by row."""

    def __init__(self, stack: Array, rows: range) -> None:
        self.source, self._rows, self.shape = stack, rows, stack.shape
        self._lock, self._line = threading.Lock(), stack.shape[2] * stack.dtype.itemsize
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[type, tuple[Array, range]]:
        return _Regrouped, (self.source, self._rows)  # Each process makes its own copy.

    def read(self, rows: range, tick: Progress) -> NDArray[Any]:
        with self._lock:
            self._file = self._file or self._copied(tick)
            self._file.seek((rows.start - self._rows.start) * self.shape[1] * self._line)
            held = self._file.read(len(rows) * self.shape[1] * self._line)
        return np.frombuffer(held, self.source.dtype).reshape(len(rows), *self.shape[1:])

    def _copied(self, tick: Progress) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=scratch_root())  # noqa: SIM115
        weakref.finalize(self, file.close)
        wanted, (_, count, _) = self.source[self._rows.start : self._rows.stop], self.shape
        chunk = wanted.chunksize[1]
        step = chunk * max(_COPIED_AT_ONCE // (len(self._rows) * chunk * self._line), 1)
        for first in range(0, count, step):
            tick(0)
            for row, views in enumerate(read_now(wanted[:, first : first + step])):
                file.seek((row * count + first) * self._line)
                file.write(views.tobytes())
        return file
