"""A ring around each object, such as the cytoplasm around a nucleus."""

import math
from dataclasses import dataclass

import numpy as np

from burnish.core.arrays import Indices
from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress
from burnish.segmentation.distances import nearest_labels


@dataclass(frozen=True)
class Rings:
    """Each pixel near an object, and in none, gets the nearest one's number."""

    axes: str
    width: float
    """In pixels along X."""
    spacing: tuple[float, ...]

    @property
    def footprint(self) -> Footprint:
        """Planes or volumes of labels."""
        halos = (math.ceil(self.width / step) for step in self.spacing)
        return Footprint(self.axes, dict(zip(self.axes, halos, strict=True)), dtype=np.int32)

    def apply(self, tile: Tile, state: None, progress: Progress) -> Indices:
        """The rings in one tile."""
        distance, nearest = nearest_labels(tile.pixels, self.spacing)
        return np.asarray(nearest * ((distance > 0) & (distance <= self.width)))
