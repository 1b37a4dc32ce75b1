"""Denoising along time, as a method that the executor runs on tiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress
from burnish.denoising.estimates import NoiseEstimate
from burnish.denoising.lowrank import LowRank
from burnish.denoising.pipeline import Denoising
from burnish.denoising.series.blend import Blend
from burnish.denoising.series.heights import alternates, lost_from_alternation, lost_from_regions
from burnish.noise.local import LocalNoise
from burnish.noise.model import NoiseModel
from burnish.noise.series import local_noise_of_series, with_law_of_series
from burnish.noise.windows import SIDE

_DEPTHS = {"T": 128, "Z": 12}  # More frames would gain little, and leave a tile mostly halo.
_HALO, _VOLUME_HALO, _STACK_HALO = 16, 8, 2


@dataclass(frozen=True)
class SeriesDenoising:
    """Hands a run of frames or volumes to `Denoising`, as one stack of planes."""

    spatial: LowRank
    axes: str
    """T, an optional Z, a plane's two axes, and an optional S (colour)."""
    strength: float = 1.0
    remove_floor: bool = False

    @property
    def footprint(self) -> Footprint:
        """Tiles that are long in time, and so small in space."""
        in_plane = _VOLUME_HALO if self._has_slices else _HALO
        halo = {axis: in_plane for axis in self._picture.removesuffix("S")}
        halo |= dict.fromkeys(self.axes.removesuffix(self._picture), _STACK_HALO)
        return Footprint(self.axes, halo, depth=_DEPTHS)

    def apply(self, tile: Tile, state: NoiseEstimate, progress: Progress) -> NDArray[Any]:
        """Denoise one tile."""
        shape, stacked = tile.pixels.shape, (-1, *tile.pixels.shape[-len(self._picture) :])
        blend = Blend(spatial=self.spatial, slices=shape[1] if self._has_slices else 1)
        work = _SteadyDenoising(blend, "T" + self._picture, self.strength, self.remove_floor)
        planes = Tile(tile.pixels.reshape(stacked), tile.usable().reshape(stacked))
        return work.apply(planes, state, progress).reshape(shape)

    @property
    def _picture(self) -> str:
        return self.axes[-3:] if self.axes.endswith("S") else self.axes[-2:]

    @property
    def _has_slices(self) -> bool:
        return self.axes != "T" + self._picture


@dataclass(frozen=True)
class _SteadyDenoising(Denoising):
    """Whitens all frames alike. Gains that wavered in time would make a still scene flicker."""

    denoiser: Blend

    def estimate(self, noisy: NDArray[Any], noise: NoiseModel, progress: Progress) -> NDArray[Any]:
        """Denoise. A stated model holds as it is, and a measured one is refined along time."""
        series = self._series(noisy)
        if _can_refine(noise, series):
            noise = with_law_of_series(noise, series)
        estimate = self._series(super().estimate(noisy, noise, progress))
        # Stabilising is slightly biased where the noise is not of the kind that it assumes.
        estimate = estimate + lost_from_regions((series - estimate).mean(1, keepdims=True))
        if alternates(series):
            estimate += lost_from_alternation(series - estimate)
        return np.asarray(estimate.reshape(noisy.shape))

    def local_noise(self, noisy: NDArray[Any], noise: NoiseModel) -> LocalNoise:
        """The same in every frame."""
        series = self._series(noisy)
        is_refined = _can_refine(noise, series)
        local = (
            local_noise_of_series(noise, series)
            if is_refined
            else LocalNoise.of(series[:, 0], noise)
        )
        return LocalNoise(np.tile(local.power, (series.shape[1], 1, 1, 1)))

    def _series(self, noisy: NDArray[Any]) -> NDArray[Any]:
        return noisy.reshape(len(noisy), -1, self.denoiser.slices, *noisy.shape[2:])


def _can_refine(noise: NoiseModel, series: NDArray[Any]) -> bool:
    return any(noise.variation) and series.shape[1] > 1 and min(series.shape[3:]) >= SIDE
