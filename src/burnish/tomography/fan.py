"""The fan-beam projector and its transpose: each ray is interpolated from close parallel views."""

import math

import numpy as np
from scipy import sparse

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.projector import Projector

_VIEWS_PER_PIXEL = math.pi / 2  # in a half turn, so that the rim moves a pixel from one to the next
_FINENESS = 2  # rays in a column of those views, so that interpolating them hardly blurs
_TAPS = np.arange(-1, 3)  # of the cubic interpolation between columns


class FanProjector:
    """Like `Projector`, for a flat detector and a source at a distance of `source` columns."""

    def __init__(
        self, angles: Doubles, width: int, center: float, size: int, source: float
    ) -> None:
        slants = np.arctan((np.arange(width) - center) / source)
        offsets = source * np.sin(slants)
        reach = math.ceil(abs(offsets).max()) + len(_TAPS)
        self._columns = _cubic_interpolation(
            _FINENESS * (offsets + reach), _FINENESS * 2 * reach + 1
        )
        self._half_turn = math.ceil(_VIEWS_PER_PIXEL * size)
        directions, step = angles[:, None] - np.degrees(slants), 180 / self._half_turn
        places = (directions - directions.min()) / step % (2 * self._half_turn)
        self._before = places.astype(np.intp) * width + np.arange(width)
        self._share = (places % 1).astype(np.float32)
        self._shape = int(places.max()) + 2, width
        # Views beyond the half turn are mirror images of those within it.
        needed = directions.min() + step * np.arange(min(self._shape[0], self._half_turn))
        self._parallel = Projector(needed, 2 * reach + 1, reach, size)

    def project(self, image: Floats) -> Floats:
        """The line integrals, in pixels."""
        views = self._parallel.project(image, _FINENESS)
        views = np.vstack([views, views[:, ::-1], views[:1]])[: self._shape[0]]
        rays = (views @ self._columns).ravel()
        before, after = rays[self._before], rays[self._before + self._shape[1]]
        return np.asarray(before + self._share * (after - before))

    def back_project(self, views: Floats) -> Floats:
        """The transpose of `project`."""
        (count, width), half = self._shape, self._half_turn
        places, later = self._before.ravel(), (views * self._share).ravel()
        rays = np.bincount(places, views.ravel() - later, count * width)
        rays += np.bincount(places + width, later, count * width)
        spread = rays.reshape(count, width).astype(np.float32) @ self._columns.T
        within, mirrored, repeated = np.split(spread, [half, 2 * half])
        within[: len(mirrored)] += mirrored[:, ::-1]
        within[: len(repeated)] += repeated
        return self._parallel.back_project(np.ascontiguousarray(within), _FINENESS)


def _cubic_interpolation(places: Doubles, count: int) -> sparse.csr_array:
    """The matrix that takes rows of `count` samples to these places, by Catmull and Rom's cubic."""
    samples = places.astype(int)[:, None] + _TAPS
    away = abs(samples - places[:, None])
    near, far = np.polyval([1.5, -2.5, 0, 1], away), np.polyval([-0.5, 2.5, -4, 2], away)
    weights = np.where(away < 1, near, far).astype(np.float32)
    entries = samples.ravel(), np.arange(len(places)).repeat(len(_TAPS))
    return sparse.csr_array((weights.ravel(), entries), (count, len(places)))
