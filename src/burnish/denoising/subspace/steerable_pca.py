"""Fourier-Bessel steerable PCA, on round patches.

Each patch counts in all its rotations and reflections. The covariance then has one small block
for each angular frequency, which few samples suffice to measure.
"""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.regions import by_patches, by_regions
from burnish.denoising.subspace.components import principal_axes, wiener_gains

_REGION, _OVERLAP, _STRIDE = 24, 8, 2  # pixels; chosen by trial
_BAND_LIMIT = 0.5  # cycles per pixel: the Nyquist frequency


class DiscBasis(NamedTuple):
    """Orthonormal functions on the pixels of a disc."""

    taper: Doubles
    functions: Doubles
    """`(functions, pixels)`, by angular frequency, then cosines before sines, then radial order."""
    counts: tuple[int, ...]
    """How many radial orders each angular frequency has."""


@dataclass(frozen=True)
class SteerablePCA(Denoiser):
    """For small round features with no favoured direction. PCA over all rotations of patches.

    References
    ----------
    .. [1] Zhao, Z., Shkolnisky, Y. and Singer, A. (2016). Fast steerable principal component
           analysis. IEEE Transactions on Computational Imaging 2, 1-12.
    """

    name: ClassVar[str] = "steerable-pca"
    group: ClassVar[str] = "Subspace"

    radius: Annotated[int, Control("Patch radius, in pixels.", (3, 10))] = 5

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Region by region."""
        taper = fourier_bessel(self.radius).taper

        def estimate(region: Doubles) -> Doubles:
            return by_patches(region, taper, self.project, _STRIDE)

        return by_regions(noisy, _REGION, _OVERLAP, estimate, progress)

    def project(self, patches: Doubles) -> Doubles:
        """Estimate `(pixels, patches)`."""
        basis, level = fourier_bessel(self.radius), patches.mean(0)
        coefficients = basis.functions @ (patches - level)
        # The pixel grid holds frequencies beyond the band limit. They share one gain.
        rest = patches - level - basis.functions.T @ coefficients
        weights = basis.taper[basis.taper > 0]
        spare = weights @ (1 - np.square(basis.functions).sum(0))
        rest_variance = (weights @ np.square(rest)).mean(keepdims=True) / spare
        gain = wiener_gains(rest_variance, patches.shape[1])
        sizes = [count * (2 if k else 1) for k, count in enumerate(basis.counts)]
        for k, block in enumerate(np.split(coefficients, np.cumsum(sizes)[:-1])):
            # A rotation mixes a cosine with its sine, so they are two samples of one thing.
            samples = np.hstack(np.split(block, 2)) if k else block
            mean = 0 if k else samples.mean(1, keepdims=True)
            variances, axes = principal_axes(samples - mean)
            gains = wiener_gains(variances, samples.shape[1])
            kept = mean + axes * gains @ axes.T @ (samples - mean)
            block[:] = np.vstack(np.hsplit(kept, 2)) if k else kept
        return np.asarray(level + basis.functions.T @ coefficients + gain * rest)


@cache
def fourier_bessel(radius: int) -> DiscBasis:
    """The functions whose spectra are Bessel functions within the band limit, as pixels."""
    y, x = np.indices((2 * radius + 1,) * 2) - radius
    inside = np.hypot(y, x) <= radius + 0.3
    rho, angle = 2 * np.pi * _BAND_LIMIT * np.hypot(y, x)[inside], np.arctan2(y, x)[inside]
    functions, counts = [], []
    for k in itertools.count():
        zeros = scipy.special.jn_zeros(k, radius + 2)
        zeros = zeros[:-1][zeros[1:] <= 2 * np.pi * _BAND_LIMIT * radius]  # Others would alias.
        if not len(zeros):
            break
        radial = scipy.special.jv(k, rho) / (rho**2 - zeros[:, None] ** 2)
        functions += [radial * wave(k * angle) for wave in (np.cos, np.sin)[: 2 if k else 1]]
        counts.append(len(zeros))
    sampled = np.vstack(functions)
    # The nearest orthonormal set, so that white noise stays white.
    left, _, right = np.linalg.svd(sampled / np.linalg.norm(sampled, axis=1)[:, None], False)
    taper = np.where(inside, np.exp(-2 * (y**2 + x**2) / radius**2), 0)
    return DiscBasis(taper, left @ right, tuple(counts))
