"""A bounded, repeatable sample of an image of any size, for a method to be fitted on."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Array, is_lazy
from burnish.contract import Tile
from burnish.image import Image, plane_axes
from burnish.tiling.blocks import tiles_in
from burnish.tiling.grid import Region

_BUDGET = 2**21  # pixels a channel
_SIDE, _DEPTH, _MOST_CROPS = 512, 3, 64
_MOST_TRIED = 4096  # crops of a mask that are looked at to find the ones it marks


class Sample(Sequence[Tile]):
    """Crops spread over one channel. They are read on first use, so not at all if not needed."""

    def __init__(self, image: Image, mask: Array | None, tile_axes: str, channel: int) -> None:
        self._image, self._mask, self._tile_axes, self._channel = image, mask, tile_axes, channel
        self._read: list[Tile] | None = None

    def __len__(self) -> int:
        return len(self._tiles())

    def __getitem__(self, index: Any) -> Any:
        return self._tiles()[index]

    def _tiles(self) -> list[Tile]:
        if self._read is None:
            regions = self._regions()
            masks = [None] * len(regions) if self._mask is None else _crops(self._mask, regions)
            self._read = [
                tile
                for crop in zip(_crops(self._image.data, regions), masks, regions, strict=True)
                for tile in tiles_in(*crop, self._image.axes, self._tile_axes)
            ]
        return self._read

    def _regions(self) -> list[Region]:
        parts = [
            self._parts(*pair) for pair in zip(self._image.axes, self._image.shape, strict=True)
        ]
        pixels = math.prod(options[0].stop - options[0].start for options in parts)
        wanted = min(max(_BUDGET // pixels, 1), _MOST_CROPS)
        regions = _spread(parts)
        if self._mask is not None:
            tried = itertools.islice(regions, _MOST_TRIED)
            regions = (region for region in tried if np.asarray(self._mask[region]).any())
        return list(itertools.islice(regions, wanted))

    def _parts(self, axis: str, size: int) -> list[slice]:
        if axis not in self._tile_axes:
            return [slice(i, i + 1) for i in ([self._channel] if axis == "C" else range(size))]
        if axis in plane_axes(self._tile_axes):
            length = size if size <= 2 * _SIDE else _SIDE
        else:
            length = size if axis in "SC" else min(size, _DEPTH)
        starts = np.linspace(0, size - length, math.ceil(size / length)).astype(int).tolist()
        return [slice(start, start + length) for start in starts]


def _spread(parts: list[list[slice]]) -> Iterator[Region]:
    """Every combination once, in golden-ratio steps, so that any first few are spread out."""
    counts = [len(options) for options in parts]
    total = math.prod(counts)
    step = next(n for n in itertools.count(round(total * 0.618)) if math.gcd(n, total) == 1)
    middle = int(np.ravel_multi_index([count // 2 for count in counts], counts))
    for turn in range(total):
        index = np.unravel_index((middle + turn * step) % total, counts)
        yield tuple(options[i] for options, i in zip(parts, index, strict=True))


def _crops(array: Array, regions: list[Region]) -> list[NDArray[Any]]:
    crops = [array[region] for region in regions]
    if any(map(is_lazy, crops)):
        from dask.base import compute

        crops = list(compute(*crops))  # Together, so that a shared chunk is read once.
    return [np.asarray(crop) for crop in crops]
