"""The filters that geodesic non-local means was published against."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Domain
from burnish.denoising.local import box_mean
from burnish.denoising.nonlocal_means.base import NonLocal
from burnish.denoising.nonlocal_means.distances import Features, Form

Divergence = Literal["kullback-leibler", "renyi", "hellinger", "bhattacharyya"]
_LEAST_RATE = np.float32(0.02)
_PILOT_WEIGHT = 3.0


@dataclass(frozen=True)
class AnscombeNLM(NonLocal):
    """Plain non-local means, the usual baseline. Counts go through Anscombe's transform."""

    name: ClassVar[str] = "nlm"
    domain: ClassVar[Domain] = "stabilised"
    allowed: ClassVar[float] = 1.0
    tolerance: ClassVar[float] = 0.28

    def features(self, frames: Floats, progress: Progress) -> Features:
        """The squared difference (Buades, Coll and Morel, 2005)."""
        return Features.of(Form.PRODUCT, frames, frames)

    def noise_distance(self, frames: Floats) -> Floats:
        """Twice the variance, which is 1."""
        return np.full_like(frames, 2)


@dataclass(frozen=True)
class PoissonNLM(NonLocal):
    """For photon counts, to compare with the likelihood-based non-local means."""

    name: ClassVar[str] = "poisson-nlm"
    allowed: ClassVar[float] = 0.8
    tolerance: ClassVar[float] = 0.65

    def features(self, frames: Floats, progress: Progress) -> Features:
        """The counts' likelihood, and a pilot's divergence (Deledalle, Tupin and Denis, 2010)."""
        pilot = np.maximum(box_mean(box_mean(frames)), 0) + _LEAST_RATE
        maps = (np.float32(_PILOT_WEIGHT) * pilot, np.log(pilot), np.maximum(frames, 0))
        return Features.of(Form.LIKELIHOOD, *maps)


@dataclass(frozen=True)
class StochasticNLM(NonLocal):
    """For photon counts, to compare divergences between Poisson distributions."""

    name: ClassVar[str] = "stochastic-nlm"
    tolerance: ClassVar[float] = 6.0

    distance: Annotated[Divergence, Control("How two rates are compared.")] = "kullback-leibler"
    order: Annotated[float, Control("Of Renyi's distance.", (0.05, 0.95))] = 0.5

    @property
    def halo(self) -> int:
        """The pilot needs context of its own."""
        return super().halo + _PILOT.halo

    def features(self, frames: Floats, progress: Progress) -> Features:
        """Each pixel is a Poisson law at a pilot's rate (Bindilatti and Mascarenhas, 2013)."""
        rates = np.maximum(_PILOT.means(frames, 1, progress), 0) + _LEAST_RATE
        return poisson_features(rates, self.distance, self.order)


_PILOT = PoissonNLM(patch=5, window=7)


def poisson_features(rates: Floats, distance: Divergence, order: float) -> Features:
    """Each divergence, averaged over its two directions, is a product of two differences."""
    if distance == "kullback-leibler":
        return Features.of(Form.PRODUCT, rates / 2, np.log(rates))
    if distance == "renyi":
        return Features.of(Form.PRODUCT, rates**order / (2 - 2 * order), rates ** (1 - order))
    roots = np.sqrt(rates / 2)
    return Features.of(Form.SATURATED if distance == "hellinger" else Form.PRODUCT, roots, roots)
