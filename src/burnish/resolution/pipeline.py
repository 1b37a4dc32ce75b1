"""The steps before and after any upscaler, which the executor applies to each tile."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import float_type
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


@dataclass(frozen=True)
class Upscaling:
    """Fills holes, denoises and rescales the values, then upscales and restores the scale."""

    upscaler: Upscaler
    sensor: Sensor
    axes: str

    @property
    def footprint(self) -> Footprint:
        """Planes, with a halo that keeps wavelet cells in line."""
        halo = math.ceil((self.upscaler.halo + self.sensor.reach) / 8) * 8
        halos, zoom = (dict.fromkeys(self.axes[:2], n) for n in (halo, self.sensor.factor))
        return Footprint(self.axes, halos, zoom=zoom)

    def apply(
        self, tile: Tile, state: tuple[NoiseModel, ValueScale], progress: Progress
    ) -> NDArray[Any]:
        """Upscale one tile. Holes, padding and alpha are enlarged by repeating pixels."""
        (noise, value_scale), pixels = state, tile.pixels.astype(float_type(tile.pixels))
        samples, known = (as_volume(each, self.axes)[:, 0] for each in (pixels, tile.usable()))
        measured = known & ~find_padding(samples)
        samples = np.array(list(map(fill_holes, samples, known)))
        blocks = self.sensor.nearest(np.moveaxis(np.atleast_3d(pixels), 2, 0))
        if np.ptp(samples, axis=(1, 2)).any():
            quality: Quality = "fast" if self.upscaler.quality == "fast" else "balanced"
            denoising = Denoising(LowRank(quality=quality), self.axes)
            denoised = partial(denoising.estimate, noise=noise, progress=progress.part(0, 0.05))
            filter_acquired(samples[:, None], known[:, None], denoised)
            components = value_scale.components(samples)
            sensor = self.sensor
            if sensor.blur and not noise.is_silent:
                sigma = float(np.median(noise.level(samples[..., ::4, ::4]))) / value_scale.unit
                sensor = replace(sensor, error=max(sigma, _MIN_ERROR))
            fine = self.upscaler.upscale(components, sensor, progress.part(0.05, 1))
            values = value_scale.values(fine, pixels.dtype)
            np.copyto(blocks[:3], values, where=self.sensor.nearest(measured))
        return np.moveaxis(blocks, 0, 2) if pixels.ndim == 3 else blocks[0]
