"""Boxes of pixels, as a slice for each axis."""

import itertools
from collections.abc import Sequence
from fractions import Fraction

Region = tuple[slice, ...]


def whole(shape: Sequence[int]) -> Region:
    """All of an array of this shape."""
    return tuple(slice(0, size) for size in shape)


def slices_of(lengths: tuple[int, ...]) -> list[slice]:
    """Consecutive slices of these lengths."""
    ends = itertools.accumulate(lengths)
    return [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]


def relative(region: Region, outer: Region) -> Region:
    """`region` in the coordinates of an array that holds `outer`."""
    pairs = zip(region, outer, strict=True)
    return tuple(slice(part.start - whole.start, part.stop - whole.start) for part, whole in pairs)


def shape_of(region: Region) -> tuple[int, ...]:
    """The lengths of a box."""
    return tuple(part.stop - part.start for part in region)


def zoomed(region: Region, zooms: Sequence[int | Fraction]) -> Region:
    """A box on a grid with so many pixels for each of its own. Boxes that touch still do."""
    pairs = zip(region, zooms, strict=True)
    return tuple(slice(int(part.start * zoom), int(part.stop * zoom)) for part, zoom in pairs)


def overlap(one: Region, other: Region) -> Region:
    """What two boxes share."""
    pairs = zip(one, other, strict=True)
    return tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs)


def centre_of(region: Region, most: Sequence[int]) -> Region:
    """The middle of a box, cut down to these lengths."""
    lengths = list(map(min, shape_of(region), most, strict=True))
    starts = [(part.start + part.stop - n) // 2 for part, n in zip(region, lengths, strict=True)]
    return tuple(slice(start, start + n) for start, n in zip(starts, lengths, strict=True))
