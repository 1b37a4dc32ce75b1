"""Where an array is cut into blocks, the context that each gets, and where its result lies."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, Self

from burnish.core.regions import Region, relative, slices_of, whole, zoomed


class Block(NamedTuple):
    """One part of a grid."""

    number: int
    """Its place in row-major order."""
    core: Region
    """The pixels that it answers for."""
    region: Region
    """The core and its halo, as far as the array goes: the pixels that it is given."""

    @property
    def inner(self) -> Region:
        """The core, among the pixels that the block is given."""
        return relative(self.core, self.region)


@dataclass(frozen=True)
class Grid:
    """Blocks that partition an array, or a box of it.

    Examples
    --------
    >>> first, second = Grid.regular((10,), steps=(6,), halo=(2,))
    >>> second.core, second.region
    ((slice(6, 10, None),), (slice(4, 10, None),))
    """

    shape: tuple[int, ...]
    cuts: Sequence[Sequence[slice]]
    """The extent of each block, along each axis."""
    halo: Sequence[int] = ()
    """Pixels of context on either side, along each axis. Empty is none."""
    zoom: Sequence[int | Fraction] = ()
    """Output pixels for each input pixel, along each axis. Empty is 1."""

    @classmethod
    def regular(
        cls,
        shape: Sequence[int],
        steps: Sequence[int],
        halo: Sequence[int] = (),
        zoom: Sequence[int | Fraction] = (),
        within: Region | None = None,
    ) -> Self:
        """Blocks of one size, from the first pixel of the array or of the box `within`."""
        cuts = [
            [slice(at, min(at + step, part.stop)) for at in range(part.start, part.stop, step)]
            for part, step in zip(within or whole(shape), steps, strict=True)
        ]
        return cls(tuple(shape), cuts, halo, zoom)

    @classmethod
    def of_chunks(cls, chunks: Sequence[tuple[int, ...]]) -> Self:
        """The blocks of a dask array with these chunks."""
        return cls(tuple(map(sum, chunks)), list(map(slices_of, chunks)))

    def __len__(self) -> int:
        return math.prod(map(len, self.cuts))

    def __iter__(self) -> Iterator[Block]:
        for number, core in enumerate(itertools.product(*self.cuts)):
            yield Block(number, core, self.with_halo(core))

    @property
    def extent(self) -> Region:
        """The box that the blocks cover."""
        return tuple(slice(parts[0].start, parts[-1].stop) for parts in self.cuts)

    def with_halo(self, core: Region) -> Region:
        """A box with its context, as far as the array goes."""
        return tuple(
            slice(max(part.start - halo, 0), min(part.stop + halo, size))
            for part, halo, size in zip(core, self.halo or [0] * len(core), self.shape, strict=True)
        )

    def zoomed(self, region: Region) -> Region:
        """Where a box of the input lies in the output."""
        return zoomed(region, self.zoom or [1] * len(region))

    def under(self, region: Region) -> Self:
        """Only the blocks that overlap a box."""
        cuts = [
            [part for part in parts if part.start < wanted.stop and wanted.start < part.stop]
            for parts, wanted in zip(self.cuts, region, strict=True)
        ]
        return replace(self, cuts=cuts)
