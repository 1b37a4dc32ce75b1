"""The parallel-beam projector and its transpose, through the Fourier slice theorem.

A view's spectrum is a line through the image's spectrum, so either direction costs two FFTs and
one pass of gridding. x runs right and y up, and a view at angle a sees `x cos a + y sin a`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.gridding import MARGIN, OVERSAMPLING, apodisation, gather, spread, window

Spectra = NDArray[np.complex64]


class Projector:
    """Between a `size` x `size` image and views of `width` columns with the axis at `center`."""

    def __init__(
        self, angles: Doubles, width: int, center: float, size: int, period: float = 0
    ) -> None:
        self.width, self.size = width, size
        # Views repeat with this period, so the image's corners must not wrap onto the detector.
        unwrapped = max(center, width - center) + size / math.sqrt(2) + 4
        self.period = _even_length(max(period, unwrapped, width))
        self.frequencies = fft.rfftfreq(self.period)
        self._side = _even_length(max(OVERSAMPLING * size, 16))
        self._middle = size // 2
        cos, sin = np.cos(np.radians(angles)), np.sin(np.radians(angles))
        sign, step = np.where(cos < 0, -1.0, 1.0), self._side / self.period
        shift = center + (self._middle - (size - 1) / 2) * (cos - sin)
        turn = 2 * np.pi * shift / self.period
        self._lines = np.stack([-sign * sin * step, sign * cos * step, turn, sign], axis=1)
        offsets = np.arange(size, dtype=float) - self._middle
        self._deapodise = (1 / apodisation(offsets / self._side)).astype(np.float32)
        # A detector pixel takes the mean over its width.
        self._aperture = np.sinc(self.frequencies).astype(np.float32)

    def project(self, image: Floats, fineness: int = 1) -> Floats:
        """The line integrals, in pixels, at `fineness` places in each column."""
        rows = fft.rfft(self._pad_and_shift(image * self._deapodise, 1))
        rows *= self._deapodise[:, None]
        before, after = rows[:, MARGIN:0:-1].conj(), rows[:, -2 : -2 - MARGIN : -1].conj()
        padded = self._pad_and_shift(np.hstack([before, rows, after]), 0)
        grid = np.ascontiguousarray(fft.fft(padded, axis=0, overwrite_x=True))
        spectra = np.empty((len(self._lines), len(self.frequencies)), np.complex64)
        gather(grid.view(np.float32), self._lines, window(), spectra, np.empty(8, np.float32))
        spectra *= self._aperture
        if fineness > 1:  # In the longer transform, Nyquist's frequency has a negative twin.
            spectra[:, -1] /= 2
        views = fft.irfft(spectra, fineness * self.period)[:, : fineness * (self.width - 1) + 1]
        return np.asarray(fineness * views)

    def back_project(self, views: Floats, fineness: int = 1) -> Floats:
        """The transpose of `project`."""
        spectra = fft.rfft(views, fineness * self.period)[:, : len(self.frequencies)]
        return self.back_project_spectra(spectra * self._aperture)

    def back_project_spectra(self, spectra: Spectra) -> Floats:
        """The sum of the views that have these spectra, each spread along its rays."""
        spectra[:, [0, -1]] /= 2  # The others stand for their negative frequency too.
        grid = np.zeros((self._side, self._side // 2 + 1 + 2 * MARGIN), np.complex64)
        spread(spectra, self._lines, window(), grid.view(np.float32))
        padded = self._unshift_and_crop(fft.ifft(grid, axis=0, norm="forward", overwrite_x=True), 0)
        rows = padded[:, MARGIN:-MARGIN]
        rows[:, MARGIN:0:-1] += padded[:, :MARGIN].conj()
        rows[:, -2 : -2 - MARGIN : -1] += padded[:, -MARGIN:].conj()
        rows[:, [0, -1]] *= 2
        image = self._unshift_and_crop(fft.irfft(rows, norm="forward"), 1)
        image *= self._deapodise
        image *= self._deapodise[:, None] / self.period
        return image

    def _pad_and_shift(self, array: NDArray[Any], axis: int) -> NDArray[Any]:
        """Padded to the grid's side, with the middle pixel first."""
        before, after = np.split(array, [self._middle], axis)
        gap = list(array.shape)
        gap[axis] = self._side - self.size
        return np.concatenate([after, np.zeros(gap, array.dtype), before], axis)

    def _unshift_and_crop(self, array: NDArray[Any], axis: int) -> NDArray[Any]:
        cuts = [self.size - self._middle, self._side - self._middle]
        after, _, before = np.split(array, cuts, axis)
        return np.concatenate([before, after], axis)


def _even_length(least: float) -> int:
    return 2 * int(fft.next_fast_len(math.ceil(least / 2)))
