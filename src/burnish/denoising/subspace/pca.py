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

_REGION, _OVERLAP = 48, 16
_KNEE = 2.4  # sigmas: a coefficient of this size is halved


@dataclass(frozen=True)
class PCA(Denoiser):
    """For even textures and stripes. Projects patches onto their region's principal components."""

    name: ClassVar[str] = "pca"
    group: ClassVar[str] = "Subspace"

    patch: Annotated[int, Control("The side of a patch, in pixels.", (2, 12))] = 7
    components: Annotated[
        int | None,
        Control("Keep this many whole. Left out, each is shrunk by its noise.", (1, 144)),
    ] = None

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Region by region."""
        taper = np.ones((self.patch, self.patch))
        return by_regions(
            noisy,
            _REGION,
            _OVERLAP,
            lambda region: by_patches(region, taper, self.project),
            progress,
        )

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
