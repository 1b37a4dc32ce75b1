"""Uncompressed, row-major arrays inside a file: the body of most formats.

They are read and written run by run. A memory map would count as the process's memory, and would
kill it when the disk fills.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.regions import Region, shape_of
from burnish.io.pixels import Pixels
from burnish.io.series import require_bytes


@dataclass(frozen=True)
class RawSink:
    """Takes disjoint regions from any number of threads or processes."""

    path: Path
    offset: int
    shape: tuple[int, ...]

    def __setitem__(self, region: Region, block: NDArray[Any]) -> None:
        with self.path.open("r+b") as file:
            for start, run in _runs(self.shape, region, np.ascontiguousarray(block)):
                file.seek(self.offset + start)
                file.write(run.data)


class RawPixels(Pixels):
    """The array that starts at `offset`."""

    def __init__(self, path: Path, offset: int, shape: Sequence[int], dtype: DTypeLike) -> None:
        super().__init__(path, shape, dtype)
        self._offset, self._stored = offset, np.dtype(dtype)
        self._require(offset + self.nbytes)

    def read(self, region: Region) -> NDArray[Any]:
        """The region, in the file's byte order."""
        box = np.empty(shape_of(region), self._stored)
        with self._open() as file:
            for start, run in _runs(self.shape, region, box):
                file.seek(self._offset + start)
                if file.readinto(run.data) < run.size:
                    raise EOFError("the pixels end early")
        return box

    def _open(self) -> Any:
        return self.path.open("rb", buffering=0)

    def _require(self, size: int) -> None:
        require_bytes(self.path, size)


def _runs(
    shape: tuple[int, ...], region: Region, box: NDArray[Any]
) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Each stretch of a region that is contiguous in the file: its offset, and its bytes."""
    cut = max((i for i, size in enumerate(shape) if box.shape[i] < size), default=0)
    spans = [np.arange(part.start, part.stop) for part in region[:cut]] + [[region[cut].start]]
    starts = np.ravel_multi_index(np.ix_(*spans), shape[: cut + 1]).ravel()
    starts *= math.prod(shape[cut + 1 :]) * box.itemsize
    return zip(starts.tolist(), box.reshape(len(starts), -1).view(np.uint8), strict=True)
