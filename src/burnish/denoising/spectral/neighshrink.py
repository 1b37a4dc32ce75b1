"""Wavelet shrinkage by the energy of neighbouring coefficients."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import pywt

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser


@dataclass(frozen=True)
class NeighShrink(Denoiser):
    """A quick wavelet filter that keeps edges. Shrinks a coefficient by its neighbours' energy.

    References
    ----------
    .. [1] Chen, G. Y., Bui, T. D. and Krzyzak, A. (2004). Image denoising using neighbouring
           wavelet coefficients.
    .. [2] Biswas, M. and Om, H. (2016). A new adaptive image denoising method based on neighboring
           coefficients. Journal of the Institution of Engineers (India) 97, 11-19.
    """

    name: ClassVar[str] = "neighshrink"
    group: ClassVar[str] = "Wavelet and spectral"

    wavelet: Annotated[
        Literal["haar", "db2", "sym4", "sym8"], Control("The wavelet, from sharpest to smoothest.")
    ] = "db2"
    levels: Annotated[int, Control("How many wavelet scales are filtered.", (1, 5))] = 4
    threshold: Annotated[
        float, Control("Higher removes more. In noise sigmas; pure noise is about 3.", (0, 20))
    ] = 3.8

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return int(2 ** (self.levels + 1))

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """The transform is undecimated, which averages the published filter over every shift."""
        lead, period = self.halo, 2**self.levels
        padded = np.pad(noisy, [(lead, lead + -size % period) for size in noisy.shape], "symmetric")
        coarsest, *octaves = pywt.swt2(padded, self.wavelet, self.levels, trim_approx=True)
        for done, bands in enumerate(octaves):
            progress(done / self.levels)
            for band in bands:
                band[:] *= gain(band, 2 ** (self.levels - 1 - done), self.threshold)
        restored: Floats = pywt.iswt2([coarsest, *octaves], self.wavelet)
        return restored[lead : lead + noisy.shape[0], lead : lead + noisy.shape[1]]


def gain(band: Floats, step: int, threshold: float) -> Floats:
    """`max(1 - T^2 / S^2, 0)`, where `S^2` is the energy of 3 x 3 coefficients `step` apart."""
    energy = np.square(band)
    for axis in (0, 1):
        energy = energy + np.roll(energy, step, axis) + np.roll(energy, -step, axis)
    least = np.float32(threshold**2 + 1e-20)
    return 1 - least / np.maximum(energy, least)
