"""Forecasts of the squared error that each way of filtering would leave, block by block.

A filter loses what is weaker than the noise, and keeps the noise on what is stronger. So its error
is small in a basis where a few coefficients hold the signal. Each way has its own basis: cosines in
space, principal components in time, or both.

References
----------
.. [1] Donoho, D. L. and Johnstone, I. M. (1994). Ideal spatial adaptation by wavelet shrinkage.
       Biometrika 81, 425-455. doi:10.1093/biomet/81.3.425
"""

import numpy as np
import scipy

from burnish.core.arrays import Floats
from burnish.denoising.series.windows import LEAST_FRAMES, optimal_gain
from burnish.simd.matrices import matmul

LEAST_SIDE = 8
"""Of a frame that holds a block."""

_SQUARE, _CUBE, _PIXELS = (1, 8, 8), (4, 4, 4), 64
_SATURATION = 5  # the most that one coefficient adds to a risk, in multiples of the noise's power
_POOLING = 1.0  # the sigma, in blocks, over which risks are averaged
_SIGNIFICANT = 1.05  # times the largest power that noise alone gives a component
_VARIANCES = (1e-3, 1.05)  # the noise's range, where 1 was assumed. More is taken for signal.
# A way's true error over the risk in its basis, fitted on ten generated series: calcium imaging,
# diffusion MRI, and scenes that drift, turn, deform or jump.
_OF_IMAGES = {_SQUARE: 0.55, _CUBE: 0.4}
_OF_MATCHED = {_SQUARE: 0.27, _CUBE: 0.4}  # Patches that follow motion are flat.
_OF_WINDOWS = 0.62
_OF_GHOSTS = 1.1  # Where things move, a frame less the mean has ghosts, which spoil the matches.
_LEAST_RISK = 0.25  # over the number of frames: the error in an empty block


class Risks:
    """For a series with about unit noise."""

    time_courses: Floats
    """Orthonormal rows: the changes that stand out of the noise of the whole series."""
    of_ways: Floats
    """A map of blocks for each way, in the order of `blend.py`."""
    least: Floats
    """The least of those maps."""

    def __init__(self, series: Floats) -> None:
        self._frames, self._shape = series.shape[1], series.shape[2:]
        self._block = block = _CUBE if self._shape[0] >= _CUBE[0] else _SQUARE
        changes = _block_cosines(series, block)
        mean = changes.mean(-2, keepdims=True)
        changes -= mean
        self.time_courses = _principal_components(changes, block)
        components = self.time_courses @ changes
        spare = self._frames - 1 - len(self.time_courses)
        left = _power(changes) - _power(components)
        if spare:  # Risks are small beside the noise, so a slight error in its level swamps them.
            variance = self._separable(left / spare)
            left /= variance
            for cosines in (mean, changes, components):
                cosines[...] /= np.sqrt(variance[..., None, :])

        of_mean = _OF_IMAGES[block] * self._pooled(_risks(mean * self._frames**0.5))
        of_frames = _OF_MATCHED[block] * self._pooled(_risks(changes + mean))
        of_changes = (
            _OF_MATCHED[block] * _OF_GHOSTS * self._pooled(_risks(changes, 1 - 1 / self._frames)),
            _OF_IMAGES[block] * self._pooled(_risks(components) + left.mean(-1) - spare),
            _OF_WINDOWS * self._pooled(_low_rank_risks(changes)),
        )
        risks = [np.maximum(of_frames, of_mean), *(of_mean + each for each in of_changes)]
        self.of_ways = np.array(risks, np.float32) + np.float32(_LEAST_RISK / self._frames)
        self.least = self.of_ways.min(0)

    def at_pixels(self, values: Floats) -> Floats:
        """Interpolate a map of blocks."""
        for axis, (size, side) in enumerate(zip(self._shape, self._block, strict=True)):
            places = np.clip((np.arange(size) + 0.5) / side - 0.5, 0, values.shape[axis] - 1)
            before, after = (values.take(f(places).astype(int), axis) for f in (np.floor, np.ceil))
            share = np.expand_dims(places % 1, tuple(range(1, 3 - axis))).astype(np.float32)
            values = before + share * (after - before)
        return values

    def _separable(self, variances: Floats) -> Floats:
        """Variances as a level for each block, times one for each frequency."""
        pooled = scipy.ndimage.gaussian_filter(
            variances.clip(_VARIANCES[0]), _POOLING, axes=(1, 2, 3)
        )
        spectrum = np.median(pooled, axis=(1, 2, 3), keepdims=True)
        level = np.median(pooled / spectrum, axis=-1, keepdims=True)
        return np.asarray(np.clip(level * spectrum, *_VARIANCES))

    def _pooled(self, sums: Floats) -> Floats:
        """From each colour's sums over time, to a smooth map of the risk for each pixel."""
        pooled = scipy.ndimage.gaussian_filter(sums.mean(0) / self._frames, _POOLING)
        return np.asarray(np.maximum(pooled, 0))


def _block_cosines(series: Floats, block: tuple[int, int, int]) -> Floats:
    """`(colours, *blocks, frames, _PIXELS)`. A remainder at the far borders is left out."""
    counts = [size // side for size, side in zip(series.shape[2:], block, strict=True)]
    depth, height, width = np.multiply(counts, block)
    blocks = series[..., :depth, :height, :width].reshape(
        *series.shape[:2], *np.ravel([counts, block], "F")
    )
    pixels = blocks.transpose(0, 2, 4, 6, 1, 3, 5, 7).reshape(len(series), *counts, -1, _PIXELS)
    through, down, across = (scipy.fft.dct(np.eye(side), norm="ortho") for side in block)
    return matmul(pixels, np.kron(through, np.kron(down, across)))


def _principal_components(changes: Floats, block: tuple[int, int, int]) -> Floats:
    """Those above the noise, in the lower half of the frequencies, where signals are strongest."""
    is_low = (np.divide(block, 2) > np.indices(block).T).all(-1).T.ravel()
    rows = np.moveaxis(changes[..., is_low], -2, 0).reshape(changes.shape[-2], -1)
    powers, courses = np.linalg.eigh(matmul(rows, rows.T).astype(float) / rows.shape[1])
    powers, courses = powers[1:], courses.T[1:]  # The first is the mean's, which was taken out.
    # In Marchenko and Pastur's law the lower quartile is at about 1 - 0.8 spread.
    spread = (len(rows) / rows.shape[1]) ** 0.5
    noise = np.clip(np.quantile(powers, 0.25) / max(1 - 0.8 * spread, 0.1), *_VARIANCES)
    return np.asarray(courses[powers > _SIGNIFICANT * noise * (1 + spread) ** 2], np.float32)


def _risks(cosines: Floats, variance: float = 1.0) -> Floats:
    """For each block, an unbiased estimate of the sum of `s (1 - exp(-signal**2 / s))`, per pixel.

    `s` is the saturation. Blocks' means are left out, since neighbours share them.
    """
    width = _SATURATION - 2 * variance
    lost = np.exp(np.square(cosines[..., 1:]) * np.float32(-1 / width))
    kept = lost.shape[-2] * lost.shape[-1] - lost.sum((-2, -1)) * (_SATURATION / width) ** 0.5
    return np.asarray(kept * (_SATURATION / _PIXELS))


def _low_rank_risks(changes: Floats) -> Floats:
    """For each block, the signal's energy less that of its optimally shrunk estimate, per pixel."""
    frames = changes.shape[-2]
    if frames < LEAST_FRAMES:  # Too few to filter, so all of their noise stays.
        return np.full(changes.shape[:-2], (frames - 1) / _OF_WINDOWS, np.float32)
    short, long = sorted((frames - 1, _PIXELS))
    rows = changes if frames <= _PIXELS else changes.swapaxes(-1, -2)
    powers = np.linalg.eigvalsh(rows @ rows.swapaxes(-1, -2)) / long
    left = (powers * (1 - optimal_gain(powers, short / long) ** 2)).sum(-1)
    return np.asarray((left - short) * (long / _PIXELS))


def _power(cosines: Floats) -> Floats:
    """The sum of squares along time."""
    return np.asarray(np.einsum("...tk,...tk->...k", cosines, cosines))
