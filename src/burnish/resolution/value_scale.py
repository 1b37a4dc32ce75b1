"""One scale of values for a whole image, on which the priors' thresholds hold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.contract import Footprint, Sample
from burnish.denoising.volumes import as_volume
from burnish.noise.colour import OPPONENT, mix
from burnish.resolution.prior import RANGE


class ValueScale(NamedTuple):
    """Converts between `(samples, rows, columns)` and components that span about `RANGE`."""

    middle: float
    unit: float

    def components(self, planes: NDArray[Any]) -> Floats:
        """Brightness, then any colour."""
        scaled = ((planes - self.middle) / self.unit).clip(-1e7, 1e7).astype(np.float32)
        return _mixed(OPPONENT / np.float32(3**0.5), scaled)

    def values(self, components: Floats, dtype: Any) -> NDArray[Any]:
        """The inverse of `components`."""
        scaled = _mixed(OPPONENT.T * np.float32(3**0.5), components)
        return np.asarray(scaled.astype(dtype, copy=False) * self.unit + self.middle)


@dataclass(frozen=True)
class ValueScaleEstimator:
    """Finds a channel's `ValueScale`."""

    footprint: Footprint

    def fit(self, sample: Sample) -> ValueScale:
        """Measure one channel."""
        axes = self.footprint.axes
        parts = [as_volume(tile.pixels, axes)[as_volume(tile.usable(), axes)] for tile in sample]
        values = np.concatenate([np.zeros(0), *parts])
        if not values.size:
            return ValueScale(0.0, 1.0)
        low, middle, high = np.quantile(values[:: values.size // 200_000 | 1], (0.001, 0.5, 0.999))
        return ValueScale(float(middle), float(high - low or np.ptp(values) or 1) / RANGE)


def _mixed(matrix: Floats, planes: Floats) -> Floats:
    return planes if len(planes) == 1 else mix(matrix, planes)
