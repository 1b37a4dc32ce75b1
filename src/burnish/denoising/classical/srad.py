"""Speckle reducing anisotropic diffusion (SRAD).

The paper compares each pixel's coefficient of variation, q, with that of speckle, q0. Since q is a
local standard deviation over a local mean, `q / q0` is that deviation over the noise's sigma at
that mean. In this form the filter takes any noise model, and equals the paper's for multiplicative
noise.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser, Domain
from burnish.noise.curves import VarianceLaw
from burnish.noise.model import NoiseModel

_TIME_STEP = 0.6  # The explicit scheme is stable up to 1.
_USUAL_STEPS = 14  # for a grain of one pixel; chosen by trial
_MOST_STEPS = 120  # bounds the time, and how far diffusion spreads, for coarse grain
_FREQUENCIES = (np.arange(32) + 0.5) / 32
_NOISE_MARGIN = 1.5  # At exactly the noise's level, half of a flat region would stop diffusing.


@dataclass(frozen=True)
class SRAD(Denoiser):
    """The usual baseline for ultrasound speckle. Diffuses within regions, and sharpens edges.

    References
    ----------
    .. [1] Yu, Y. and Acton, S. T. (2002). Speckle reducing anisotropic diffusion. IEEE Transactions
           on Image Processing 11, 1260-1270. doi:10.1109/TIP.2002.804276
    """

    name: ClassVar[str] = "srad"
    group: ClassVar[str] = "Classical"
    domain: ClassVar[Domain] = "intensity"

    steps: Annotated[
        int | None, Control("Diffusion steps. By default, more for coarser speckle.", (1, 1000))
    ] = None

    @classmethod
    def suits(cls, noise: NoiseModel | None) -> bool:
        """Only speckle."""
        return noise is not None and noise.is_speckle

    @property
    def halo(self) -> int:
        """Diffusion spreads as the root of time."""
        return max(20, int(2 * (self.steps or 0) ** 0.5))

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Diffuse, lowering the expected speckle level at each step."""
        noise, image = conditions.noise, noisy.astype(float)
        usual = _USUAL_STEPS * np.sqrt(np.prod(noise.grain)) * conditions.boost**0.5
        steps = self.steps or min(round(usual), _MOST_STEPS)
        for done, left in enumerate(_noise_left(noise, steps)):
            progress(done / steps)
            image = diffused(image, noise.scaled(conditions.boost * left**0.5))
        return image.astype(noisy.dtype)


def diffused(image: Doubles, speckle: NoiseModel) -> Doubles:
    """One diffusion step, for speckle of this level."""
    padded = np.pad(image, 1, "edge")
    down, across = np.diff(padded[:, 1:-1], axis=0), np.diff(padded[1:-1], axis=1)
    laplacian = np.diff(down, axis=0) + np.diff(across, axis=1)
    squares = down[1:] ** 2 + down[:-1] ** 2 + across[:, 1:] ** 2 + across[:, :-1] ** 2
    expected = speckle.curve(image + laplacian / 4) + 1e-200
    terms = speckle.curve.coefficients if isinstance(speckle.curve, VarianceLaw) else ()
    q0_squared = max(terms[2], 0) if len(terms) == 3 else 0
    deviation = np.maximum(squares / 2 - laplacian**2 / 16, expected)
    conductance = (1 + q0_squared) * expected / (deviation + q0_squared * expected)
    down[:-1] *= conductance
    across[:, :-1] *= conductance
    return image + _TIME_STEP / 4 * (np.diff(down, axis=0) + np.diff(across, axis=1))


def _noise_left(noise: NoiseModel, steps: int) -> Doubles:
    """The share of the noise variance left in differences of neighbours, before each step."""
    power = 1 if noise.spectrum is None else noise.spectrum.at(_FREQUENCIES, _FREQUENCIES)
    along = 2 - 2 * np.cos(np.pi * _FREQUENCIES)
    roughness = (along[:, None] + along) / 4
    kept = np.exp(-_TIME_STEP * roughness * np.arange(steps)[:, None, None])
    return np.asarray(_NOISE_MARGIN * (power * roughness * kept).mean((1, 2)))
