"""The field of view that all panels show, and each image's pixels in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, sliceable
from burnish.core.image import Image, plane_axes

_MOST_PIXELS_HELD = 4096**2  # of a plane. A larger one is read at a stride, each time.
_MOST_PROFILE_POINTS = 2048


@dataclass(frozen=True)
class FieldOfView:
    """A box in world coordinates, down and across."""

    start: Doubles
    size: Doubles
    step: float
    """The side of the finest pixel that is shown in it."""

    @classmethod
    def shared_by(cls, images: Sequence[Image]) -> Self:
        """What all the images cover."""
        edges = [[(-0.5, -0.5), _in_plane(image, image.shape) - 0.5] for image in images]
        corners = np.sort([*map(world_points, images, edges, strict=True)], 1)
        start, stop = corners[:, 0].max(0), corners[:, 1].min(0)
        if (stop <= start).any():
            raise ValueError("The images do not overlap. Choose images of the same region.")
        return cls(start, stop - start, min(abs(_in_plane(i, i.scale)).min() for i in images))

    def part(self, corners: Doubles) -> Self:
        """What lies between two corners."""
        start, stop = np.sort(corners, 0).clip(self.start, self.start + self.size)
        if (stop <= start).any():
            raise ValueError("The inset covers none of the image. Give two opposite corners in it.")
        return type(self)(start, stop - start, self.step)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top."""
        (top, left), (bottom, right) = self.start, self.start + self.size
        return left, right, bottom, top

    def plane(self, image: Image, position: Sequence[float]) -> Image:
        """An image's slice in this field. `position` is in the world, along the last outer axes."""
        outer = outer_axes(image)
        key: dict[int, int | slice] = dict.fromkeys(outer, 0)
        for at, place in zip(outer[::-1], position[::-1], strict=False):
            key[at] = int(_nearest(image, at, place))
        rows, columns = within = [image.axes.index(axis) for axis in plane_axes(image.axes)]
        first = []
        for at, start, size in zip(within, self.start, self.size, strict=True):
            low, high = np.sort(_nearest(image, at, np.array([start, start + size]))).tolist()
            key[at] = slice(low, high + 1)
            first.append(low)
        data = sliceable(image.data)[tuple(key.get(at, slice(3)) for at in range(len(image.axes)))]
        data = data.swapaxes(0, 1) if columns < rows else data
        return Image(
            np.asarray(data) if math.prod(data.shape[:2]) <= _MOST_PIXELS_HELD else data,
            "YXS"[: data.ndim],
            tuple(_in_plane(image, image.scale)),
            tuple(world_points(image, first)),
        )

    def sampled(self, plane: Image, shape: Sequence[int]) -> NDArray[Any]:
        """A plane's nearest pixels, on a grid of this shape over the field."""
        key, picks = [], []
        for at, count in enumerate(shape):
            centres = self.start[at] + self.size[at] * (np.arange(count) + 0.5) / count
            wanted = _nearest(plane, at, centres)
            first, stride = int(wanted.min()), max(int(np.ptp(wanted)) // count, 1)
            key.append(slice(first, int(wanted.max()) + 1, stride))
            picks.append((wanted - first) // stride)
        return np.asarray(plane.data[tuple(key)]).take(picks[0], 0).take(picks[1], 1)


def profile_of(plane: Image, line: Doubles) -> tuple[Doubles, Doubles]:
    """The distances along a line in the world, and a plane's values there: NaN beyond its edge."""
    ends = (line - plane.translate[:2]) / plane.scale[:2]
    count = min(math.ceil(math.dist(*ends)) + 1, _MOST_PROFILE_POINTS)
    points, last = np.linspace(ends[0], ends[1], count), np.subtract(plane.shape[:2], 1)
    low, high = np.floor(ends.min(0)).clip(0, last), np.ceil(ends.max(0)).clip(0, last)
    stride = int((high - low).max()) // _MOST_PROFILE_POINTS + 1
    box = tuple(slice(int(a), int(b) + 1, stride) for a, b in zip(low, high, strict=True))
    grey = np.atleast_3d(np.asarray(plane.data[box])).mean(2, float)
    values = ndimage.map_coordinates(grey, (points - low).T / stride, order=1, mode="nearest")
    inside = ((points >= -0.5) & (points <= last + 0.5)).all(1)
    return np.linspace(0, math.dist(*line), count), np.where(inside, values, np.nan)


def world_points(image: Image, points: Any) -> Doubles:
    """Where `(row, column)` points of an image lie in the world."""
    return np.asarray(_in_plane(image, image.translate) + _in_plane(image, image.scale) * points)


def outer_axes(image: Image) -> list[int]:
    """The axes that have a slider."""
    return [at for at, axis in enumerate(image.axes) if axis not in plane_axes(image.axes) + "S"]


def _in_plane(image: Image, values: Sequence[float]) -> Doubles:
    return np.array([values[image.axes.index(axis)] for axis in plane_axes(image.axes)], float)


def _nearest(image: Image, axis: int, world: Any) -> NDArray[np.intp]:
    index = np.rint((world - image.translate[axis]) / image.scale[axis])
    return np.asarray(np.clip(index, 0, image.shape[axis] - 1), np.intp)
