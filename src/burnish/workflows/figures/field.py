"""The field of view that all panels show, and each image's pixels in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.core.image import Image, plane_axes

# Limits on a panel's longer side, in pixels. A small image is enlarged by a whole factor.
_MIN_SIDE = 384
_MAX_SIDE = 2048


@dataclass(frozen=True)
class FieldOfView:
    """A box in world coordinates, and its shape in pixels on the page."""

    start: Doubles
    size: Doubles
    shape: tuple[int, int]

    @classmethod
    def shared_by(cls, images: Sequence[Image]) -> Self:
        """What all the images cover, at the finest one's pixel size or a whole multiple."""
        steps, corners = np.array([_in_plane(i, i.scale) for i in images]), []
        for image, step in zip(images, steps, strict=True):
            first = _in_plane(image, image.translate) - step / 2
            corners.append(np.sort([first, first + step * _in_plane(image, image.shape)], 0))
        start, stop = np.max(corners, 0)[0], np.min(corners, 0)[1]
        if (stop <= start).any():
            raise ValueError("The images do not overlap. Choose images of the same region.")
        pixels = (stop - start) / abs(steps).min()
        zoom = min(math.ceil(_MIN_SIDE / pixels.max()), _MAX_SIDE / pixels.max())
        rows, columns = np.maximum(np.rint(pixels * zoom), 1).astype(int).tolist()
        return cls(start, stop - start, (rows, columns))

    def sampled(self, image: Image, position: Sequence[float]) -> NDArray[Any]:
        """The nearest pixels. `position` has world coordinates for the last `outer_axes`."""
        plane, key, picks = plane_axes(image.axes), {}, []
        for axis, start, size, count in zip(plane, self.start, self.size, self.shape, strict=True):
            at = image.axes.index(axis)
            wanted = _nearest(image, at, start + size * (np.arange(count) + 0.5) / count)
            first, stride = int(wanted.min()), max(int(np.ptp(wanted)) // count, 1)
            key[at] = slice(first, int(wanted.max()) + 1, stride)
            picks.append((wanted - first) // stride)
        for at, place in zip(outer_axes(image)[::-1], position[::-1], strict=False):
            key[at] = slice(index := int(_nearest(image, at, place)), index + 1)
        others = {at: slice(1) for at in outer_axes(image)}
        box = image.data[tuple((others | key).get(at, slice(3)) for at in range(len(image.axes)))]
        pixels = np.moveaxis(np.asarray(box), [image.axes.index(axis) for axis in plane], [0, 1])
        colour = (3,) if image.axes.endswith("S") else ()
        pixels = pixels.reshape(pixels.shape[:2] + colour)
        return pixels[np.ix_(*picks)]

    def on_page(self, image: Image, points: Any) -> Doubles:
        """Where `(row, column)` points of an image lie in a panel."""
        world = _in_plane(image, image.translate) + _in_plane(image, image.scale) * points
        return np.asarray((world - self.start) / self.size * self.shape - 0.5)


def outer_axes(image: Image) -> list[int]:
    """The axes that have a slider."""
    return [at for at, axis in enumerate(image.axes) if axis not in plane_axes(image.axes) + "S"]


def _in_plane(image: Image, values: Sequence[float]) -> Doubles:
    return np.array([values[image.axes.index(axis)] for axis in plane_axes(image.axes)], float)


def _nearest(image: Image, axis: int, world: Any) -> NDArray[np.intp]:
    index = np.rint((world - image.translate[axis]) / image.scale[axis])
    return np.asarray(np.clip(index, 0, image.shape[axis] - 1), np.intp)
