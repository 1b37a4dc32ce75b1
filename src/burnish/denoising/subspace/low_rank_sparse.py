"""Two-phase matrix decomposition.

The first phase splits a matrix into a low-rank part, sparse errors and dense noise. The second
recovers structure from the residual by total-variation denoising. The paper's matrix is pixels by
spectral bands; here the positions within a patch stand for the bands.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.regions import by_patches, by_regions
from burnish.denoising.subspace.components import principal_axes, wiener_gains

# The constants in this module were chosen by trial.
_REGION, _OVERLAP, _STRIDE = 32, 8, 2  # pixels
_ROUNDS = 8  # of fitting the low-rank and the sparse part in turn
_TV_STEPS = 30  # of Chambolle's algorithm
_SPARSE_FROM = 3.0  # sigmas: a larger residual is an outlier


@dataclass(frozen=True)
class LowRankSparse(Denoiser):
    """For noise with some outliers. Separates them from the image, then restores lost detail.

    References
    ----------
    .. [1] Li, Q., Li, H., Lu, Z., Lu, Q. and Li, W. (2014). Denoising of hyperspectral images
           employing two-phase matrix decomposition. IEEE Journal of Selected Topics in Applied
           Earth Observations and Remote Sensing 7, 3742-3754.
    .. [2] Chambolle, A. (2004). An algorithm for total variation minimization and applications.
           Journal of Mathematical Imaging and Vision 20, 89-97.
    """

    name: ClassVar[str] = "lowrank-sparse"
    group: ClassVar[str] = "Subspace"

    patch: Annotated[int, Control("Patch width, in pixels.", (3, 10))] = 6
    recover: Annotated[bool, Control("Restore lost detail in a second pass.")] = True

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Both phases."""
        from skimage.restoration import denoise_tv_chambolle

        taper = np.ones((self.patch, self.patch))

        def estimate(region: Doubles) -> Doubles:
            return by_patches(region, taper, lambda patches: split(patches)[0], _STRIDE)

        smooth = by_regions(noisy, _REGION, _OVERLAP, estimate, progress.part(0, 0.9))
        if not self.recover:
            return smooth
        # A pixel that stands out from all its neighbours is an error, not structure.
        rest, ring = noisy - smooth, np.arange(9).reshape(3, 3) != 4
        low = scipy.ndimage.minimum_filter(rest, footprint=ring, mode="mirror")
        high = scipy.ndimage.maximum_filter(rest, footprint=ring, mode="mirror")
        detail = denoise_tv_chambolle(np.clip(rest, low, high), 1.0, eps=0, max_num_iter=_TV_STEPS)
        return np.asarray(smooth + detail)


def split(matrix: Doubles) -> tuple[Doubles, Doubles]:
    """The low-rank and the sparse part of a matrix with unit noise, each fitted in turn."""
    sparse = np.zeros_like(matrix)
    for left in reversed(range(_ROUNDS)):
        mean = (matrix - sparse).mean(1, keepdims=True)
        centred = matrix - sparse - mean
        variances, axes = principal_axes(centred)
        # Outliers raise every component alike, so the floor starts at the weaker ones' level.
        floor = max(float(np.median(variances)), 1) if left else 1
        gains = wiener_gains(variances / floor, matrix.shape[1])
        low_rank = mean + axes * gains @ axes.T @ centred
        residual = matrix - low_rank
        sparse = np.where(np.abs(residual) > _SPARSE_FROM * floor**0.5, residual, 0)
    return low_rank, sparse
