"""Subtracting the background, tile by tile, for the executor. `background` cites the method."""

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
from burnish.segmentation.background import fit_background
from burnish.segmentation.model import BackgroundModel
from burnish.segmentation.scale import FINEST
from burnish.segmentation.smoothing import blurred, blurred_along
from burnish.segmentation.splines import MaskedPlane

# Chosen by trial.
_MAX_UNTILED = 2048 * 2048  # pixels of a plane that is decomposed in one piece
_MAX_HALO = 768  # pixels
_MAX_ORIENTED_BLUR = 3.0  # pixels: the sigma along lines and edges
_GAIN_LIMITS = (0.5, 2)  # of the correction for uneven illumination
_MIN_PEAK_SHARE = 0.4  # A pixel below this share of a nearby peak is only that peak's blur.
_STRAY_LIGHT = 0.1  # of the background's brightness, which keeps the absorbance of black finite
_MIN_BORDER_BLUR = 1.5  # pixels over which the height fades towards a border


def whole_axes(image: Image) -> str:
    """The axes that are not split: a plane that is small enough is decomposed in one piece."""
    plane = plane_axes(image.axes)
    is_small = math.prod(image.sizes[axis] for axis in plane) <= _MAX_UNTILED
    return "S" + plane if is_small else "S"


@dataclass(frozen=True)
class _Decomposing:
    dtype: ClassVar[DTypeLike | None] = None

    footprint: Footprint
    plane_indices: tuple[int, int]
    """Which of the image's axes are its rows and its columns."""

    @classmethod
    def of(cls, image: Image, axes: str, models: Sequence[BackgroundModel]) -> Self:
        """The method for an image with a model for each channel, on tiles with these axes."""
        halo = min(math.ceil(3 * max(model.spacing for model in models)) + 16, _MAX_HALO)
        halos, dtype = dict.fromkeys(axes[:2], halo), cls.dtype
        footprint = Footprint(axes, halos, whole_axes(image), outputs=2, dtype=dtype)
        return cls(footprint, (image.axes.index(axes[0]), image.axes.index(axes[1])))

    def _fit_background(
        self, tile: Tile, model: BackgroundModel, progress: Progress
    ) -> tuple[MaskedPlane, Floats]:
        rows, columns = self.plane_indices
        plane = model.plane(tile, (tile.origin[rows], tile.origin[columns]))
        if not plane.usable.any():
            return plane, np.zeros_like(plane.values)
        background = fit_background(model.bins(plane), model.spacing, progress)
        return plane, background.at_pixels()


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
            _, fitted = self._fit_background(one, state, progress.step(i, colours))
            surface = fitted.astype(pixels.dtype)
            np.copyto(background[..., i], surface * state.unit + state.offset, where=one.usable())
            foreground[..., i] = 0
            np.subtract(one.pixels, background[..., i], foreground[..., i], where=one.usable())
        return parts.reshape(2, *tile.pixels.shape)


@dataclass(frozen=True)
class Contrast(_Decomposing):
    """Gives two smoothed maps of the foreground, with NaN where a pixel is unusable.

    The height tells objects from noise. The contrast, which is sharper, gives their outlines. Both
    are in the units of `BackgroundModel.plane`.
    """

    dtype = np.float32

    def apply(self, tile: Tile, state: BackgroundModel, progress: Progress) -> NDArray[Any]:
        """The contrast and the height of one tile."""
        plane, background = self._fit_background(tile, state, progress.part(0, 0.333))
        residual: Floats = (plane.values - background) * plane.usable
        residual /= np.clip(1 + state.gain * (background - state.illumination), *_GAIN_LIMITS)
        if state.structure == "blobs" and state.unit < 0 < state.offset:
            residual = _absorbance(residual, background, state.offset / -state.unit)
        usable = plane.usable.astype(np.float32)
        coverage = np.maximum(blurred(usable, state.blur, zero_outside=True), 0.01)
        height: Floats = blurred(residual, state.blur, zero_outside=True) / coverage
        progress(0.4)
        if state.structure == "blobs":  # They are outlined on the height itself.
            fade = blurred(usable, max(state.blur, _MIN_BORDER_BLUR), zero_outside=True)
            return np.where(plane.usable, np.stack([height, height * fade]), np.float32("nan"))
        if state.size > FINEST:
            height = blurred_along(height, min((state.size - FINEST) / 3, _MAX_ORIENTED_BLUR))
        progress(0.7)
        window = 2 * max(int(state.size / 6), 1) + 1
        broad = ndimage.grey_opening(height, window)
        contrast = 2 * height - broad  # What is thin has lost height to blur, so it counts twice.
        progress(0.9)
        nearby = np.maximum(
            ndimage.maximum_filter(broad, window), ndimage.maximum_filter(height, 3)
        )
        contrast *= height > _MIN_PEAK_SHARE * nearby
        # Fewer pixels are averaged at a border, so a height means less there.
        fade = blurred(usable, max(state.blur, _MIN_BORDER_BLUR), zero_outside=True)
        return np.where(plane.usable, np.stack([contrast, height * fade]), np.float32("nan"))


def _absorbance(depth: Floats, background: Floats, black: float) -> Floats:
    """Stains add up in the logarithm, by Beer and Lambert's law. Small depths stay as they are."""
    light = np.maximum(black - background, 0) + np.float32(_STRAY_LIGHT * black)
    absorbed = np.minimum(depth / light, 1 / (1 + _STRAY_LIGHT))
    return np.asarray(-np.float32((1 + _STRAY_LIGHT) * black) * np.log1p(-absorbed))
