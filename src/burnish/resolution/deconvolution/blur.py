"""The forward model of deconvolution: a window onto a blurred scene that goes on beyond it.

The scene has a margin that is solved for like any other part. A model that mirrors or wraps the
image instead is wrong about the light from outside, and rings at the borders.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Floats, Mask

# Opposite borders share the far part of their margins, where a PSF's light is faint. Each has this
# many pixels to itself.
_OWN_MARGIN = 8


class Blur:
    """`H`, from a scene to the pixels that are `known`. The PSF has odd sides and sums to 1.

    Examples
    --------
    >>> blur = Blur(np.array([[0, 0.75, 0.25]], np.float32), np.ones((1, 4), bool))
    >>> blur(blur.scene_from(np.array([[0, 4, 0, 0]], np.float32))).round(3) + 0
    array([[0., 3., 1., 0.]], dtype=float32)
    """

    def __init__(self, psf: Floats, known: Mask) -> None:
        radii = [side // 2 for side in psf.shape]
        self.known = known
        self.shape = tuple(
            scipy.fft.next_fast_len(side + radius + min(radius, _OWN_MARGIN), real=True)
            for side, radius in zip(known.shape, radii, strict=True)
        )
        spare = np.subtract(self.shape, known.shape).tolist()
        self._margins = [(each // 2, each - each // 2) for each in spare]
        self.window = tuple(
            slice(before, before + side)
            for (before, _), side in zip(self._margins, known.shape, strict=True)
        )
        wrapped = np.zeros(self.shape, np.float32)
        places = (np.arange(-r, r + 1) % side for r, side in zip(radii, self.shape, strict=True))
        np.add.at(wrapped, np.ix_(*places), psf)
        self._transfer = scipy.fft.rfftn(wrapped)

    @cached_property
    def power(self) -> Floats:
        """The share of each frequency's power that the blur passes."""
        return np.asarray(np.square(np.abs(self._transfer)))

    def __call__(self, scene: Floats) -> Floats:
        """The pixels that a scene gives, and zero for those that are not known."""
        spectrum = scipy.fft.rfftn(scene)
        spectrum *= self._transfer
        return self._inverse(spectrum)[self.window] * self.known

    def adjoint(self, pixels: Floats) -> Floats:
        """`H^T`, which spreads pixels back over the scene."""
        return self._filtered(pixels, self._transfer.conj())

    def filtered(self, pixels: Floats, gain: Floats) -> Floats:
        """Pixels with each frequency multiplied by a gain that is laid out like `power`."""
        return self._filtered(pixels, gain)[self.window] * self.known

    def scene_from(self, pixels: Floats) -> Floats:
        """A first guess, with mirrored margins."""
        return np.pad(pixels, self._margins, "symmetric")

    def _filtered(self, pixels: Floats, gain: NDArray[Any]) -> Floats:
        scene = np.zeros(self.shape, np.float32)
        np.multiply(pixels, self.known, out=scene[self.window])
        spectrum = scipy.fft.rfftn(scene)
        spectrum *= gain
        return self._inverse(spectrum)

    def _inverse(self, spectrum: NDArray[Any]) -> Floats:
        return np.asarray(scipy.fft.irfftn(spectrum, self.shape, overwrite_x=True))
