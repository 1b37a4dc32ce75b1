"""Walking over a stack of volumes in blocks, for work that joins what the blocks found."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Array, is_lazy
from burnish.core.image import Image, plane_axes
from burnish.core.progress import Progress, ProgressCallback

_SIDES = {2: (1024, 1024), 3: (32, 256, 256)}


class Block(NamedTuple):
    """A part of one volume."""

    volume: tuple[int, ...]
    """Its index along the axes that objects never cross."""
    core: tuple[slice, ...]
    """Its place in the volume."""

    def grown(self, halo: tuple[int, ...], shape: tuple[int, ...]) -> "Block":
        """With context, as far as a volume of this shape goes."""
        parts = zip(self.core, halo, shape, strict=True)
        return Block(
            self.volume, tuple(slice(max(p.start - h, 0), min(p.stop + h, n)) for p, h, n in parts)
        )

    def within(self, outer: "Block") -> tuple[slice, ...]:
        """Its place among the pixels of a larger block."""
        pairs = zip(self.core, outer.core, strict=True)
        return tuple(slice(part.start - all.start, part.stop - all.start) for part, all in pairs)


@dataclass(frozen=True)
class Volumes:
    """An array as independent planes or volumes."""

    shape: tuple[int, ...]
    axes: str
    space: tuple[int, ...]
    """The axes along which objects extend: the slices if there are any, rows, and columns."""

    @classmethod
    def of(cls, image: Image) -> "Volumes":
        """Those of an image without colour samples. A single slice is a plane."""
        spatial = "Z" * (image.sizes.get("Z", 1) > 1) + plane_axes(image.axes)
        return cls(image.shape, image.axes, tuple(map(image.axes.index, spatial)))

    def channel(self, block: Block) -> int:
        """The index along C, or 0."""
        return block.volume[self.others.index(self.axes.index("C"))] if "C" in self.axes else 0

    @property
    def extent(self) -> tuple[int, ...]:
        """The shape of one volume."""
        return tuple(self.shape[axis] for axis in self.space)

    @property
    def others(self) -> list[int]:
        """The axes that objects never cross."""
        return [axis for axis in range(len(self.shape)) if axis not in self.space]

    @property
    def chunks(self) -> tuple[int, ...]:
        """The shape of a block, along all of the array's axes."""
        sides = dict(zip(self.space, _SIDES[len(self.space)], strict=True))
        return tuple(min(sides.get(axis, 1), size) for axis, size in enumerate(self.shape))

    def blocks(self, tick: Progress) -> Iterator[Block]:
        """Every block, in the order of the pixels."""
        cuts = [
            [slice(start, min(start + side, size)) for start in range(0, size, side)]
            for size, side in zip(self.extent, _SIDES[len(self.space)], strict=True)
        ]
        counts = [self.shape[axis] for axis in self.others]
        total, done = math.prod(counts) * math.prod(map(len, cuts)), itertools.count()
        for volume in np.ndindex(*counts):
            for core in itertools.product(*cuts):
                tick(next(done) / total)
                yield Block(volume, core)
        tick(1)

    def read(self, array: Array, block: Block) -> NDArray[Any]:
        """A block's pixels, with its axes in the order of `space`."""
        return np.asarray(array[self._index(block)]).transpose(np.argsort(np.argsort(self.space)))

    def write(self, array: Array, block: Block, pixels: NDArray[Any]) -> None:
        """The inverse of `read`."""
        array[self._index(block)] = pixels.transpose(np.argsort(self.space))

    def _index(self, block: Block) -> tuple[Any, ...]:
        parts = dict(zip([*self.others, *self.space], block.volume + block.core, strict=True))
        return tuple(parts[axis] for axis in range(len(self.shape)))


def store_like(array: Array, chunks: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros of an array's shape. For a lazy array they are compressed, as labels do very well."""
    if not is_lazy(array):
        return np.zeros(array.shape, dtype)
    import zarr

    return zarr.create_array({}, shape=array.shape, chunks=chunks, dtype=np.dtype(dtype))


def computed_compactly(
    array: Array, workers: int | None, progress: ProgressCallback | None
) -> Array:
    """An array that is cheap to read again and again."""
    if not is_lazy(array):
        return array
    store, done, lock = store_like(array, array.chunksize, array.dtype), itertools.count(1), Lock()

    def counted(chunk: NDArray[Any]) -> NDArray[Any]:
        with lock:
            if progress:
                progress(next(done), array.npartitions)
        return chunk

    # The store's chunks must be the array's, and other processes would write to copies of it.
    counting = array.rechunk(array.chunksize).map_blocks(counted, meta=array._meta)
    counting.store(store, lock=False, scheduler="threads", num_workers=workers)
    return store


def lazy_again(store: Array) -> Array:
    """What `store_like` made, as operations return it."""
    if not is_lazy(store):
        return store
    import dask.array as da

    return da.from_array(store, store.chunks, name=False)
