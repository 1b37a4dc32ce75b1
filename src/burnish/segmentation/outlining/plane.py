"""One region in one plane, in keeping with the user's marks."""

from typing import NamedTuple

import numpy as np

from burnish.core.arrays import Floats, Mask
from burnish.segmentation.outlining.contour import settle
from burnish.segmentation.outlining.front import spread
from burnish.segmentation.outlining.grids import (
    binned,
    blurred,
    box_around,
    depth_in,
    enlarged,
    longer_side,
)
from burnish.segmentation.outlining.growing import Appearance, grow

_CONTEST_SIDE = 192  # Marks contest their ground on a plane that is binned to about this side.
_CONTEST_BLUR = 1.5
_FLAT_COST = 0.5  # fitted: the cost of even ground, over that of the mean squared slope
_OUTSIDE_DELAY = 2.0  # fitted: users mark what is outside close to where the boundary belongs
_FADED = 0.35  # A region has ended where it keeps less than this share of its first contrast.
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
    appearance: Appearance
    contrast: float
    """In the plane where it was marked."""


def section_at(pixels: Floats, seeds: Mask, marks: Marks, last: Section | None = None) -> Section:
    """The region around the seeds. Marks that it obeys anyway do not change it."""
    polarity, previous = (last.appearance.polarity, last.mask) if last else (None, None)
    foreign = (marks.rivals | marks.outside) & ~seeds
    heeded = barred = np.zeros_like(seeds)
    for is_last_try in (False, False, True):
        rough, appearance = grow(pixels, seeds, barred, polarity, previous)
        mask, contrast = settle(pixels, rough, appearance, seeds, barred)
        if is_last_try or not (mask & foreign).any():
            break
        heeded = foreign if heeded.any() else foreign & mask
        against = Marks(marks.own | seeds, marks.rivals & heeded, marks.outside & heeded)
        barred = _lost_ground(pixels, against) & ~seeds
    return Section(mask & ~foreign, appearance, contrast)


def next_section(pixels: Floats, last: Section, marks: Marks) -> Section | None:
    """The same region in the next frame or slice, or None if it has ended."""
    remains = last.mask & looks_like(pixels, last) & ~marks.outside & ~marks.rivals
    if not remains.any():
        return None
    box, seeds = box_around(remains), np.zeros_like(remains)
    depth = depth_in(remains[box])
    seeds[box] = depth > _CORE * depth.max()
    section = section_at(pixels, seeds, marks, last)
    if section.contrast <= _FADED * last.contrast:
        return None
    return section._replace(contrast=last.contrast)


def looks_like(pixels: Floats, section: Section) -> Mask:
    """The pixels that are closer to a region's value than to that of its rim."""
    return section.appearance.height(blurred(pixels, _CONTEST_BLUR)) < section.contrast / 2


def _lost_ground(pixels: Floats, marks: Marks) -> Mask:
    """The pixels that a front from the other marks reaches first. Edges slow every front."""
    marked = marks.own | marks.rivals | marks.outside
    box = box_around(marked, 2 * longer_side(box_around(marked)) + 16)
    factor = max(1, round(longer_side(box) / _CONTEST_SIDE))
    smooth = blurred(binned(pixels[:, *box], factor), _CONTEST_BLUR)
    steps = np.gradient(np.pad(smooth, [(0, 0), (1, 1), (1, 1)], "edge"), axis=(1, 2))
    slope = np.square(steps).sum(axis=(0, 1))[1:-1, 1:-1]
    cost = _FLAT_COST + slope / (slope.mean() + 1e-12)
    own, rivals, outside = (
        spread(cost, binned(mask[box], factor) > 0, cost.size)[1] for mask in marks
    )
    lead = own - np.minimum(rivals, _OUTSIDE_DELAY * outside)
    lost = marks.rivals | marks.outside
    lost[box] |= enlarged(lead.astype(np.float32), factor, lost[box].shape) > 0
    return lost
