"""Taking the background away, as methods for the runner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, float_type
from burnish.core.contract import Footprint, Tile
from burnish.core.image import Image, plane_axes
from burnish.core.progress import Progress
from burnish.segmentation.background import cells_for, fit_background
from burnish.segmentation.model import BackgroundModel
from burnish.segmentation.scale import FINEST
from burnish.segmentation.smoothing import blurred, blurred_along
from burnish.segmentation.splines import Plane

_LARGEST_WHOLE = 2048 * 2048  # pixels
_WIDEST_HALO = 768
_LONGEST_BLUR = 3.0
_SKIRT = 0.4  # of the highest value nearby, below which a pixel belongs to that value's blur


def whole_axes(image: Image) -> str:
    """The axes that are not split: a plane that is small enough is decomposed in one piece."""
    plane = plane_axes(image.axes)
    return "S" + plane * (math.prod(image.sizes[axis] for axis in plane) <= _LARGEST_WHOLE)


@dataclass(frozen=True)
class _Decomposing:
    dtype: ClassVar[DTypeLike | None] = None

    footprint: Footprint
    places: tuple[int, int]
    """Which of the image's axes are its rows and its columns."""

    @classmethod
    def of(cls, image: Image, axes: str, models: Sequence[BackgroundModel]) -> Self:
        """The method for an image whose channels model so, on tiles with these axes."""
        halo = min(math.ceil(3 * max(model.spacing for model in models)) + 16, _WIDEST_HALO)
        halos, dtype = dict.fromkeys(axes[:2], halo), cls.dtype
        footprint = Footprint(axes, halos, whole_axes(image), outputs=2, dtype=dtype)
        return cls(footprint, (image.axes.index(axes[0]), image.axes.index(axes[1])))

    def _split(
        self, tile: Tile, model: BackgroundModel, progress: Progress
    ) -> tuple[Plane, Floats]:
        plane = model.plane(tile, (tile.origin[self.places[0]], tile.origin[self.places[1]]))
        if not plane.usable.any():
            return plane, np.zeros_like(plane.values)
        return plane, fit_background(
            cells_for(plane, model.size), model.spacing, progress
        ).at_pixels()


@dataclass(frozen=True)
class Separation(_Decomposing):
    """Gives the background and the foreground, which add up to the image."""

    def apply(self, tile: Tile, state: BackgroundModel, progress: Progress) -> NDArray[Any]:
        """Colours are decomposed one by one. Alpha goes to both."""
        pixels = np.atleast_3d(tile.pixels).astype(float_type(tile.pixels))
        usable = np.atleast_3d(tile.usable())
        background, foreground = parts = np.stack([pixels, pixels])
        colours = min(pixels.shape[2], 3)
        for i in range(colours):
            one = Tile(pixels[..., i], usable[..., i], tile.origin)
            surface = self._split(one, state, progress.step(i, colours))[1].astype(pixels.dtype)
            np.copyto(background[..., i], surface * state.unit + state.offset, where=one.usable())
            foreground[..., i] = 0
            np.subtract(one.pixels, background[..., i], foreground[..., i], where=one.usable())
        return parts.reshape(2, *tile.pixels.shape)


@dataclass(frozen=True)
class Contrast(_Decomposing):
    """Gives two cleaned foregrounds, in the units of `BackgroundModel.plane`, and NaN where unusable.

    The height tells objects from noise. The contrast, which is sharper, gives their outlines.
    """

    dtype = np.float32

    def apply(self, tile: Tile, state: BackgroundModel, progress: Progress) -> NDArray[Any]:
        """The contrast and the height of one tile."""
        plane, background = self._split(tile, state, progress.part(0, 0.333))
        rest = (plane.values - background) * plane.usable
        rest /= np.clip(1 + state.gain * (background - state.light), 0.5, 2)
        seen = blurred(plane.usable.astype(np.float32), state.blur, zero_outside=True)
        height: Floats = blurred(rest, state.blur, zero_outside=True) / np.maximum(seen, 0.01)
        progress(0.4)
        if state.size > FINEST:
            height = blurred_along(height, min((state.size - FINEST) / 3, _LONGEST_BLUR))
        progress(0.7)
        window = 2 * max(int(state.size / 6), 1) + 1
        broad = ndimage.grey_opening(height, window)
        contrast = 2 * height - broad  # What is thin has lost height to blur, so it counts twice.
        progress(0.9)
        nearby = np.maximum(
            ndimage.maximum_filter(broad, window), ndimage.maximum_filter(height, 3)
        )
        contrast *= height > _SKIRT * nearby
        # Fewer pixels are averaged at a border, so a height means less there.
        near = blurred(plane.usable.astype(np.float32), max(state.blur, 1.5), zero_outside=True)
        return np.where(plane.usable, np.stack([contrast, height * near]), np.float32("nan"))
