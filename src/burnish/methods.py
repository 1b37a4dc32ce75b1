"""The methods' classes, for setting their fields: `denoise(image, method=LowRank(patch=6))`."""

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
from burnish.resolution.baselines import BackProjection, Bicubic, Bilinear, Nearest
from burnish.resolution.deconvolution.lowrank import LowRankDeconvolver
from burnish.resolution.deconvolution.richardson_lucy import RichardsonLucy
from burnish.resolution.inpainting import LowRankFill, MixtureFill
from burnish.resolution.lowrank import LowRankUpscaler
from burnish.resolution.narm import NARM
from burnish.resolution.wavelets import WaveletNARM
from burnish.tomography.methods import FBP, POCS, AutoReconstruction, LowRankReconstruction
from burnish.ultrasound.splice import Reference, SpliceLoop

__all__ = [
    "FBP",
    "NARM",
    "PCA",
    "POCS",
    "SRAD",
    "AnscombeNLM",
    "AutoReconstruction",
    "BackProjection",
    "Bicubic",
    "Bilinear",
    "Gaussian",
    "Geodesic",
    "KernelPCA",
    "LowRank",
    "LowRankDeconvolver",
    "LowRankFill",
    "LowRankReconstruction",
    "LowRankSparse",
    "LowRankUpscaler",
    "Mean",
    "Median",
    "MixtureField",
    "MixtureFill",
    "Nearest",
    "NeighShrink",
    "PoissonNLM",
    "Reference",
    "RichardsonLucy",
    "ScaleMixture",
    "SpliceLoop",
    "SteerablePCA",
    "StochasticNLM",
    "WaveletNARM",
    "Wiener",
]
