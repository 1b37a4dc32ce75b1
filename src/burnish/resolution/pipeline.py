"""The steps before and after any upscaler, which the executor applies to each tile."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Mask, float_type
from burnish.core.contract import Footprint, Tile
from burnish.core.parameters import Quality
from burnish.core.progress import Progress
from burnish.denoising.acquired import filter_acquired
from burnish.denoising.lowrank import LowRank
from burnish.denoising.pipeline import Denoising
from burnish.denoising.volumes import as_volume
from burnish.noise.holes import fill_holes
from burnish.noise.model import NoiseModel
from burnish.noise.padding import find_padding
from burnish.resolution.sensor import Sensor
from burnish.resolution.upscaler import Upscaler
from burnish.resolution.value_scale import ValueScale

# A real blur is never quite the one stated, so the samples always have some error. This floor is on
# the scale of `prior.RANGE`, and was chosen by trial.
_MIN_ERROR = 0.4
# A volume's tiles, in fine voxels, and its halo, in samples.
_VOLUME_TILE = (96, 192, 192)
_VOLUME_HALO = (4, 8, 8)
_LEAST_TILE = 8  # samples


@dataclass(frozen=True)
class Upscaling:
    """Fills holes, denoises and rescales the values, then upscales and restores the scale."""

    upscaler: Upscaler
    sensor: Sensor
    axes: str
    """The sensor's axes, and S after them for colour."""
    image_axes: str

    @property
    def footprint(self) -> Footprint:
        """A plane's halo keeps wavelet cells in line."""
        along = dict(zip(self.axes, self.sensor.axes, strict=False))
        zoom = {name: axis.factor for name, axis in along.items()}
        if len(along) == 2:
            halo = math.ceil((self.upscaler.halo + self.sensor.coarsest.reach) / 8) * 8
            return Footprint(self.axes, dict.fromkeys(along, halo), zoom=zoom)
        halos, longest = {}, {}
        for (name, axis), halo, side in zip(along.items(), _VOLUME_HALO, _VOLUME_TILE, strict=True):
            halos[name], longest[name] = halo + axis.reach, max(side // axis.factor, _LEAST_TILE)
        return Footprint(self.axes, halos, zoom=zoom, longest=longest)

    def apply(
        self, tile: Tile, state: tuple[NoiseModel, ValueScale], progress: Progress
    ) -> NDArray[Any]:
        """Upscale one tile. Holes, padding and alpha are enlarged by repeating pixels."""
        (noise, value_scale), pixels = state, tile.pixels.astype(float_type(tile.pixels))
        space, is_colour = self.axes.removesuffix("S"), self.axes.endswith("S")
        sensor = self.sensor.at([tile.origin[self.image_axes.index(axis)] for axis in space])
        blocks = sensor.nearest(np.moveaxis(pixels, -1, 0) if is_colour else pixels[None])
        samples, measured = self._denoised(pixels, tile.usable(), noise, progress.part(0, 0.05))
        if np.ptp(samples.reshape(len(samples), -1), axis=1).any():
            if sensor.coarsest.blur and not noise.is_silent:
                sigma = float(np.median(noise.level(samples[..., ::4, ::4]))) / value_scale.unit
                sensor = replace(sensor, error=max(sigma, _MIN_ERROR))
            components = value_scale.components(samples)
            fine = self.upscaler.upscale(components, sensor, progress.part(0.05, 1))
            values = value_scale.values(fine, pixels.dtype)
            np.copyto(blocks[:3], values, where=sensor.nearest(measured))
        return np.moveaxis(blocks, 0, -1) if is_colour else blocks[0]

    def _denoised(
        self, pixels: NDArray[Any], usable: Mask, noise: NoiseModel, progress: Progress
    ) -> tuple[NDArray[Any], Mask]:
        """Each colour with its holes filled, and where it was measured.

        Slices are denoised one by one, since thick ones need not look alike.
        """
        quality: Quality = "fast" if self.upscaler.quality == "fast" else "balanced"
        denoising = Denoising(LowRank(quality=quality), "YX")
        samples, known = as_volume(pixels, self.axes).copy(), as_volume(usable, self.axes)
        measured = known.copy()
        for index in range(count := samples.shape[1]):
            planes = samples[:, index]
            measured[:, index] &= ~find_padding(planes)
            planes[:] = list(map(fill_holes, planes, known[:, index], strict=True))
            denoised = partial(
                denoising.estimate, noise=noise, progress=progress.step(index, count)
            )
            filter_acquired(planes[:, None], known[:, index, None], denoised)
        shape = (len(samples), *pixels.shape[: len(self.sensor.axes)])
        return samples.reshape(shape), measured.reshape(shape)
