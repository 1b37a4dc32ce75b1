"""The grid for sinograms `(row, angle, column)`: slabs of a few whole detector rows."""

import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Array, is_lazy, read_region
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.regions import Region, shape_of, whole
from burnish.core.scratch import scratch_root
from burnish.execution.executor import Filter
from burnish.execution.grid import Block, Grid
from burnish.execution.threads import available_cores

_SLAB_PIXELS = 2**23  # 32 MB of float32, of which the filters make several copies
_MOST_ROWS = 8  # of a slab, so that a small scan still keeps every core busy
_COPIED_AT_ONCE = 2**26  # bytes


@dataclass(frozen=True)
class SlabWork:
    """What makes a plane from each detector row."""

    function: Callable[[Block, Progress, NDArray[Any]], NDArray[Any]]
    plane: tuple[int, ...]
    """The shape of one row's result."""
    dtype: DTypeLike = np.float32
    halo: int = 0
    """The neighbouring rows that it needs."""
    most_rows: int = _MOST_ROWS
    """Of a slab, for work that needs much more memory than its input."""


def run_slabs(
    work: SlabWork,
    stack: Array,
    rows: range,
    progress: ProgressCallback | None,
    workers: int | None,
) -> Array:
    """The result for some rows of a stack: now for a NumPy array, and lazily for a dask array."""
    depth, views = min(_depth(stack), work.most_rows), stack.shape[1:]
    grid = Grid.regular(
        stack.shape,
        steps=(depth, *views),
        halo=(work.halo, 0, 0),
        zoom=(1, *map(Fraction, work.plane, views, strict=True)),
        within=(slice(rows.start, rows.stop), *whole(views)),
    )
    if is_lazy(stack) and len(grid) > 1 and stack.chunksize[0] > 2 * depth:
        stack = _StoredByRow(stack, grid.with_halo(grid.extent)[0], Progress.of(progress))
    return Filter(work.function, grid, [stack], np.dtype(work.dtype)).result(progress, workers)


def threads_in_slab(stack: Array, rows: range, workers: int | None) -> int:
    """A lone slab has all the threads. Several have one each."""
    return (workers or available_cores()) if len(rows) <= _depth(stack) else 1


def _depth(stack: Array) -> int:
    return int(np.clip(_SLAB_PIXELS // (stack.shape[1] * stack.shape[2]), 1, _MOST_ROWS))


class _StoredByRow:
    """A stack that is stored by projection, copied once to a file that is stored by row.

    Otherwise every slab would read the whole scan.
    """

    def __init__(self, stack: Array, rows: slice, progress: Progress) -> None:
        self._stack, self._rows, self._progress, self.shape = stack, rows, progress, stack.shape
        self._line_bytes = stack.shape[2] * stack.dtype.itemsize
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[type, tuple[Array, slice, Progress]]:
        return _StoredByRow, (self._stack, self._rows, Progress())  # Each process makes its copy.

    def __dask_tokenize__(self) -> object:
        from burnish.execution.identity import identity_of  # dask takes 0.3 s to import.

        return identity_of(self._stack)

    def __getitem__(self, slab: Region) -> NDArray[Any]:
        row_bytes = self.shape[1] * self._line_bytes
        with self._lock:
            self._file = self._file or self._copy()
            self._file.seek((slab[0].start - self._rows.start) * row_bytes)
            held = self._file.read(shape_of(slab)[0] * row_bytes)
        return np.frombuffer(held, self._stack.dtype).reshape(shape_of(slab))

    def _copy(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=scratch_root())  # noqa: SIM115
        weakref.finalize(self, file.close)
        rows, angles = self._rows.stop - self._rows.start, self.shape[1]
        chunk = self._stack.chunksize[1]
        step = chunk * max(_COPIED_AT_ONCE // (rows * chunk * self._line_bytes), 1)
        for first in range(0, angles, step):
            self._progress(0)
            part = read_region(self._stack, (self._rows, slice(first, first + step)))
            for row, views in enumerate(part):
                file.seek((row * angles + first) * self._line_bytes)
                file.write(views.tobytes())
        return file
