"""Where the rays of a scan run, and how they become parallel views that FBP and POCS can use."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.angles import is_full_turn, opposite_views, view_positions

_SEAM = 16  # columns over which a view fades into the mirror of its opposite


@dataclass(frozen=True, eq=False)
class Geometry:
    """Lengths are in columns, as wide as they are at the axis."""

    angles: Doubles
    """In degrees."""
    center: float
    """The column that the axis of rotation falls on."""
    source: float = math.inf
    """How far the source is from the axis: below it at angle 0, or above it if negative."""

    def parallel(self, views: Floats) -> tuple[Floats, "Geometry"]:
        """Parallel views, as complete as the scan allows, and their geometry."""
        views, geometry = self.rebinned(views)
        if not is_full_turn(geometry.angles):
            return views, geometry
        views, center = _widened(views, geometry.angles, geometry.center)
        return views, Geometry(geometry.angles, center)

    def rebinned(self, views: Floats) -> tuple[Floats, "Geometry"]:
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
        """The directions in which every column has a ray."""
        if is_full_turn(self.angles):
            return self.angles
        taken = np.unwrap(self.angles, period=360)
        first, last = taken.min() - fan_angles.min(), taken.max() - fan_angles.max()
        step = np.ptp(taken) / max(len(taken) - 1, 1)
        if last - first + 2 * step < 180:
            raise ValueError(
                f"A fan {np.ptp(fan_angles):.1f} degrees wide needs a scan over "
                f"{180 + np.ptp(fan_angles):.1f} degrees or more, and this one covers "
                f"{np.ptp(taken):.1f}. Check the angles and the distances."
            )
        return np.linspace(first, last, round((last - first) / step) + 1)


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
