"""A bounded, repeatable sample of an image of any size, for a method to be fitted on."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, is_lazy
from burnish.core.contract import Footprint, Tile
from burnish.core.image import Image, plane_axes
from burnish.core.regions import Region
from burnish.execution.tiles import tiles_in

_BUDGET = 2**21  # pixels a channel: eight crops, which bounds the time of an estimate
_SIDE = 512  # of a crop. A plane of up to twice that is taken whole.
_DEPTH = 2  # slices or frames of a crop: enough to compare neighbours
_MOST_CROPS = 64  # of tiny planes
_GOLDEN_SECTION = 0.618
_MOST_TRIED = 4096  # crops of a mask that are looked at to find the ones it marks


def read_sample(image: Image, mask: Array | None, footprint: Footprint, channel: int) -> list[Tile]:
    """Crops spread over one channel, among those that the mask marks."""
    regions = _regions(image, mask, footprint, channel)
    masks = [None] * len(regions) if mask is None else _crops(mask, regions)
    crops = zip(_crops(image.data, regions), masks, regions, strict=True)
    return [tile for crop in crops for tile in tiles_in(*crop, image.axes, footprint.axes)]


def _regions(image: Image, mask: Array | None, footprint: Footprint, channel: int) -> list[Region]:
    parts = [
        [slice(channel, channel + 1)]
        if axis == "C" and axis not in footprint.axes
        else _parts(axis, size, footprint)
        for axis, size in zip(image.axes, image.shape, strict=True)
    ]
    pixels = math.prod(options[0].stop - options[0].start for options in parts)
    regions = _spread(parts)
    if mask is not None:
        tried = itertools.islice(regions, _MOST_TRIED)
        regions = (region for region in tried if np.asarray(mask[region]).any())
    return list(itertools.islice(regions, min(math.ceil(_BUDGET / pixels), _MOST_CROPS)))


def _parts(axis: str, size: int, footprint: Footprint) -> list[slice]:
    if axis not in footprint.axes:
        length = 1
    elif axis in footprint.whole:
        length = size
    elif axis in footprint.longest:
        length = min(size, footprint.longest[axis])
    elif axis in plane_axes(footprint.axes):
        length = size if size <= 2 * _SIDE else _SIDE
    else:
        length = min(size, _DEPTH)
    starts = np.linspace(0, size - length, math.ceil(size / length)).round().astype(int).tolist()
    return [slice(start, start + length) for start in starts]


def _spread(parts: list[list[slice]]) -> Iterator[Region]:
    """Every combination once, in golden-ratio steps, so that any first few are spread out."""
    counts = [len(options) for options in parts]
    total = math.prod(counts)
    step = next(
        n for n in itertools.count(round(total * _GOLDEN_SECTION)) if math.gcd(n, total) == 1
    )
    middle = int(np.ravel_multi_index([count // 2 for count in counts], counts))
    for turn in range(total):
        index = np.unravel_index((middle + turn * step) % total, counts)
        yield tuple(options[i] for options, i in zip(parts, index, strict=True))


def _crops(array: Array, regions: list[Region]) -> list[NDArray[Any]]:
    crops = [array[region] for region in regions]
    if any(map(is_lazy, crops)):
        from dask.base import compute  # dask takes 0.3 s to import.

        crops = list(compute(*crops))  # Together, so that a shared chunk is read once.
    return [np.asarray(crop) for crop in crops]
