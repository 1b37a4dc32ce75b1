"""The grid for a method's footprint, and the tiles within each of its blocks.

The grid follows from the image's shape alone, so no result depends on chunks or threads.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Mask
from burnish.core.contract import Footprint, Tile
from burnish.core.image import Image, plane_axes
from burnish.core.regions import Region
from burnish.execution.grid import Grid

ALIGNMENT = 16
"""Tiles start at multiples of this, so that the filters' windows and coarse scales line up."""

_SMALLEST_SIDE = 128  # Below this, a halo is most of a tile.
_LARGEST_SIDE = 768  # of the output. It bounds the memory of a thread.
_VOLUME_SIDE, _VOLUME_DEPTH = 384, 16  # the same bound, for tiles that span slices or frames
_MOST_VOXELS = 3_000_000  # and for those that are deeper than that
_LEEWAY = 1.2  # A side may be this much longer where that saves a cut.
_LEAST_BLOCK_PIXELS = 128 * 128  # Smaller planes share a block, or scheduling outweighs the work.


def tile_grid(image: Image, footprint: Footprint) -> Grid:
    """Blocks that are each one tile, or a run of small, independent ones."""
    steps = [_step(axis, image, footprint) for axis in image.axes]
    if stacked := [i for i, axis in enumerate(image.axes) if axis not in footprint.axes + "C"]:
        steps[stacked[-1]] = max(_LEAST_BLOCK_PIXELS // math.prod(steps), 1)
    halo = [footprint.halo.get(axis, 0) for axis in image.axes]
    zoom = [footprint.zoom.get(axis, 1) for axis in image.axes]
    return Grid.regular(image.shape, steps, halo, zoom)


def tiles_in(
    pixels: NDArray[Any], mask: Mask | None, region: Region, axes: str, tile_axes: str
) -> Iterator[Tile]:
    """The independent tiles among the pixels of a region, as views."""
    order, outer = tile_order(axes, tile_axes)
    pixels, mask = pixels.transpose(order), None if mask is None else mask.transpose(order)
    for index in np.ndindex(pixels.shape[:outer]):
        steps = dict(zip(order, index, strict=False))
        origin = tuple(part.start + steps.get(i, 0) for i, part in enumerate(region))
        yield Tile(pixels[index], None if mask is None else mask[index], origin)


def tile_order(axes: str, tile_axes: str) -> tuple[list[int], int]:
    """The permutation that puts a tile's axes last, and how many come before them."""
    outer = [i for i, axis in enumerate(axes) if axis not in tile_axes]
    return outer + [axes.index(axis) for axis in tile_axes], len(outer)


def _step(axis: str, image: Image, footprint: Footprint) -> int:
    if axis not in footprint.axes:
        return 1
    size, plane = image.sizes[axis], plane_axes(footprint.axes)
    if axis in footprint.whole:
        return size
    if axis in footprint.longest:
        return _even_step(size, footprint.longest[axis], ALIGNMENT if axis in plane else 1)
    if axis not in plane:
        return _even_step(size, _VOLUME_DEPTH, multiple=1)
    if stacks := set(footprint.axes) - set(plane + footprint.whole):
        planes = math.prod(_step(each, image, footprint) for each in stacks)
        side = min(math.sqrt(_MOST_VOXELS / planes), _VOLUME_SIDE)
    else:  # Four tiles keep a small image's cores busy, and larger tiles waste less on halos.
        side = max(math.sqrt(math.prod(image.sizes[each] for each in plane)) / 2, _SMALLEST_SIDE)
    longest = min(side * _LEEWAY, _LARGEST_SIDE / float(footprint.zoom.get(axis, 1)))
    return _even_step(size, longest, ALIGNMENT)


def _even_step(size: int, longest: float, multiple: int) -> int:
    """The length of the fewest equal parts that are no longer than `longest`, rounded up."""
    return math.ceil(size / math.ceil(size / longest) / multiple) * multiple
