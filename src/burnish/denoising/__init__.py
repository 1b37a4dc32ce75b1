"""The denoising methods. To add one, write its file and list it here."""

from burnish.denoising.classical.srad import SRAD
from burnish.denoising.classical.windows import Gaussian, Mean, Median
from burnish.denoising.lowrank import LowRank
from burnish.denoising.mixtures.field import MixtureField
from burnish.denoising.mixtures.local import ScaleMixture
from burnish.denoising.nonlocal_means.baselines import AnscombeNLM, PoissonNLM, StochasticNLM
from burnish.denoising.nonlocal_means.geodesic import Geodesic
from burnish.denoising.spectral.neighshrink import NeighShrink
from burnish.denoising.spectral.wiener import Wiener
from burnish.denoising.subspace.kernel_pca import KernelPCA
from burnish.denoising.subspace.low_rank_sparse import LowRankSparse
from burnish.denoising.subspace.pca import PCA
from burnish.denoising.subspace.steerable_pca import SteerablePCA

_LISTED = (
    LowRank,
    Geodesic,
    AnscombeNLM,
    PoissonNLM,
    StochasticNLM,
    ScaleMixture,
    MixtureField,
    Wiener,
    NeighShrink,
    PCA,
    KernelPCA,
    SteerablePCA,
    LowRankSparse,
    Gaussian,
    Mean,
    Median,
    SRAD,
)
METHODS: dict[str, type] = {"auto": LowRank} | {method.name: method for method in _LISTED}
