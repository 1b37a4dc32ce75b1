"""What every denoiser needs around it: noise units, holes, masks and strength."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Tick, float_type
from burnish.contract import Footprint, Tile
from burnish.denoising.holes import fill_holes
from burnish.denoising.lowrank import LowRank
from burnish.noise.white import white_sigma


@dataclass(frozen=True)
class Denoising:
    """A denoiser as a method for the runner. Its state is the noise's sigma."""

    denoiser: LowRank
    axes: str
    noise: float | None
    strength: float

    @property
    def footprint(self) -> Footprint:
        """Planes with a halo."""
        return Footprint(self.axes, dict.fromkeys(self.axes[:2], self.denoiser.halo))

    def fit(self, sample: Sequence[Tile]) -> float:
        """The noise that was stated, or else measured."""
        return white_sigma(sample) if self.noise is None else self.noise

    def apply(self, tile: Tile, state: float, tick: Tick) -> NDArray[Any]:
        """Denoise one tile."""
        result, usable = tile.pixels.astype(float_type(tile.pixels)), tile.usable()
        planes, usables = np.atleast_3d(result)[..., :3], np.atleast_3d(usable)
        for index in range(planes.shape[-1] if state and self.strength else 0):
            plane, known = planes[..., index], usables[..., index]
            if known.any():
                filled, sigma = fill_holes(plane, known), state * max(self.strength, 1)
                unit = np.clip(
                    (filled - np.median(filled[::4, ::4]).astype(float)) / sigma, -1e6, 1e6
                ).astype(np.float32)
                change = (self.denoiser.denoise(unit, tick) - unit) * (
                    sigma * min(self.strength, 1)
                )
                np.add(plane, change, out=plane, where=known)
        return result
