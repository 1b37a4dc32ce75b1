"""The pixels of a TIFF series, by strip or tile."""

import itertools
import math
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from burnish.core.regions import Region, overlap, relative, shape_of
from burnish.io.pixels import Pixels, StackedPixels, size_and_mtime
from burnish.io.raw import RawPixels
from burnish.io.series import errors_naming, require_bytes


def pixels_of(level: Any) -> Pixels:
    """One level of a series. Its shape is the level's, but for axes of length 1."""
    first = level.keyframe
    if not level.is_multifile and level.dataoffset is not None:
        return _raw(first, level.dataoffset, level.shape)
    pages = list(level)
    if any(page is None for page in pages) or len(pages) * first.size != level.size:
        raise ValueError("some of its planes are missing: it is cut short, or lacks other files.")
    parts = [_page(page) for page in pages]
    parts[0].probe()
    leading = list(level.shape)
    while leading and math.prod(leading) > len(parts):
        leading.pop()
    return StackedPixels(parts, leading)


def _page(page: Any) -> Pixels:
    keyframe, offsets, lengths = page.keyframe, page.dataoffsets, page.databytecounts
    with errors_naming(path_of(page)):
        if keyframe.is_final and offsets[-1] + lengths[-1] - offsets[0] == keyframe.nbytes:
            return _raw(page, offsets[0], keyframe.shape)
        return _SegmentedPage(page)


def _raw(page: Any, offset: int, shape: tuple[int, ...]) -> Pixels:
    return RawPixels(path_of(page), offset, shape, page.dtype.newbyteorder(page.parent.byteorder))


def path_of(page: Any) -> Path:
    """The file that a page is in."""
    return Path(page.parent.filehandle.path)


class _SegmentedPage(Pixels):
    """A compressed or tiled page. Inside, it has TIFF's axes: planes, Z, Y, X, samples."""

    def __init__(self, page: Any) -> None:
        keyframe = page.keyframe
        self._keyframe, self._full = (path_of(keyframe), keyframe.offset), keyframe.shaped
        self._kept_axes = [i for i, size in enumerate(self._full) if size > 1 or i in (2, 3)]
        tile = (keyframe.tiledepth, keyframe.tilelength, keyframe.tilewidth)
        strip = (1, keyframe.rowsperstrip or keyframe.imagelength, keyframe.imagewidth)
        self._segment = (1, *(tile if keyframe.is_tiled else strip), self._full[-1])
        self._counts = [-(-n // step) for n, step in zip(self._full, self._segment, strict=True)]
        self._byte_ranges = np.array([page.dataoffsets, page.databytecounts], np.int64).T
        piece = [self._segment[i] for i in self._kept_axes]
        super().__init__(path_of(page), keyframe.shape, keyframe.dtype, piece)
        if len(self._byte_ranges) < math.prod(self._counts):
            raise ValueError(f"its header claims the size {self.shape}, more than it holds.")
        require_bytes(self.path, int(self._byte_ranges.sum(axis=1).max()))

    def read(self, region: Region) -> NDArray[Any]:
        given = dict(zip(self._kept_axes, region, strict=True))
        full = tuple(given.get(i, slice(0, 1)) for i in range(5))
        box = np.zeros(shape_of(full), self.dtype)
        decode = _decoder(*self._keyframe, size_and_mtime(self._keyframe[0]))
        steps = list(zip(full, self._segment, strict=True))
        with self.path.open("rb") as file:
            for index in itertools.product(
                *(range(p.start // n, -(-p.stop // n)) for p, n in steps)
            ):
                number = int(np.ravel_multi_index(index, self._counts))
                offset, length = self._byte_ranges[number]
                if length:  # A sparse file leaves out its blank tiles.
                    file.seek(offset)
                    segment = decode(file.read(length), number)[0][None]
                    place = tuple(
                        slice(i * n, (i + 1) * n) for i, n in zip(index, self._segment, strict=True)
                    )
                    shared = overlap(place, full)
                    box[relative(shared, full)] = segment[relative(shared, place)]
        return box.reshape(shape_of(region))


@lru_cache(64)
def _decoder(path: Path, offset: int, stamp: object) -> Callable[..., Any]:
    with tifffile.TiffFile(path) as tiff:
        tiff.filehandle.seek(offset)
        page = tifffile.TiffPage(tiff, 0)
        return partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
