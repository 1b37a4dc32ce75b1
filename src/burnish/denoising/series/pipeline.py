"""Denoising along time, as a method that the executor runs on tiles."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Mask
from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions
from burnish.denoising.domains import denoise_in_domain
from burnish.denoising.estimates import NoiseEstimate
from burnish.denoising.lowrank import LowRank
from burnish.denoising.pipeline import Denoising
from burnish.denoising.series.blend import Blend
from burnish.denoising.series.heights import alternates, lost_from_alternation, lost_from_regions
from burnish.noise.local import LocalNoise
from burnish.noise.model import NoiseModel
from burnish.noise.series import SeriesNoise

_DEPTHS = {"T": 128, "Z": 12}  # More frames would gain little, and leave a tile mostly halo.
_FRAME_SCALE = 5  # halvings, at which each frame keeps its brightness
_HALO, _VOLUME_HALO, _STACK_HALO = 16, 8, 2


@dataclass(frozen=True)
class SeriesDenoising:
    """Hands a run of frames or volumes to `Denoising`, as one stack of planes."""

    spatial: LowRank
    axes: str
    """T, an optional Z, a plane's two axes, and an optional S (colour)."""
    strength: float = 1.0
    remove_floor: bool = False
    slice_spacing: float = 1.0

    @property
    def footprint(self) -> Footprint:
        """Tiles that are long in time, and so small in space."""
        stacks = self.axes.removesuffix(self._picture)
        in_plane = _HALO if stacks == "T" else _VOLUME_HALO
        halo = dict.fromkeys(stacks, _STACK_HALO) | dict.fromkeys(self._picture[:2], in_plane)
        return Footprint(self.axes, halo, longest=_DEPTHS)

    def apply(self, tile: Tile, state: NoiseEstimate, progress: Progress) -> NDArray[Any]:
        """Denoise one tile. A frame that repeats an earlier one, noise and all, counts once."""
        usable = tile.usable()
        distinct, places = np.unique(_originals(tile.pixels, usable), return_inverse=True)
        plane = usable.shape[-len(self._picture) :]
        planes = Tile(*(each[distinct].reshape(-1, *plane) for each in (tile.pixels, usable)))
        slices = usable[0].size // math.prod(plane)
        blend = Blend(spatial=self.spatial, slices=slices, slice_spacing=self.slice_spacing)
        work = _StackedSeries(blend, "T" + self._picture, self.strength, self.remove_floor)
        result = work.apply(planes, state, progress)
        return np.asarray(result.reshape(-1, *usable.shape[1:])[places])

    @property
    def _picture(self) -> str:
        return self.axes[-3:] if self.axes.endswith("S") else self.axes[-2:]


def _originals(pixels: NDArray[Any], usable: Mask) -> list[int]:
    """For each frame, the first that equals it. Blank ones stay, so that odd frames stay odd.

    If all are equal they all stay, to show that there is no noise.
    """
    first: dict[bytes, int] = {}
    found = [
        first.setdefault(frame.tobytes() + marked.tobytes(), index) if frame.any() else index
        for index, (frame, marked) in enumerate(
            zip(np.where(usable, pixels, 0), usable, strict=True)
        )
    ]
    return found if any(found) else list(range(len(found)))


@dataclass(frozen=True)
class _StackedSeries(Denoising):
    """`Denoising` for planes that are each frame's slices in turn."""

    denoiser: Blend

    def estimate(self, noisy: NDArray[Any], noise: NoiseModel, progress: Progress) -> NDArray[Any]:
        """Denoise, with the noise that the series itself shows."""
        if noise.is_silent:
            return noisy
        series = noisy.reshape(len(noisy), -1, self.denoiser.slices, *noisy.shape[2:])
        found = SeriesNoise.of(series, noise, progress)
        if found.model.is_silent:
            return noisy
        # All frames are whitened alike. Gains that wavered would make a still scene flicker.
        local = found.local and LocalNoise(np.tile(found.local.power, (series.shape[1], 1, 1, 1)))
        blend = replace(self.denoiser, shared=found.shared)
        conditions = Conditions(found.model, max(self.strength, 1), local=local)
        estimate = denoise_in_domain(blend, noisy, conditions, progress).reshape(series.shape)
        # Stabilising is slightly biased where the noise is not of the kind that it assumes.
        estimate += lost_from_regions((series - estimate).mean(1, keepdims=True))
        estimate += lost_from_regions(series - estimate, _FRAME_SCALE)
        if alternates(series):
            estimate += lost_from_alternation(series - estimate)
        # What was given back must not make counts negative.
        return np.asarray(np.maximum(estimate.reshape(noisy.shape), noisy.min()))
