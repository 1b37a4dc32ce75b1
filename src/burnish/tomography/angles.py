"""What a list of angles covers, and views at angles between those that were taken."""

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats

_DECIMALS = 4  # Angles that agree to this many decimals are one direction.
# A gap in the angles is a missing wedge if it exceeds both of these. They were chosen by trial.
_WEDGE_RATIO = 3  # times the next widest gap
_MIN_WEDGE = 10  # degrees. The views on either side stand in for a narrower gap.


def _gaps(angles: Doubles, turn: float) -> tuple[Doubles, Doubles, NDArray[np.intp]]:
    """The distinct directions in order, the step after each, and which of them each view has."""
    directions, which = np.unique((angles % turn).round(_DECIMALS) % turn, return_inverse=True)
    return directions, np.diff(directions, append=directions[0] + turn), which


def missing_wedge(angles: Doubles, turn: float = 180) -> float:
    """The widest range without a view, in degrees, or 0 if it is an ordinary step."""
    *steps, widest = np.sort(_gaps(angles, turn)[1])
    is_wedge = not steps or widest > max(_WEDGE_RATIO * steps[-1], _MIN_WEDGE)
    return float(widest) if is_wedge else 0.0


def directions_in(angles: Doubles) -> int:
    """How many different directions the views have. Opposite views have the same."""
    return len(np.unique((angles % 180).round(2) % 180))


def is_full_turn(angles: Doubles) -> bool:
    """Whether every ray is seen from both of its ends."""
    return not missing_wedge(angles, 360) and bool(_gaps(angles, 360)[1].max() < 90)


def view_weights(angles: Doubles) -> Doubles:
    """The range of directions that each view stands for, in radians. Repeated views share."""
    _, steps, which = _gaps(angles, 180)
    if len(steps) > 1 and missing_wedge(angles):
        steps[steps.argmax()] = np.median(steps)  # The views beside a wedge do not stand for it.
    shares = (steps + np.roll(steps, 1)) / 2 / np.bincount(which)
    return np.radians(shares[which])


def view_positions(angles: Doubles, wanted: Doubles) -> tuple[NDArray[np.intp], Doubles]:
    """The views in order around the circle, and where each wanted angle falls in that order.

    The order runs on past both ends, so that any angle has a view on either side.
    """
    directions, first = np.unique((angles % 360).round(_DECIMALS) % 360, return_index=True)
    around = np.concatenate([directions[-1:] - 360, directions, directions[:1] + 360])
    order = np.concatenate([first[-1:], first, first[:1]])
    return order, np.interp(wanted % 360, around, np.arange(len(around)))


def opposite_views(views: Floats, angles: Doubles) -> Floats:
    """The views from 180 degrees further on, interpolated."""
    order, places = view_positions(angles, angles + 180)
    before = np.minimum(places.astype(int), len(order) - 2)
    share = (places - before).astype(np.float32)[:, None]
    return np.asarray(views[order[before]] * (1 - share) + views[order[before + 1]] * share)
