"""Principal component analysis of patches."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.regions import by_patches, by_regions
from burnish.denoising.subspace.components import principal_axes, wiener_gains

# The constants in this module were chosen by trial.
_REGION, _OVERLAP = 48, 16  # pixels
_KNEE = 2.4  # sigmas: a coefficient of this size is halved


@dataclass(frozen=True)
class PCA(Denoiser):
    """For uniform textures and stripes. Projects patches onto their local principal components.

    References
    ----------
    .. [1] Jolliffe, I. T. (1986). Principal Component Analysis. Springer-Verlag.
    .. [2] Arun Kumar, K., Nandhini, R., Dhivya, S. and Logeshwari, M. (n.d.). A survey on image
           denoising using different denoising methods.
    """

    name: ClassVar[str] = "pca"
    group: ClassVar[str] = "Subspace"

    patch: Annotated[int, Control("Patch width, in pixels.", (2, 12))] = 7
    components: Annotated[
        int | None,
        Control("How many to keep. By default, each is shrunk to suit the noise.", (1, 144)),
    ] = None

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Region by region."""
        taper = np.ones((self.patch, self.patch))

        def estimate(region: Doubles) -> Doubles:
            return by_patches(region, taper, self.project)

        return by_regions(noisy, _REGION, _OVERLAP, estimate, progress)

    def project(self, patches: Doubles) -> Doubles:
        """Estimate `(pixels, patches)`."""
        mean = patches.mean(1, keepdims=True)
        variances, axes = principal_axes(patches - mean)
        if self.components:
            axes = axes[:, : self.components]
            return np.asarray(mean + axes @ (axes.T @ (patches - mean)))
        gains = wiener_gains(variances, patches.shape[1])
        axes, gains = axes[:, gains > 0], gains[gains > 0, None]
        coefficients = axes.T @ (patches - mean)
        # A component that is strong in the region is still absent from most of its patches.
        evidence = np.square(np.square(coefficients / _KNEE)) * gains
        evidence[:1] += gains[:1] / (1 - gains[:1] + 1e-12)  # Brightness is present in all.
        return np.asarray(mean + axes @ (coefficients * evidence / (evidence + 1)))
