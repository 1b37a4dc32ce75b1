"""Non-local means by geodesic distance between Gamma posteriors."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.local import box_mean, box_variance
from burnish.denoising.nonlocal_means.base import NonLocal
from burnish.denoising.nonlocal_means.distances import PixelFeatures
from burnish.denoising.nonlocal_means.entropies import Entropy, gamma_features

_PSEUDO_COUNT = 0.5 / 9  # Jeffreys's half count per window, so zero counts have a posterior
_LEAST_VARIANCE = 0.01  # a floor, as a share of the mean; Poisson noise alone gives 0.056


@dataclass(frozen=True)
class Geodesic(NonLocal):
    """For photon counts, such as low-dose sinograms, where speed matters most.

    References
    ----------
    .. [1] Góes, D. A. and Mascarenhas, N. D. A. (2020). Poisson denoising under a Bayesian nonlocal
           approach using geodesic distances with low-dose CT applications. Digital Signal
           Processing 106, 102835. doi:10.1016/j.dsp.2020.102835
    """

    name: ClassVar[str] = "geodesic"
    allowed: ClassVar[float] = 0.5
    tolerance: ClassVar[float] = 0.65

    entropy: Annotated[Entropy, Control("Defines how pixels are compared.")] = "shannon"
    order: Annotated[float, Control("The entropy's order. Not for Shannon.", (0.25, 0.95))] = 0.5

    def features(self, frames: Floats, progress: Progress) -> PixelFeatures:
        """Each pixel is the posterior distribution of its rate."""
        shape, rate = posterior(frames)
        return gamma_features(shape, shape / rate, self.entropy, self.order)


def posterior(counts: Floats) -> tuple[Floats, Floats]:
    """The shape and rate of each pixel's Gamma posterior, given the 3 x 3 counts around it.

    The prior has the mean and the variance of the smoothed counts in the same window.
    """
    smooth = np.maximum(box_mean(counts), 0) + np.float32(_PSEUDO_COUNT)
    mean = box_mean(smooth)
    variance = np.maximum(box_variance(smooth, mean), np.float32(_LEAST_VARIANCE) * mean)
    prior_rate = mean / variance
    return prior_rate * mean + 9 * smooth, prior_rate + 9
