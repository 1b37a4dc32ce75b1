"""How much of the noise that was measured is safe to remove before upscaling.

A small, sharp image has aliased detail in every block, which passes for faint noise, and it is
just what upscaling works from.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from burnish.core.contract import Footprint, Sample
from burnish.denoising.volumes import as_volume
from burnish.noise.model import NoiseModel

# Chosen by trial. The two sigmas are shares of the image's range.
_WEAK_SIGMA = 0.015  # Noise below this may be all aliasing.
_STRONG_SIGMA = 0.035  # Noise above this is real, and is removed in full.
_DISCOUNT_EXPONENT = 0.75  # from the share that is trusted to the factor on the noise


@dataclass(frozen=True)
class AliasingDiscount:
    """Lowers the measured noise, unless it is most of the finest detail or strong everywhere."""

    footprint: Footprint
    measured: Sequence[NoiseModel]

    def fit(self, sample: Sample) -> NoiseModel:
        """One channel's model."""
        model, axes = self.measured[sample.channel], self.footprint.axes
        planes = [as_volume(np.where(t.usable(), t.pixels, np.nan), axes) for t in sample[:4]]
        values = np.concatenate([each.ravel() for each in planes], dtype=float)
        finest = np.concatenate([np.diff(np.diff(each), axis=2).ravel() / 2 for each in planes])
        values, finest = values[np.isfinite(values)][::5], finest[np.isfinite(finest)]
        if model.is_silent or not finest.any():
            return model
        variances, span = model.curve(values), np.ptp(np.quantile(values, (0.001, 0.999)))
        share = min(variances.mean() / np.square(finest, dtype=float).mean(), 1)
        floor = np.interp(
            np.quantile(variances, 0.1) ** 0.5 / (span or 1), (_WEAK_SIGMA, _STRONG_SIGMA), (0, 1)
        )
        return _lowered(model, float(max(share, floor)) ** _DISCOUNT_EXPONENT)


def under_blur(model: NoiseModel) -> NoiseModel:
    """The noise model at the low end of its uncertainty, two typical errors down.

    A blur leaves no aliasing, but it makes texture look like coarse noise.
    """
    return _lowered(model, math.exp(-model.doubt))


def _lowered(model: NoiseModel, factor: float) -> NoiseModel:
    # Local estimates would raise what is lowered here, so their range is narrowed too.
    variation = tuple(each * factor**4 for each in model.variation)
    return replace(model.scaled(factor), variation=variation)
