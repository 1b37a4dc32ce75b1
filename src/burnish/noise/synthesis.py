"""`add_noise`: simulated noise, added tile by tile."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress

NoiseKind = Literal["gaussian", "impulse", "poisson", "speckle"]


@dataclass(frozen=True)
class Degradation:
    """Adds noise. Each tile's random stream depends only on the seed and the tile's position."""

    kind: NoiseKind
    amount: float
    seed: int
    footprint: Footprint

    def fit(self, sample: Sequence[Tile]) -> tuple[float, float]:
        """The values of pepper and of salt."""
        if self.kind != "impulse" or sample[0].pixels.dtype == np.uint8:
            return 0.0, 255.0
        values = np.concatenate([tile.pixels[tile.usable()] for tile in sample])
        return (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)

    def apply(self, tile: Tile, state: tuple[float, float], progress: Progress) -> NDArray[Any]:
        """Degrade one tile."""
        random = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=tile.origin))
        usable = tile.usable()
        if self.footprint.axes.endswith("S"):
            usable[..., 3:] = False
        clean = np.where(usable, tile.pixels.astype(float), 0)
        return np.where(usable, self._degrade(clean, state, random), tile.pixels)

    def _degrade(
        self, clean: NDArray[Any], extremes: tuple[float, float], random: np.random.Generator
    ) -> Any:
        match self.kind:
            case "gaussian":
                return clean + random.normal(0, self.amount, clean.shape)
            case "speckle":
                return clean * (1 + np.sqrt(3 * self.amount) * random.uniform(-1, 1, clean.shape))
            case "impulse":
                is_impulse = random.random(clean.shape) < self.amount
                return np.where(is_impulse, random.choice(extremes, clean.shape), clean)
            case "poisson":
                if clean.min() < 0:
                    raise ValueError(
                        "Poisson noise needs values of 0 or more. Add an offset first."
                    )
                return random.poisson(clean / self.amount) * self.amount
