"""Where the rays of a scan run, and how they become the parallel views that FBP needs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.angles import (
    directions_in,
    is_full_turn,
    missing_wedge,
    opposite_views,
    view_positions,
)
from burnish.tomography.fan import FanProjector
from burnish.tomography.projector import Projector

Projecting = Projector | FanProjector

_SEAM = 16  # columns over which a view fades into the mirror of its opposite
# With fewer views than this for each column, FBP's streaks are worse than ordinary noise. The
# sampling theorem asks for pi / 2, and synchrotrons usually take 0.4 to 1.
_VIEWS_PER_COLUMN = 1 / 3


@dataclass(frozen=True, eq=False)
class Geometry:
    """Lengths are in columns, as wide as they are at the axis."""

    angles: Doubles
    """In degrees."""
    center: float
    """The column that the axis of rotation falls on."""
    source: float = math.inf
    """How far the source is from the axis: below it at angle 0, or above it if negative."""
    tilt: float = 0.0
    """How many columns the axis moves from one detector row to the next."""

    def at_height(self, rows: float) -> Geometry:
        """The geometry this many rows past the one that `center` is for."""
        return replace(self, center=self.center + self.tilt * rows) if self.tilt else self

    def projector(self, width: int, size: int) -> Projecting:
        """Between an image of `size` pixels a side and views of `width` columns."""
        if math.isinf(self.source):
            return Projector(self.angles, width, self.center, size)
        return FanProjector(self.angles, width, self.center, size, self.source)

    def wedge(self, width: int) -> float:
        """The range of directions, in degrees, in which some column has no ray."""
        gap = missing_wedge(self.angles, 360)
        if math.isinf(self.source) or not gap:
            return missing_wedge(self.angles)
        fan = np.ptp(np.arctan((np.array([0, width - 1]) - self.center) / self.source))
        short_by = gap - 180 + math.degrees(fan) - 2 * (360 - gap) / len(self.angles)
        return max(missing_wedge(self.angles), min(short_by, 180), 0)

    def suits_fbp(self, width: int) -> bool:
        """Whether the views are close enough, and go far enough round."""
        # Opposite views of a fan hold different rays.
        count = directions_in(self.angles if math.isinf(self.source) else self.angles / 2)
        return count >= _VIEWS_PER_COLUMN * width and not self.wedge(width)

    def parallel(self, views: Floats) -> tuple[Floats, Geometry]:
        """Parallel views, as complete as the scan allows, and their geometry."""
        views, geometry = self.rebinned(views)
        if not is_full_turn(geometry.angles):
            return views, geometry
        views, center = _widened(views, geometry.angles, geometry.center)
        return views, Geometry(geometry.angles, center)

    def rebinned(self, views: Floats) -> tuple[Floats, Geometry]:
        """Fan-beam views on a flat detector, rebinned to parallel ones."""
        if math.isinf(self.source):
            return views, self
        offsets = np.arange(views.shape[1]) - self.center
        limits = np.sort(np.sin(np.arctan(offsets[[0, -1]] / self.source)))
        fan_angles = np.arcsin(np.clip(offsets / self.source, *limits))
        angles = self._complete_angles(np.degrees(fan_angles))
        order, rows = view_positions(self.angles, angles[:, None] + np.degrees(fan_angles))
        columns = np.broadcast_to(self.center + self.source * np.tan(fan_angles), rows.shape)
        rays = ndimage.map_coordinates(views[order], [rows, columns], mode="nearest")
        return rays, Geometry(angles, self.center)

    def _complete_angles(self, fan_angles: Doubles) -> Doubles:
        """The directions in which every column has a ray, or else the nearest to that."""
        if is_full_turn(self.angles):
            return self.angles
        taken = np.unwrap(self.angles, period=360)
        first, last = taken.min() - fan_angles.min(), taken.max() - fan_angles.max()
        step = np.ptp(taken) / max(len(taken) - 1, 1)
        if last - first + 2 * step < 180:  # A ray that is missing comes from the nearest view.
            middle, span = (taken.min() + taken.max()) / 2, min(np.ptp(taken), 180 - step)
            first, last = middle - span / 2, middle + span / 2
        return np.linspace(first, last, round((last - first) / (step or 1)) + 1)


class Rays(NamedTuple):
    """The line integrals of some neighbouring detector rows, as `(row, angle, column)`."""

    views: Floats
    geometries: list[Geometry]
    """One for each row."""
    variance: Floats | None = None
    """Of each line integral, for the methods that weigh them."""

    def binned(self) -> Rays:
        """What a detector with columns of twice the width would have measured."""

        def pairs(values: Floats) -> Floats:
            return (values[..., :-1:2] + values[..., 1::2]) / 2

        geometries = [
            replace(each, center=(each.center - 0.5) / 2, source=each.source / 2)
            for each in self.geometries
        ]
        variance = None if self.variance is None else pairs(self.variance) / 2
        return Rays(pairs(self.views), geometries, variance)


def _widened(views: Floats, angles: Doubles, center: float) -> tuple[Floats, float]:
    """A full turn with an offset axis, its short side completed from the opposite views."""
    width = views.shape[1]
    if center > (width - 1) / 2 + 1:
        flipped, _ = _widened(views[:, ::-1], angles, width - 1 - center)
        return flipped[:, ::-1], center
    if (added := math.floor(width - 1 - 2 * center)) < 2:
        return views, center
    seam = int(np.clip(2 * center, 0, min(_SEAM, added)))
    mirrored = 2 * center - np.arange(-added, seam)
    left = np.minimum(mirrored.astype(int), width - 2)
    share, opposite = (mirrored - left).astype(np.float32), opposite_views(views, angles)
    reflected = opposite[:, left] * (1 - share) + opposite[:, left + 1] * share
    widened = np.hstack([reflected[:, :added], views])
    fade = np.linspace(1, 0, seam + 2, dtype=np.float32)[1:-1]
    widened[:, added : added + seam] += fade * (reflected[:, added:] - views[:, :seam])
    return widened, center + added
