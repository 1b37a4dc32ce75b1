"""The non-local means filters that `geodesic` is compared with in its paper."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Domain
from burnish.denoising.local import box_mean
from burnish.denoising.nonlocal_means.base import NonLocal
from burnish.denoising.nonlocal_means.distances import Formula, PixelFeatures

Divergence = Literal["kullback-leibler", "renyi", "hellinger", "bhattacharyya"]
_LEAST_RATE = np.float32(0.02)  # photons, added so that logarithms stay finite
_PILOT_WEIGHT = 3.0  # of the pilot estimate's divergence against the counts'; chosen by trial


@dataclass(frozen=True)
class AnscombeNLM(NonLocal):
    """Plain non-local means, the usual baseline. Counts go through Anscombe's transform.

    References
    ----------
    .. [1] Buades, A., Coll, B. and Morel, J.-M. (2005). A non-local algorithm for image denoising.
           IEEE Conference on Computer Vision and Pattern Recognition 2, 60-65.
           doi:10.1109/CVPR.2005.38
    .. [2] Anscombe, F. J. (1948). The transformation of Poisson, binomial and negative-binomial
           data. Biometrika 35, 246-254. doi:10.1093/biomet/35.3-4.246
    .. [3] Mäkitalo, M. and Foi, A. (2011). A closed-form approximation of the exact unbiased
           inverse of the Anscombe variance-stabilizing transformation. IEEE Transactions on Image
           Processing 20, 2697-2698. doi:10.1109/TIP.2011.2121085
    """

    name: ClassVar[str] = "nlm"
    domain: ClassVar[Domain] = "stabilised"
    allowed: ClassVar[float] = 1.0
    tolerance: ClassVar[float] = 0.28

    def features(self, frames: Floats, progress: Progress) -> PixelFeatures:
        """The squared difference."""
        return PixelFeatures.of(Formula.PRODUCT, frames, frames)

    def noise_distance(self, frames: Floats) -> Floats:
        """Twice the variance, which is 1."""
        return np.full_like(frames, 2)


@dataclass(frozen=True)
class PoissonNLM(NonLocal):
    """For photon counts, to compare with the likelihood-based non-local means.

    References
    ----------
    .. [1] Deledalle, C.-A., Tupin, F. and Denis, L. (2010). Poisson NL means: unsupervised non
           local means for Poisson noise. IEEE International Conference on Image Processing,
           801-804. doi:10.1109/ICIP.2010.5653394
    """

    name: ClassVar[str] = "poisson-nlm"
    allowed: ClassVar[float] = 0.8
    tolerance: ClassVar[float] = 0.65

    def features(self, frames: Floats, progress: Progress) -> PixelFeatures:
        """The likelihood ratio of the counts, plus the divergence of a smoothed pilot estimate."""
        pilot = np.maximum(box_mean(box_mean(frames)), 0) + _LEAST_RATE
        maps = (np.float32(_PILOT_WEIGHT) * pilot, np.log(pilot), np.maximum(frames, 0))
        return PixelFeatures.of(Formula.LIKELIHOOD, *maps)


@dataclass(frozen=True)
class StochasticNLM(NonLocal):
    """For photon counts, to compare divergences between Poisson distributions.

    References
    ----------
    .. [1] Bindilatti, A. A. and Mascarenhas, N. D. A. (2013). A nonlocal Poisson denoising
           algorithm based on stochastic distances. IEEE Signal Processing Letters.
    """

    name: ClassVar[str] = "stochastic-nlm"
    tolerance: ClassVar[float] = 6.0

    distance: Annotated[Divergence, Control("How pixels are compared.")] = "kullback-leibler"
    order: Annotated[float, Control("The order of the Renyi distance.", (0.05, 0.95))] = 0.5

    @property
    def halo(self) -> int:
        """Includes the halo of the pilot filter."""
        return super().halo + _PILOT.halo

    def features(self, frames: Floats, progress: Progress) -> PixelFeatures:
        """Each pixel is a Poisson distribution, whose rate comes from a pilot estimate."""
        rates = np.maximum(_PILOT.means(frames, 1, progress), 0) + _LEAST_RATE
        return poisson_features(rates, self.distance, self.order)


_PILOT = PoissonNLM(patch=5, window=7)


def poisson_features(rates: Floats, distance: Divergence, order: float) -> PixelFeatures:
    """Each divergence, averaged over its two directions, is a product of two differences."""
    if distance == "kullback-leibler":
        return PixelFeatures.of(Formula.PRODUCT, rates / 2, np.log(rates))
    if distance == "renyi":
        maps = rates**order / (2 - 2 * order), rates ** (1 - order)
        return PixelFeatures.of(Formula.PRODUCT, *maps)
    roots = np.sqrt(rates / 2)
    form = Formula.SATURATED if distance == "hellinger" else Formula.PRODUCT
    return PixelFeatures.of(form, roots, roots)
