"""One region in one plane, in keeping with the user's marks."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.segmentation.outlining.contour import settle
from burnish.segmentation.outlining.corrections import cut_away, room_to_add
from burnish.segmentation.outlining.grids import blurred, box_around, depth_in
from burnish.segmentation.outlining.growing import Appearance, grow

_BLUR = 1.5
_FADED = 0.5  # A region has ended where it keeps less than this share of its first contrast.
_CORE = 0.6  # The next plane's seeds lie deeper in the region than this share of its radius.


class Marks(NamedTuple):
    """What the user has said about a plane, as seen from one region."""

    own: Mask
    rivals: Mask
    """The marks of other regions."""
    outside: Mask


class Section(NamedTuple):
    """A region in one plane."""

    mask: Mask
    seeds: Mask
    appearance: Appearance
    contrast: float
    """In the plane where it was marked."""


def first_section(pixels: Floats, stroke: Mask, marks: Marks, known: Mask) -> Section:
    """The region around a click or stroke, which is a correction if some is `known` already."""
    barred = ~room_to_add(pixels, stroke, known) if known.any() else np.zeros_like(stroke)
    return _section(pixels, stroke, marks, barred, None)


def next_section(pixels: Floats, last: Section, marks: Marks) -> Section | None:
    """The same region in the next frame or slice, or None if it has ended."""
    remains = last.mask & looks_like(pixels, last) & ~marks.outside & ~marks.rivals
    if not remains.any():
        return None
    # Each seed moves only as far as the core. The whole core as seeds would let every leak grow on.
    box, seeds = box_around(remains | last.seeds), np.zeros_like(remains)
    depth = depth_in(remains[box])
    nearest = ndimage.distance_transform_edt(depth <= _CORE * depth.max(), None, False, True)
    seeds[box][*nearest[:, last.seeds[box]]] = True
    section = _section(pixels, seeds, marks, np.zeros_like(seeds), last)
    if section.contrast <= _FADED * last.contrast:
        return None
    return section._replace(contrast=last.contrast)


def looks_like(pixels: Floats, section: Section) -> Mask:
    """The pixels that are closer to a region's value than to that of its rim."""
    return section.appearance.height(blurred(pixels, _BLUR)) < section.contrast / 2


def _section(
    pixels: Floats, seeds: Mask, marks: Marks, barred: Mask, last: Section | None
) -> Section:
    """Marks that the region obeys anyway do not change it. The others cut pieces from it."""
    polarity, previous = (last.appearance.polarity, last.mask) if last else (None, None)
    rough, appearance = grow(pixels, seeds, barred, polarity, previous)
    mask, contrast = settle(pixels, rough, appearance, seeds, barred)
    rivals, outside = marks.rivals & mask, marks.outside & mask
    if rivals.any() or outside.any():
        own = marks.own & mask | seeds
        lost = cut_away(pixels, mask, own, rivals, outside) & ~own
        barred = barred | lost | marks.rivals | marks.outside
        rough, appearance = grow(pixels, seeds, barred | ~mask, polarity, previous)
        mask, contrast = settle(pixels, rough, appearance, seeds, barred)
    return Section(mask, seeds, appearance, contrast)
