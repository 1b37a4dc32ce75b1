"""The steps that surround every denoiser, as a method that the executor runs on tiles."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import float_type
from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress
from burnish.denoising import impulses
from burnish.denoising.acquired import filter_acquired
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.estimates import NoiseEstimate
from burnish.denoising.scales import at_native_resolution, denoise_scales
from burnish.denoising.spots import refit_spots
from burnish.denoising.volumes import as_volume
from burnish.noise.local import LocalNoise
from burnish.noise.model import NoiseModel
from burnish.noise.rician import rician_sigma, without_floor
from burnish.noise.sharing import SharedNoise

_STACK_HALO = 2  # frames: as far as patches are sought along the stack


@dataclass(frozen=True)
class Denoising:
    """Runs a denoiser, and handles masks, impulses, local noise, scales and strength for it."""

    denoiser: Denoiser
    axes: str
    """A plane's two axes, with an optional stack axis before them and S (colour) after."""
    strength: float = 1.0
    remove_floor: bool = False
    slice_spacing: float = 1.0
    """Along Z, in pixels."""

    @property
    def footprint(self) -> Footprint:
        """Planes or slabs, with a halo."""
        *stack, rows, columns = list(self.axes.removesuffix("S"))
        widening = math.sqrt(max(self.strength, 1)) if self.denoiser.ignores_noise else 1
        reach = max(self.denoiser.halo * widening, impulses.HALO)
        halo = math.ceil(reach / 4) * 4  # so that 4 x 4 bins align between tiles
        return Footprint(self.axes, {rows: halo, columns: halo} | dict.fromkeys(stack, _STACK_HALO))

    def apply(self, tile: Tile, state: NoiseEstimate, progress: Progress) -> NDArray[Any]:
        """Denoise one tile."""

        def denoised(noisy: NDArray[Any]) -> NDArray[Any]:
            if state.extremes is not None:
                for index in np.ndindex(noisy.shape[:2]):
                    progress(0)
                    noisy[index] = impulses.without_impulses(noisy[index], state.extremes)
            estimate = self.estimate(noisy, state.noise, progress)
            if self.remove_floor and not state.noise.is_silent:
                sigma = rician_sigma(state.noise.curve, state.noise.darkest)
                estimate = without_floor(estimate, sigma)
            return noisy + self.strength * (estimate - noisy) if self.strength < 1 else estimate

        result = tile.pixels.astype(float_type(tile.pixels))
        if self.strength:
            volume, usable = as_volume(result, self.axes), as_volume(tile.usable(), self.axes)
            # A fixed filter's width is in the image's pixels, so repeated rows must stay.
            filter_acquired(volume, usable, denoised, drops_repeats=not self.denoiser.ignores_noise)
        return result

    def estimate(self, noisy: NDArray[Any], noise: NoiseModel, progress: Progress) -> NDArray[Any]:
        """Denoise `(samples, frames, rows, columns)` whose holes are already filled."""
        ignores_noise = self.denoiser.ignores_noise
        if (noise.is_silent and not ignores_noise) or (noisy == noisy[:, :, :1, :1]).all():
            return noisy
        if max(noise.magnification) > 1 and not ignores_noise:
            native = replace(noise, magnification=(1.0, 1.0))
            return at_native_resolution(
                noisy, noise.magnification, lambda small: self.estimate(small, native, progress)
            )
        local = None if noise.spectrum is None or ignores_noise else LocalNoise.of(noisy, noise)
        assumed = local.with_margin() if local and self.denoiser.wants_margin else local
        boost = max(self.strength, 1)
        is_volume = self.axes[0] == "Z"
        shared = SharedNoise.of(noisy.mean(0)) if is_volume else None
        conditions = Conditions(noise, boost, 0, is_volume, assumed, self.slice_spacing, shared)
        scales = self.denoiser.coarser_scales(noise)
        estimate = denoise_scales(self.denoiser, noisy, conditions, scales, progress)
        if self.denoiser.dims_spots and noise.kind != "speckle":
            boosted = noise.scaled(conditions.boost)
            for index in np.ndindex(noisy.shape[:2]):
                power = None if local is None else local.power[index[1]]
                refit_spots(noisy[index], estimate[index], boosted, power)
        return estimate
