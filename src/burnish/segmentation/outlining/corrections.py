"""How far a correcting click or stroke reaches.

A mark far from the boundary changes much, and one close to it changes little. Distances are the
travel times of fronts, so a mark reaches along a vessel and not through its wall.
"""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.segmentation.outlining.front import spread
from burnish.segmentation.outlining.grids import (
    Box,
    binned,
    blurred,
    box_around,
    enlarged,
    longer_side,
)
from burnish.segmentation.outlining.growing import Appearance

_WORKING_SIDE = 192  # A larger box is binned to about this side.
_BLUR = 1.5
_MARGIN = 8

# These are fitted, with simulated clicks in the middle of the largest error.
_REACH = 2.0  # times the mark's distance from the boundary
_TOLERANCE = 0.5  # the difference that halves a front's speed, over the box's deviation
_FLAT_COST = 0.5  # of crossing even ground, where the mean squared slope costs 1
_OUTSIDE_DELAY = 1.4  # Outside marks lie closer to the true boundary than inside marks do.


def room_to_add(pixels: Floats, stroke: Mask, region: Mask) -> Mask:
    """The pixels that a stroke beyond a region may add to it."""
    both = region | stroke
    box = box_around(both, round(_REACH * longer_side(box_around(both))))
    room = np.zeros_like(stroke)
    room[box] = _vicinity(_smooth(pixels, box), stroke[box], region[box])
    return room


def cut_away(pixels: Floats, region: Mask, own: Mask, rivals: Mask, outside: Mask) -> Mask:
    """The pixels that a region loses to the marks within it that are not its `own`."""
    box = box_around(region, _MARGIN)
    smooth, factor = working = _smooth(pixels, box)
    slope = np.square([ndimage.sobel(each, axis) for each in smooth for axis in (0, 1)]).sum(0)
    cost = _FLAT_COST + slope / (slope.mean() + 1e-12)
    shape = region[box].shape

    def ahead(marks: Mask, delay: float) -> Mask:
        lead = _arrival(cost, own[box], factor) - delay * _arrival(cost, marks[box], factor)
        return np.asarray(enlarged(lead, factor, shape) > 0)

    lost = rivals | outside
    if rivals.any():
        lost[box] |= ahead(rivals, 1)
    if outside.any():
        strokes, count = ndimage.label(outside[box], np.ones((3, 3)))
        near = np.zeros(shape, bool)
        for number in range(1, count + 1):
            near |= _vicinity(working, strokes == number, ~region[box])
        lost[box] |= near & ahead(outside, _OUTSIDE_DELAY)
    return lost


def _smooth(pixels: Floats, box: Box) -> tuple[Floats, int]:
    """A box of the plane at the working size, and the factor by which it was binned."""
    factor = max(1, round(longer_side(box) / _WORKING_SIDE))
    return blurred(binned(pixels[:, *box], factor), _BLUR), factor


def _vicinity(working: tuple[Floats, int], stroke: Mask, across: Mask) -> Mask:
    """What a stroke reaches, if `across` is the other side of the boundary."""
    if not across.any():
        return np.ones_like(stroke)
    smooth, factor = working
    seeds = binned(stroke, factor) > 0
    height = Appearance("even", np.median(smooth[:, seeds], axis=1)).height(smooth)
    cost = 1 + np.square(height / (_TOLERANCE * smooth.std(axis=(1, 2)).mean() + 1e-6))
    limit = _REACH * (_arrival(cost, across, factor)[seeds].mean() + 1)
    arrival = enlarged(_arrival(cost, stroke, factor), factor, stroke.shape)
    return np.asarray((arrival < limit) | stroke)


def _arrival(cost: Floats, marks: Mask, factor: int) -> Floats:
    return spread(cost, binned(marks, factor) > 0, cost.size)[1].astype(np.float32)
