"""The two wavelet transforms that the scale mixtures use: Haar and the steerable pyramid."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
import pywt
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Floats

ORIENTATIONS = 8  # as in Portilla et al. (2003)
SCALES = 4  # what their rule gives for 256 x 256 pixels
_MARGIN = 16  # mirrored pixels, since the transforms wrap around
_MULTIPLE = 32  # Sides are padded to this, so that every scale has an even size.


class Band(NamedTuple):
    """One scale and orientation of a plane, which wraps around at its edges."""

    values: Floats
    parent: Floats | None = None
    """The same orientation at the next coarser scale, on this band's grid."""
    spacing: int = 1
    """The distance between neighbouring coefficients, in pixels."""


class TightFrame(Protocol):
    """A wavelet transform without its low-pass band. `join` is the adjoint of `split`."""

    def __init__(self, shape: tuple[int, ...]) -> None: ...

    def __len__(self) -> int: ...

    def split(self, plane: Floats, parents: bool = False) -> Iterator[Band]:
        """The bands of a plane that `extended` has padded."""

    def join(self, bands: Iterable[Floats]) -> Floats:
        """The plane that has these bands, in the order of `split`, and no low frequencies."""


def extended(plane: Floats) -> tuple[Floats, tuple[slice, ...]]:
    """Mirror-pad a plane to a size that can be halved. Also returns the slices that undo it."""
    widths = [(_MARGIN, _MARGIN + -(side + 2 * _MARGIN) % _MULTIPLE) for side in plane.shape]
    inside = tuple(slice(_MARGIN, _MARGIN + side) for side in plane.shape)
    return np.pad(plane, widths, "symmetric"), inside


class HaarFrame:
    """The undecimated Haar transform: short filters, which keep edges sharp."""

    def __init__(self, shape: tuple[int, ...], scales: int = SCALES) -> None:
        self._shape, self._scales = shape, scales

    def __len__(self) -> int:
        return 3 * self._scales

    def split(self, plane: Floats, parents: bool = False) -> Iterator[Band]:
        """Three orientations at each scale, coarsest first. Haar bands have no parents."""
        _, *details = pywt.swt2(plane, "haar", self._scales, trim_approx=True, norm=True)
        for scale, trio in zip(reversed(range(self._scales)), details, strict=True):
            yield from (Band(values, spacing=max(2**scale // 2, 1)) for values in trio)

    def join(self, bands: Iterable[Floats]) -> Floats:
        """The plane that has these bands."""
        details = zip(*[iter(bands)] * 3, strict=True)
        low_pass = np.zeros(self._shape, np.float32)
        return np.asarray(pywt.iswt2([low_pass, *details], "haar", norm=True))


class SteerablePyramid:
    """Octave bands at several orientations. The high-pass residual is oriented too.

    References
    ----------
    .. [1] Simoncelli, E. P. and Freeman, W. T. (1995). The steerable pyramid: a flexible
           architecture for multi-scale derivative computation. Second International Conference on
           Image Processing.
    """

    def __init__(self, shape: tuple[int, ...], scales: int = SCALES) -> None:
        down = 2 * np.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
        across = 2 * np.fft.rfftfreq(shape[1]).astype(np.float32)
        radius = np.maximum(np.hypot(down, across), 1e-9)  # 1 is Nyquist's frequency.
        below = [_low_pass(radius * 2**octave) for octave in range(1, scales + 2)]
        passed = [np.ones_like(radius), *below]
        self._rings = [passed[i] * np.sqrt(1 - low**2) for i, low in enumerate(below)]
        self._wedges = _wedges(down / radius, across / radius)
        # The high-pass ring and the next are both at full size. Each further one is halved.
        self._steps = [1] + [2**scale for scale in range(scales)]

    def __len__(self) -> int:
        return ORIENTATIONS * len(self._rings)

    def split(self, plane: Floats, parents: bool = False) -> Iterator[Band]:
        """Orientation by orientation, each from its finest scale."""
        spectrum = scipy.fft.rfft2(plane, norm="forward")
        for wedge in self._wedges:
            oriented = spectrum * wedge
            for ring, step in enumerate(self._steps):
                masks = self._rings[ring : ring + (2 if parents else 1)]
                parts = (_cropped(oriented, step) * _cropped(mask, step) for mask in masks)
                values, *parent = (scipy.fft.irfft2(part, norm="forward") for part in parts)
                yield Band(values, *parent)

    def join(self, bands: Iterable[Floats]) -> Floats:
        """The plane that has these bands."""
        spectrum, bands = np.zeros_like(self._wedges[0]), iter(bands)
        for wedge in self._wedges:
            oriented = np.zeros_like(wedge)
            for ring, step in zip(self._rings, self._steps, strict=True):
                part = scipy.fft.rfft2(next(bands), norm="forward") * _cropped(ring, step)
                half, width = len(part) // 2, part.shape[1]
                oriented[:half, :width] += part[:half]
                oriented[-half:, :width] += part[half:]
            spectrum += oriented * wedge.conj()
        return np.asarray(scipy.fft.irfft2(spectrum, norm="forward"))


def _low_pass(radius: Floats) -> Floats:
    """Falls from 1 to 0, as a cosine of log frequency, while the radius goes from 1 to 2."""
    return np.asarray(np.sin(np.pi / 2 * (1 - np.clip(np.log2(radius), 0, 1))))


def _wedges(sine: Floats, cosine: Floats) -> list[NDArray[np.complex64]]:
    """Odd angular filters whose powers sum to 1."""
    order = ORIENTATIONS - 1
    gain = 2**order / math.sqrt(ORIENTATIONS * math.comb(2 * order, order))
    wedges = []
    for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
        along = cosine * math.cos(angle) + sine * math.sin(angle)
        wedge = 1j * gain * along * np.square(along * along * along)
        # Nyquist's frequency is its own negative, so there a real band needs a real filter.
        wedge[len(wedge) // 2] = wedge[:, -1] = ORIENTATIONS**-0.5
        wedges.append(wedge)
    return wedges


def _cropped(spectrum: NDArray[Any], step: int) -> NDArray[Any]:
    """The frequencies that a grid of this step holds."""
    if step == 1:
        return spectrum
    half, width = len(spectrum) // step // 2, (spectrum.shape[1] - 1) // step + 1
    return np.concatenate([spectrum[:half, :width], spectrum[-half:, :width]])
