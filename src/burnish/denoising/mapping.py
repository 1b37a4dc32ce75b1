"""`noise_map`: the noise's sigma at each pixel, computed tile by tile."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import float_type
from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress
from burnish.denoising.acquired import filter_acquired
from burnish.denoising.volumes import as_volume
from burnish.noise.local import LocalNoise
from burnish.noise.model import NoiseModel
from burnish.noise.resampling import reduced_shape, resized
from burnish.noise.windows import at_pixels

_HALO = 40  # pixels: about the noise estimator's receptive field
_SMOOTHING = 2  # pixels: the blur that gives the intensity at which the noise curve is read


@dataclass(frozen=True)
class NoiseMapping:
    """The sigma that a filter would assume, and 0 where it would leave pixels alone."""

    axes: str

    @property
    def footprint(self) -> Footprint:
        """Single planes, with a halo."""
        return Footprint(self.axes, dict.fromkeys(self.axes[:2], _HALO))

    def apply(self, tile: Tile, state: NoiseModel, progress: Progress) -> NDArray[Any]:
        """Map one tile."""
        smoothed = partial(scipy.ndimage.gaussian_filter, sigma=_SMOOTHING, axes=(2, 3))

        def sigmas(noisy: NDArray[Any]) -> NDArray[Any]:
            planes = resized(noisy, reduced_shape(noisy.shape, state.magnification))
            variance = at_pixels(LocalNoise.of(planes, state).variance, planes.shape)
            # Local variances are measured after stabilising, so divide by that transform's slope.
            if any(state.variation):
                levels = 1 / smoothed(1 / state.level(planes))
            else:
                levels = state.level(smoothed(planes))
            levels *= np.sqrt(variance)
            return np.asarray(resized(levels, noisy.shape).clip(0))

        result = tile.pixels.astype(float_type(tile.pixels))
        volume, usable = as_volume(result, self.axes), as_volume(tile.usable(), self.axes)
        if state.is_silent:
            return np.zeros_like(result)
        volume[~filter_acquired(volume, usable, sigmas)] = 0
        return result
