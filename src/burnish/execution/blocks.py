"""The work on one block, which is the same in a thread, a dask task or a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, Mask
from burnish.core.contract import Applies, Tile
from burnish.core.regions import Region, relative
from burnish.execution.grid import Grid
from burnish.execution.progress import Tally


def tiles_in(
    pixels: NDArray[Any], mask: Mask | None, region: Region, axes: str, tile_axes: str
) -> Iterator[Tile]:
    """The independent tiles among the pixels of a region, as views."""
    order, outer = _tile_order(axes, tile_axes)
    pixels, mask = pixels.transpose(order), None if mask is None else mask.transpose(order)
    for index in np.ndindex(pixels.shape[:outer]):
        steps = dict(zip(order, index, strict=False))
        origin = tuple(part.start + steps.get(i, 0) for i, part in enumerate(region))
        yield Tile(pixels[index], None if mask is None else mask[index], origin)


def _tile_order(axes: str, tile_axes: str) -> tuple[list[int], int]:
    """The permutation that puts a tile's axes last, and how many come before them."""
    outer = [i for i, axis in enumerate(axes) if axis not in tile_axes]
    return outer + [axes.index(axis) for axis in tile_axes], len(outer)


@dataclass(frozen=True)
class BlockWork:
    """A fitted method, ready for any block of one image."""

    method: Applies[Any]
    states: Sequence[Any]
    grid: Grid
    dtype: np.dtype[Any]
    tally: Tally

    def read_and_apply(self, core: Region, data: Array, mask: Array | None) -> NDArray[Any]:
        """The result for `core`, from the whole image and its mask."""
        region = self.grid.with_halo(core)
        marked = None if mask is None else np.asarray(mask[region])
        return self(core, np.asarray(data[region]), marked)

    def __call__(self, core: Region, pixels: NDArray[Any], mask: Mask | None) -> NDArray[Any]:
        """The result for `core`, from pixels that include its halo, with outputs stacked first."""
        grid, tick = self.grid, self.tally.new_block()
        tick(0)
        region, footprint = grid.with_halo(core), grid.footprint
        state = self.states[core[grid.axes.index("C")].start if len(self.states) > 1 else 0]
        order, outer = _tile_order(grid.axes, footprint.axes)
        kept = grid.scaled(relative(core, region))
        inner = tuple(kept[i] for i in order[outer:])
        result = np.empty((footprint.outputs, *(p.stop - p.start for p in kept)), self.dtype)
        places = result.transpose(
            [i + 1 for i in order[:outer]] + [0] + [i + 1 for i in order[outer:]]
        )
        tiles = list(tiles_in(pixels, mask, region, grid.axes, footprint.axes))
        for done, index in enumerate(np.ndindex(places.shape[:outer])):
            filtered: Any = self.method.apply(tiles[done], state, tick.step(done, len(tiles)))
            places[index] = filtered[(..., *inner)]
        tick(1)
        return result if footprint.outputs > 1 else result[0]
