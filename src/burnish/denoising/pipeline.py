"""What every denoiser needs around it, as a method for the runner."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Tick, float_type
from burnish.contract import Footprint, Tile
from burnish.denoising import impulses
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.holes import fill_holes
from burnish.denoising.scales import denoise_scales
from burnish.denoising.spots import refit_spots
from burnish.denoising.survey import Found
from burnish.denoising.volumes import as_volume
from burnish.noise.model import NoiseModel
from burnish.noise.rician import rician_sigma, without_floor

_STACK_HALO = 2  # frames


@dataclass(frozen=True)
class Denoising:
    """Holes, impulses, noise models, scales and strength, around any denoiser."""

    denoiser: Denoiser
    axes: str
    """A plane's two axes, after one that lends patches and before S, where there are such."""
    strength: float = 1.0
    remove_floor: bool = False

    @property
    def footprint(self) -> Footprint:
        """Planes or slabs, with a halo."""
        *stack, rows, columns = list(self.axes.removesuffix("S"))
        widening = math.sqrt(max(self.strength, 1)) if self.denoiser.is_fixed else 1
        reach = max(self.denoiser.halo * widening, impulses.HALO)
        halo = math.ceil(reach / 4) * 4  # Bins must line up.
        return Footprint(self.axes, {rows: halo, columns: halo} | dict.fromkeys(stack, _STACK_HALO))

    def apply(self, tile: Tile, state: Found, tick: Tick) -> NDArray[Any]:
        """Denoise one tile."""
        result = tile.pixels.astype(float_type(tile.pixels))
        volume, usable = as_volume(result, self.axes), as_volume(tile.usable(), self.axes)
        if self.strength == 0 or not usable.any():
            return result
        noisy = np.empty(volume.shape, volume.dtype)
        for index in np.ndindex(volume.shape[:2]):
            tick(0)
            noisy[index] = fill_holes(volume[index], usable[index])
            if state.extremes is not None:
                noisy[index] = impulses.without_impulses(noisy[index], state.extremes)
        estimate = self.estimate(noisy, state.noise, tick)
        if self.remove_floor and not state.noise.is_silent:
            estimate = without_floor(estimate, rician_sigma(state.noise.curve, state.noise.darkest))
        if self.strength < 1:
            estimate = noisy + self.strength * (estimate - noisy)
        np.copyto(volume, estimate, "same_kind", usable)
        return result

    def estimate(self, noisy: NDArray[Any], noise: NoiseModel, tick: Tick) -> NDArray[Any]:
        """The expected value of `(samples, frames, rows, columns)` that has no holes."""
        if (noise.is_silent and not self.denoiser.is_fixed) or (noisy == noisy[:, :, :1, :1]).all():
            return noisy
        conditions = Conditions(noise, max(self.strength, 1), is_volume=self.axes[0] == "Z")
        scales = self.denoiser.coarser_scales(noise)
        estimate = denoise_scales(self.denoiser, noisy, conditions, scales, tick)
        if self.denoiser.dims_spots and noise.kind != "speckle":
            for index in np.ndindex(noisy.shape[:2]):
                refit_spots(noisy[index], estimate[index], noise.scaled(conditions.boost))
        return estimate
