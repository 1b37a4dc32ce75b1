"""Pixels that stay in their file until a region is asked for.

No file is kept open, so these objects travel to a cluster's workers, and lock nothing.
"""

import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Array, as_file_view, is_lazy
from burnish.core.regions import Region, shape_of
from burnish.execution.grid import Grid
from burnish.io.series import errors_naming

# A header that claims more than these is taken to be damaged.
_MAX_IMAGE_BYTES, _MAX_PIECE_BYTES, _MAX_CHUNKS = 2**44, 2**32, 2**24
SMALL_BYTES = 2**25  # Up to this, reading at once is cheap and spares the import of dask.
# Chunks should fit in memory many times over, yet outweigh the overhead of a dask task.
_CHUNK_SIDE, _MIN_CHUNK_PIXELS = 1024, 2**16


class Pixels(ABC):
    """An array in a file. `piece` is the shape that the file decodes at once."""

    def __init__(
        self, path: Path, shape: Sequence[int], dtype: DTypeLike, piece: Sequence[int] = ()
    ) -> None:
        self.path, self.shape = path, tuple(map(int, shape))
        self.dtype: np.dtype[Any] = np.dtype(dtype).newbyteorder("=")
        self.ndim, self.nbytes = len(shape), math.prod(self.shape) * self.dtype.itemsize
        self.piece = tuple(
            map(min, (1,) * (self.ndim - len(piece)) + tuple(piece), self.shape, strict=True)
        )
        self._stamp = size_and_mtime(path)
        size = " x ".join(map(str, self.shape))
        if min(self.shape, default=0) < 1:
            raise ValueError(f"its image is empty: its size is {size or 'nothing'}.")
        piece_bytes = math.prod(self.piece) * self.dtype.itemsize
        if self.nbytes > _MAX_IMAGE_BYTES or piece_bytes > _MAX_PIECE_BYTES:
            raise ValueError(
                f"its header claims the size {size}, which is too large: the limits are 16 TB "
                "for an image and 4 GB for one compressed piece of it."
            )

    def __getitem__(self, key: Any) -> NDArray[Any]:
        key = key if isinstance(key, tuple) else (key,)
        key += (slice(None),) * (self.ndim - len(key))
        spans = [range(size)[part] for size, part in zip(self.shape, key, strict=True)]
        if any(isinstance(span, range) and not span for span in spans):
            return np.empty([len(span) for span in spans if isinstance(span, range)], self.dtype)
        ends = [(span, span) if isinstance(span, int) else (span[0], span[-1]) for span in spans]
        with errors_naming(self.path):
            if size_and_mtime(self.path) != self._stamp:
                raise ValueError("it has changed since it was opened. Open it again.")
            box = self.read(tuple(slice(min(pair), max(pair) + 1) for pair in ends))
        picks = tuple(0 if isinstance(s, int) else slice(None, None, s.step) for s in spans)
        return np.asarray(box[picks], self.dtype)

    @abstractmethod
    def read(self, region: Region) -> NDArray[Any]:
        """The pixels of a box that lies inside the array."""

    def probe(self, end: int = 0) -> None:
        """Decode the first or the last piece, so that a missing codec or tail shows at once."""
        self[(end,) * self.ndim]


class StackedPixels(Pixels):
    """Arrays of one shape, in row-major order along new leading axes."""

    def __init__(self, parts: Sequence[Pixels], leading: Sequence[int]) -> None:
        first, dtype = parts[0], np.result_type(*{part.dtype for part in parts})
        super().__init__(first.path, (*leading, *first.shape), dtype, first.piece)
        self._parts, self._numbers = parts, np.arange(len(parts)).reshape(leading)

    def read(self, region: Region) -> NDArray[Any]:
        """The region of each part under it."""
        outer, inner = region[: self._numbers.ndim], region[self._numbers.ndim :]
        box = np.empty(shape_of(region), self.dtype)
        for index, number in np.ndenumerate(self._numbers[outer]):
            box[index] = self._parts[int(number)][inner]
        return box


def lazily(pixels: Array) -> Array:
    """The pixels as a dask array whose chunks are whole pieces, of a size worth a task."""
    import dask.array as da  # It takes 0.3 s to import, and small files do without.

    chunks = chunks_for(pixels.shape, getattr(pixels, "piece", ()))
    counts = (math.ceil(size / chunk) for size, chunk in zip(pixels.shape, chunks, strict=True))
    if math.prod(counts) > _MAX_CHUNKS:
        raise ValueError(f"its size {pixels.shape} is too large: over {_MAX_CHUNKS:,} chunks.")
    # napari caches by name, and a file's name says nothing of its contents.
    name, meta = f"pixels-{uuid.uuid4().hex}", np.empty((0,) * pixels.ndim, pixels.dtype)
    return as_file_view(da.from_array(pixels, chunks, name, fancy=False, meta=meta), pixels)


def as_lazy(pixels: Array) -> Array:
    """`lazily`, unless the pixels are lazy already."""
    return pixels if is_lazy(pixels) else lazily(pixels)


def in_memory_if_small(pixels: Array) -> Array:
    """The pixels in memory if they are few, and otherwise `lazily`."""
    return pixels[()] if pixels.nbytes <= SMALL_BYTES else lazily(pixels)


def chunks_for(shape: Sequence[int], piece: Sequence[int] = ()) -> tuple[int, ...]:
    """Multiples of `piece`: about 1024 a side in the plane, and deeper only for tiny planes."""
    chunks, sides = list(piece or (1,) * len(shape)), 0
    for axis in reversed(range(len(shape))):
        pixels = math.prod(chunks)
        in_plane = min(_CHUNK_SIDE // chunks[axis], 4 * _CHUNK_SIDE**2 // pixels)
        times = in_plane if sides < 2 else _MIN_CHUNK_PIXELS // pixels
        chunks[axis] = min(chunks[axis] * max(times, 1), shape[axis])
        sides += shape[axis] > 4  # Colour samples are no side of the plane.
    return tuple(chunks)


def grid_of(data: Array) -> Grid:
    """The blocks in which a NumPy or dask array is written."""
    if is_lazy(data):
        return Grid.of_chunks(data.chunks)
    return Grid.regular(data.shape, chunks_for(data.shape))


def size_and_mtime(path: Path) -> tuple[int, int]:
    """What changes when a file is saved again."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns
