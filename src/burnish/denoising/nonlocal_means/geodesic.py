"""Non-local means by geodesic distance between Gamma posteriors (Goes and Mascarenhas, 2020)."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.local import box_mean, box_variance
from burnish.denoising.nonlocal_means.base import NonLocal
from burnish.denoising.nonlocal_means.distances import Features
from burnish.denoising.nonlocal_means.entropies import Entropy, gamma_features

_PSEUDO_COUNT = 0.5 / 9  # Jeffreys's half count in a window, so that darkness has a posterior
_LEAST_VARIANCE = 0.01  # of the mean; noise alone gives 0.056


@dataclass(frozen=True)
class Geodesic(NonLocal):
    """For photon counts, such as low-dose sinograms, where speed matters most."""

    name: ClassVar[str] = "geodesic"
    allowed: ClassVar[float] = 0.5
    tolerance: ClassVar[float] = 0.65

    entropy: Annotated[Entropy, Control("The entropy that defines the distance.")] = "shannon"
    order: Annotated[float, Control("Of any entropy but Shannon's.", (0.25, 0.95))] = 0.5

    def features(self, frames: Floats, progress: Progress) -> Features:
        """Each pixel is the posterior distribution of its rate."""
        shape, rate = posterior(frames)
        return gamma_features(shape, shape / rate, self.entropy, self.order)


def posterior(counts: Floats) -> tuple[Floats, Floats]:
    """The shape and the rate, after the nine counts around each pixel.

    The prior has the mean and the variance of the smoothed counts in the same window.
    """
    smooth = np.maximum(box_mean(counts), 0) + np.float32(_PSEUDO_COUNT)
    mean = box_mean(smooth)
    variance = np.maximum(box_variance(smooth, mean), np.float32(_LEAST_VARIANCE) * mean)
    prior_rate = mean / variance
    return prior_rate * mean + 9 * smooth, prior_rate + 9
