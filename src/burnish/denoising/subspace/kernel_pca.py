"""Kernel PCA of patches, with the pre-image step.

A patch is projected onto the leading components in the kernel's feature space. That point is a
weighted sum of the training patches' features, and the pre-image is the patch nearest to it.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.local import with_lost_detail
from burnish.denoising.regions import by_patches, by_regions
from burnish.denoising.subspace.components import noise_edge

# The constants in this module were chosen by trial.
_REGION, _OVERLAP, _STRIDE = 36, 8, 2  # pixels
_TRAINING = 160  # patches per region; the time grows with its cube
_STEPS = 3  # of the pre-image iteration
_WIDTH = 8.0  # the kernel's squared width, as a multiple of a centred patch's mean energy


@dataclass(frozen=True)
class KernelPCA(Denoiser):
    """To compare kernels: nonlinear PCA of patches. Slower than pca, and seldom better.

    References
    ----------
    .. [1] Mika, S., Schölkopf, B., Smola, A., Müller, K.-R., Scholz, M. and Rätsch, G. (1999).
           Kernel PCA and de-noising in feature spaces. Advances in Neural Information Processing
           Systems 11, 536-542.
    .. [2] Arun Kumar, K., Nandhini, R., Dhivya, S. and Logeshwari, M. (n.d.). A survey on image
           denoising using different denoising methods.
    """

    name: ClassVar[str] = "kpca"
    group: ClassVar[str] = "Subspace"

    kernel: Annotated[
        Literal["radial", "polynomial", "linear"], Control("How patches are compared.")
    ] = "radial"
    degree: Annotated[int, Control("The polynomial kernel's degree.", (2, 5))] = 2
    patch: Annotated[int, Control("Patch width, in pixels.", (3, 9))] = 5
    components: Annotated[
        int | None, Control("How many to keep. By default, all above the noise.", (1, _TRAINING))
    ] = None

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Region by region."""
        taper = np.outer(*[np.hanning(self.patch + 4)[2:-2]] * 2)

        def estimate(region: Doubles) -> Doubles:
            return by_patches(region, taper, self.project, _STRIDE)

        # The training patches cannot span a rare feature, which would be lost.
        return with_lost_detail(by_regions(noisy, _REGION, _OVERLAP, estimate, progress), noisy, 1)

    def project(self, patches: Doubles) -> Doubles:
        """Estimate `(pixels, patches)`, training on an even spread of them."""
        mean, count = patches.mean(1, keepdims=True), min(patches.shape[1], _TRAINING)
        lengths = np.square(patches - mean).sum(0)
        # The kernel must be wide enough for the farthest patch, or that is pulled to the rest.
        unit = np.sqrt(max(_WIDTH * lengths.mean(), lengths.max(), 1))
        points = (patches - mean) / unit
        training = points[:, np.linspace(0, patches.shape[1] - 1, count).astype(int)]
        weights = self._feature_weights(training, points, unit)
        return np.asarray(mean + unit * self._pre_image(training, weights, points))

    def _kernel_matrix(self, one: Doubles, other: Doubles) -> Doubles:
        """The kernel between columns, scaled so that its linear term is their dot product."""
        products = one.T @ other
        if self.kernel == "radial":
            products -= np.square(one).sum(0)[:, None] / 2
            products -= np.square(other).sum(0) / 2
            return np.exp(products, out=products)
        return products if self.kernel == "linear" else (1 + products / self.degree) ** self.degree

    def _feature_weights(self, training: Doubles, points: Doubles, unit: float) -> Doubles:
        """Each point's projection, as a weight for each training patch's feature."""
        gram, count = self._kernel_matrix(training, training), training.shape[1]
        means = gram.mean(1, keepdims=True)
        powers, axes = np.linalg.eigh(gram - means - means.T + means.mean())
        if self.components:
            least = max(powers[-min(self.components, count)], 1e-9 * powers[-1], 1e-300)
        else:
            least = count * noise_edge(len(training), count) / unit**2
        axes = axes[:, powers >= least] / np.sqrt(powers[powers >= least])
        centred = self._kernel_matrix(training, points) - means
        return np.asarray(axes @ (axes.T @ centred) + 1 / count)

    def _pre_image(self, training: Doubles, weights: Doubles, start: Doubles) -> Doubles:
        """Iterate the condition that the distance in feature space is stationary."""
        found = training @ weights
        for _ in range(0 if self.kernel == "linear" else _STEPS):
            if self.kernel == "radial":
                terms = weights * self._kernel_matrix(training, found)
                total = terms.sum(0)
            else:
                terms = weights * (1 + training.T @ found / self.degree) ** (self.degree - 1)
                total = (1 + np.square(found).sum(0) / self.degree) ** (self.degree - 1)
            found = np.divide(training @ terms, total, out=found, where=total > 1e-3)
        return found
