"""Where an image is cut. This depends on its shape alone, never on chunks or threads."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from burnish.core.contract import Footprint
from burnish.core.image import plane_axes
from burnish.core.regions import Region, slices_of

_SMALLEST_SIDE, _LARGEST_SIDE = 128, 768
_SLAB_SIDE, _SLAB_DEPTH = 384, 16
_BLOCK_PIXELS = 512 * 512


@dataclass(frozen=True)
class Grid:
    """Blocks that partition an image. A block is one tile, or a run of small independent ones."""

    shape: tuple[int, ...]
    axes: str
    footprint: Footprint

    @cached_property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The lengths of the blocks along each axis."""
        steps = [self._step(axis, size) for axis, size in zip(self.axes, self.shape, strict=True)]
        # Tiny planes share a block, so that scheduling does not outweigh the work.
        stacked = [i for i, axis in enumerate(self.axes) if axis not in self.footprint.axes + "C"]
        if stacked:
            steps[stacked[-1]] = max(_BLOCK_PIXELS // 16 // math.prod(steps), 1)
        return tuple(
            (step,) * (size // step) + (size % step,) * bool(size % step)
            for size, step in zip(self.shape, steps, strict=True)
        )

    def __len__(self) -> int:
        return math.prod(map(len, self.chunks))

    def __iter__(self) -> Iterator[Region]:
        return itertools.product(*map(slices_of, self.chunks))

    def with_halo(self, core: Region) -> Region:
        """A block with its context, as far as the image goes."""
        halos = (self.footprint.halo.get(axis, 0) for axis in self.axes)
        return tuple(
            slice(max(part.start - halo, 0), min(part.stop + halo, size))
            for part, halo, size in zip(core, halos, self.shape, strict=True)
        )

    @cached_property
    def factors(self) -> tuple[int, ...]:
        """Output pixels for each input pixel, along each axis."""
        plane = plane_axes(self.footprint.axes)
        return tuple(self.footprint.scale if axis in plane else 1 for axis in self.axes)

    def scaled(self, region: Region) -> Region:
        """Where a region of the input lies in the output."""
        pairs = zip(region, self.factors, strict=True)
        return tuple(slice(part.start * factor, part.stop * factor) for part, factor in pairs)

    def _step(self, axis: str, size: int) -> int:
        if axis not in self.footprint.axes:
            return 1
        if axis in self.footprint.whole:
            return size
        plane = plane_axes(self.footprint.axes)
        if axis not in plane:
            return _even_step(size, _SLAB_DEPTH, 1)
        # Four tiles keep a small image's cores busy; larger tiles waste less on halos.
        area = math.prod(self.shape[self.axes.index(each)] for each in plane)
        is_slab = bool(set(self.footprint.axes) - set(plane + self.footprint.whole))
        side = _SLAB_SIDE if is_slab else max(math.sqrt(area) / 2, _SMALLEST_SIDE)
        return _even_step(size, min(side * 1.2, _LARGEST_SIDE / self.footprint.scale), 16)


def _even_step(size: int, most: float, multiple: int) -> int:
    return math.ceil(size / math.ceil(size / most) / multiple) * multiple
