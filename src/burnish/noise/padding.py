"""Finds padding: areas that are too exactly constant to have been measured."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Mask

_LEAST_SIDE = 9  # of a constant square, in pixels: more than a flat block of a JPEG
_MOST_VALUES = 3  # such as a scanner's own padding value, black, and white
_ODDS = 1e-6  # the accepted chance of taking a measured pixel for padding
_REACH = 4  # pixels: the width of the fringe around a constant area
# The share of the fringe that may have the area's value too. Real padding measured 0.02 to 0.15,
# more where the noise beside it is clipped. Saturated areas measured 0.25 to 0.85.
_MOST_FRINGE = 0.22
_SIDES = np.arange(2, 129)
_LEAST_TILE = 32  # pixels a side, for an area without a sharp border


def find_padding(samples: NDArray[Any]) -> Mask:
    """Zero padding, black tiles, a stripped skull and the like, in `(samples, rows, columns)`."""
    found = np.zeros(samples.shape[1:], bool)
    edged = np.pad(samples, [(0, 0), (0, 1), (0, 1)], "edge")
    is_level = ((samples == edged[:, 1:, :-1]) & (samples == edged[:, :-1, 1:])).all(0)
    flat = _in_squares(is_level, _LEAST_SIDE - 1)
    for _ in range(_MOST_VALUES):
        if not flat.any():
            break
        values = np.array([plane[flat] for plane in samples])
        few = values[:, :: values.shape[1] // 256 | 1]
        commonest = few[:, (few[:, None] == few[..., None]).all(0).sum(0).argmax()]
        same = (samples == commonest[:, None, None]).all(0)
        found |= _improbable(same)
        flat &= ~same
    return found


def _improbable(same: Mask) -> Mask:
    """The pixels of one value that lie in squares too large to be chance.

    Padding has a sharp border. Saturated areas and the gaps between photons have ragged ones, and
    are data, so an area with a ragged border counts only if it is as large as a mosaic's tile.
    """
    area = _in_squares(same, _LEAST_SIDE)
    near = ~_all_within(~np.pad(area, _REACH), 2 * _REACH + 1) & ~area
    if not near.any():
        return area
    if _share(same, near) > _MOST_FRINGE:
        return _in_squares(same, max(_unlikely_side(same.mean()), _LEAST_TILE), or_strips=False)
    # Narrow inlets and the tips of corners hold no whole square.
    squares = _in_squares(same, _unlikely_side(_share(same, ~area)))
    for _ in range(3):
        edged = np.pad(squares, 1)
        squares |= same & (edged[2:, 1:-1] | edged[:-2, 1:-1] | edged[1:-1, 2:] | edged[1:-1, :-2])
    return squares


def _share(marked: Mask, among: Mask) -> float:
    return np.count_nonzero(marked & among) / np.count_nonzero(among)


def _unlikely_side(share: float) -> int:
    """The side of a square that pixels are unlikely to fill, if each has this probability."""
    return int(_SIDES[share ** (_SIDES**2) * _SIDES**2 < _ODDS].min(initial=_SIDES[-1]))


def _in_squares(marked: Mask, side: int, *, or_strips: bool = True) -> Mask:
    """The pixels in any wholly marked square, or in a strip as long that lies along the border."""
    reach = side - 1
    padded = np.pad(marked, reach, "edge" if or_strips else "constant")
    for rows, columns in itertools.product([slice(reach), slice(-reach, None)], repeat=2):
        padded[rows, columns] = False  # A corner's pixel alone is no strip.
    corners = _all_within(padded, side)
    return ~_all_within(~corners, side) if corners.any() else np.zeros_like(marked)


def _all_within(marked: Mask, side: int) -> Mask:
    """For each square, whether all of it is marked. The width that is covered doubles each step."""
    for _ in range(2):
        covered = 1
        while covered < side:
            step = min(covered, side - covered)
            marked, covered = marked[:, step:] & marked[:, :-step], covered + step
        marked = marked.T
    return marked
