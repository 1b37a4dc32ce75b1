"""The step toward the data, which alternates with the denoiser.

The denoiser works where the noise is stabilised, so it takes an estimate's error to grow with
brightness as the noise does. This step takes the same view. It therefore moves light where there
is light, as Richardson-Lucy does, and dark gaps stay dark.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.resolution.deconvolution.deconvolver import Observation

_STEPS = 2  # of conjugate gradients. Each round starts from the last, so more gain nothing.


class DataStep:
    """Takes and gives a stabilised window. It keeps the scene's margins from round to round."""

    def __init__(
        self,
        seen: Observation,
        observed: NDArray[Any],
        expected: NDArray[Any],
        scene: Floats,
        doubt: float,
        progress: Progress,
    ) -> None:
        self._blur, self._exposure, self._doubt = seen.blur, seen.exposure, doubt
        self._observed = seen.exposure.scaled(observed) * seen.blur.known
        self._noise = seen.exposure.variance(seen.exposure.scaled(expected))
        self._least = seen.exposure.scaled(seen.exposure.least)
        self._scene, self._cancellable = scene.copy(), progress.part(0, 0)
        self._weights, self._spread = np.zeros_like(self._observed), np.zeros_like(scene)

    @property
    def estimate(self) -> Floats:
        """The scene's window, stabilised, as one component."""
        return self._exposure.stabilised(self._scene[self._blur.window])[None]

    def scene_with(self, estimate: Floats) -> Floats:
        """The scene, with an estimate put into its window."""
        values = self._exposure.unstabilised(estimate[0])
        np.maximum(values, self._least, out=self._scene[self._blur.window])
        return self._scene

    def __call__(self, denoised: Floats, sigma: float) -> Floats:
        """`x + P H^T (H P H^T + V)^-1 (y - H x)`, for x's error variance P and the noise's V."""
        blur, noise, scene = self._blur, self._noise, self.scene_with(denoised)
        ratio = self._doubt * sigma**2
        error = ratio * self._exposure.variance(scene)
        whitening, gain = 1 / np.sqrt(noise), 1 / (1 + ratio * blur.power)

        def covariance(weights: Floats) -> Floats:
            return blur(error * blur.adjoint(weights)) + noise * weights

        def roughly_inverted(residual: Floats) -> Floats:  # Exact where the brightness is even.
            return whitening * blur.filtered(whitening * residual, gain)

        # The last round's solution is the start, and only the change is solved for.
        left = self._observed - blur(scene + error * self._spread) - noise * self._weights
        self._weights += conjugate_gradients(
            covariance, left, None, _STEPS, self._cancellable, roughly_inverted
        )
        self._spread = blur.adjoint(self._weights)
        self._scene = np.maximum(scene + error * self._spread, self._least)
        return self.estimate
