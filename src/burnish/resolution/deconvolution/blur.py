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
from burnish.core.regions import whole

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
        # The margins follow the window, and wrap around to its start.
        self.window = whole(known.shape)
        wrapped = np.zeros(self.shape, np.float32)
        places = (np.arange(-r, r + 1) % side for r, side in zip(radii, self.shape, strict=True))
        np.add.at(wrapped, np.ix_(*places), psf)
        self._transfer = scipy.fft.rfftn(wrapped)
        self._mirrored_transfer = self._transfer.conj()

    @cached_property
    def power(self) -> Floats:
        """The share of each frequency's power that the blur passes."""
        return np.asarray(np.square(np.abs(self._transfer)))

    def __call__(self, scene: Floats) -> Floats:
        """The pixels that a scene gives, and zero for those that are not known."""
        return self._filtered(scene, self._transfer, self.known.shape) * self.known

    def adjoint(self, pixels: Floats) -> Floats:
        """`H^T`, which spreads pixels back over the scene."""
        return self._filtered(pixels * self.known, self._mirrored_transfer, self.shape)

    def filtered(self, pixels: Floats, gain: Floats) -> Floats:
        """Pixels with each frequency multiplied by a gain that is laid out like `power`."""
        return self._filtered(pixels * self.known, gain, self.known.shape) * self.known

    def scene_from(self, pixels: Floats) -> Floats:
        """A first guess, with mirrored margins."""
        spare = np.subtract(self.shape, pixels.shape)
        padded = np.pad(pixels, np.transpose([spare // 2, spare - spare // 2]), "symmetric")
        return np.roll(padded, -(spare // 2), range(pixels.ndim))

    def _filtered(self, values: Floats, gain: NDArray[Any], kept: tuple[int, ...]) -> Floats:
        """Axis by axis, which spares the lines that hold only zeros or are not kept."""
        others = range(values.ndim - 1)
        spectrum = scipy.fft.rfft(values, self.shape[-1])
        for axis in reversed(others):
            spectrum = scipy.fft.fft(spectrum, self.shape[axis], axis, overwrite_x=True)
        spectrum *= gain
        for axis in others:
            spectrum = scipy.fft.ifft(spectrum, axis=axis, overwrite_x=True)[
                whole(kept[: axis + 1])
            ]
        return np.asarray(scipy.fft.irfft(spectrum, self.shape[-1])[..., : kept[-1]])
