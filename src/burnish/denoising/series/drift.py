"""Follows a drifting or shaking field of view. Shifts are whole pixels, so noise stays as it is."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress

_MOST_SHIFT = 0.25  # of a side, from one frame to the next
_DETAIL = (1.0, 6.0)  # the sigmas, in pixels, of the two blurs whose difference is compared
_MEMORY = 8  # frames, over which the template fades
_LEAST_SCORE = 3  # by which a new shift must beat the last one, in sigmas of the noise
_TAPER = 0.25  # the share of each side that fades out, so that borders do not hold frames still


class Drift(NamedTuple):
    """Where each frame shows the area that all of them share."""

    corners: NDArray[np.intp]
    """`(frames, 2)`."""
    size: tuple[int, int]

    @classmethod
    def of(cls, frames: Floats, progress: Progress) -> Drift:
        """Track `(frames, slices, rows, columns)` with unit noise, within the plane."""
        shifts = np.array(list(_shifts(frames, progress)))
        height, width = np.maximum(frames.shape[2:] - np.ptp(shifts, axis=0), 0).tolist()
        return cls(shifts - shifts.min(0), (height, width))

    def steadied(self, series: Floats) -> Floats:
        """The shared area, at rest."""
        return np.stack([series[box] for box in self._boxes()], 1)

    def put_back(self, steadied: Floats, series: Floats) -> None:
        """Write the shared area to its place in each frame."""
        for frame, box in enumerate(self._boxes()):
            series[box] = steadied[:, frame]

    def _boxes(self) -> Iterator[tuple[Any, ...]]:
        for frame, (top, left) in enumerate(self.corners):
            yield np.s_[:, frame, :, top : top + self.size[0], left : left + self.size[1]]


def _shifts(frames: Floats, progress: Progress) -> Iterator[NDArray[np.intp]]:
    """Each frame's shift: the peak of its correlation with a running mean of those before it."""
    shape = frames.shape[2:]
    down, across = scipy.fft.fftfreq(shape[0])[:, None], scipy.fft.rfftfreq(shape[1])
    fine, coarse = (np.exp(-2 * (np.pi * sigma) ** 2 * (down**2 + across**2)) for sigma in _DETAIL)
    band = (fine - coarse).astype(np.float32)
    window = np.outer(*(_faded(side) for side in shape)).astype(np.float32)
    steps = [np.rint(scipy.fft.fftfreq(side) * side).astype(np.intp) for side in shape]
    is_near = np.outer(*(np.abs(each) <= _MOST_SHIFT * len(each) for each in steps))

    def moved(spectrum: NDArray[Any], step: NDArray[np.intp]) -> NDArray[Any]:
        turn = np.exp(-2j * np.pi * down * step[0]) * np.exp(-2j * np.pi * across * step[1])
        return np.asarray(spectrum * turn.astype(np.complex64))

    shift, template = np.zeros(2, np.intp), np.zeros((), np.complex64)
    for index, frame in enumerate(frames):
        progress(index / len(frames))
        spectrum = scipy.fft.rfft2((frame - frame.mean((1, 2), keepdims=True)) * window)
        fit = scipy.fft.irfft2((spectrum * template.conj()).sum(0) * band, shape)
        row, column = np.unravel_index(np.where(is_near, fit, -np.inf).argmax(), shape)
        if (step := np.array([steps[0][row], steps[1][column]])).any():
            followed = moved(template, step)
            noise = np.sqrt(np.square(scipy.fft.irfft2((followed - template) * band, shape)).sum())
            if fit[row, column] - fit[0, 0] > _LEAST_SCORE * noise:
                shift, template = shift + step, followed
        template = template + (spectrum - template) / np.float32(min(index + 1, _MEMORY))
        yield shift


def _faded(side: int) -> NDArray[Any]:
    inward = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    return np.asarray(np.sin(np.pi / 2 * np.minimum(2 * inward / (_TAPER * side), 1)) ** 2)
