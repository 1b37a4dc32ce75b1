"""The noise estimator's input: each window's power by band, and how evenly it is spread.

Noise fills a window evenly, while edges and spots are concentrated and skewed. Both are measured
again on the image at half size, which adds the window's surroundings.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.noise.bands import BANDS, bins_to_bands, folding
from burnish.noise.windows import HOP, SIDE, periodograms
from burnish.simd.compiler import kernel
from burnish.simd.matrices import matmul

COARSE_BANDS = 30  # bands used at half size; the higher ones repeat those at full size
_RANKS = [0, 3, 7, 12, 15]  # order statistics of the energies of a window's 16 blocks
POWERS, SHAPES = BANDS + COARSE_BANDS + 2 * len(_RANKS), 6
_BLOCK = 4  # pixels
_LARGEST = 1e6  # in a unit near the noise's own: its fourth power still fits float32


class WindowFeatures(NamedTuple):
    """Statistics of each window, in a list or a grid of windows."""

    means: Floats
    powers: Floats
    """Band powers at full size and at half size, then the ranked energies of the blocks."""
    shapes: Floats
    """Skew, log kurtosis, and the share of equal neighbours, at both sizes."""
    quadrant: Floats
    """The power at each frequency, with mirrored directions averaged."""

    @property
    def kurtosis(self) -> Floats:
        """The log kurtosis at full size, over that of a Gaussian."""
        return self.shapes[..., 1] / 2


def padded_to_window(plane: NDArray[Any]) -> NDArray[Any]:
    """Mirror-pad a plane that is smaller than one window."""
    if min(plane.shape) >= SIDE:
        return plane
    return np.pad(plane, [(0, max(SIDE - side, 0)) for side in plane.shape], "symmetric")


def features(pixels: NDArray[Any], hop: int = HOP) -> WindowFeatures:
    """The features of the windows that fit in a plane, `hop` pixels apart (a multiple of 8)."""
    plane = padded_to_window(pixels).clip(-_LARGEST, _LARGEST).astype(np.float32)
    plane = plane[: len(plane) // HOP * HOP, : plane.shape[1] // HOP * HOP]
    pairs = plane[::2] + plane[1::2]
    half = np.pad((pairs[:, ::2] + pairs[:, 1::2]) / 4, SIDE // 4, "symmetric")
    (means, power), (_, coarse) = periodograms(plane, hop), periodograms(half, hop // 2)
    blocks, shapes = _block_statistics(plane, hop)
    coarse_blocks, coarse_shapes = _block_statistics(half, hop // 2)
    bands = matmul(power, bins_to_bands()), matmul(coarse, bins_to_bands()[:, :COARSE_BANDS])
    return WindowFeatures(
        means,
        np.concatenate([*bands, blocks, coarse_blocks], -1),
        np.concatenate([shapes, coarse_shapes], -1),
        matmul(power, folding()),
    )


def _block_statistics(plane: Floats, hop: int) -> tuple[Floats, Floats]:
    """The ranked block energies and the shape statistics of each window's Laplacian."""
    blocks = np.empty((4, len(plane) // _BLOCK, plane.shape[1] // _BLOCK), np.float32)
    _block_moments(np.pad(plane, 1, "reflect"), np.empty((4, plane.shape[1]), np.float32), blocks)
    count, step = SIDE // _BLOCK, hop // _BLOCK
    inside = sliding_window_view(blocks, (count, count), (1, 2))[:, ::step, ::step]
    inside = inside.reshape(*inside.shape[:3], -1)
    variance, third, fourth, ties = np.einsum("mrck->mrc", inside) / count**2
    variance += 1e-12
    skew, kurtosis = third / variance**1.5, fourth / variance**2 / 3
    shapes = np.stack([np.arcsinh(2 * skew), 2 * np.log(kurtosis + 0.1), 2 * ties], -1)
    return np.sort(inside[0])[..., _RANKS], shapes


@kernel
def _block_moments(padded: Floats, sums: Floats, blocks: Floats) -> None:
    """The mean second, third and fourth powers of the Laplacian, and how many neighbours tie.

    Clipping, rounding and empty pixels all leave neighbours equal.
    """
    quarter, width = np.float32(0.25), sums.shape[1]
    second, third, fourth, ties = sums[0], sums[1], sums[2], sums[3]
    for row in range(blocks.shape[1]):
        sums[:] = 0
        for y in range(_BLOCK * row, _BLOCK * (row + 1)):
            above, line, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(width):
                own, under, right = line[x + 1], below[x + 1], line[x + 2]
                detail = own - (above[x + 1] + line[x] + under + right) * quarter
                square = detail * detail
                second[x] += square
                third[x] += square * detail
                fourth[x] += square * square
                ties[x] += np.float32(under == own) + np.float32(right == own)
        for index in range(len(blocks)):
            for column in range(blocks.shape[2]):
                total = np.float32(0)
                for x in range(_BLOCK):
                    total += sums[index, np.uintp(_BLOCK * column + x)]
                blocks[index, row, column] = total / _BLOCK**2


def log_power(power: Floats) -> Floats:
    """The log of powers in units near the noise's, clipped to the networks' training range."""
    return np.log(np.clip(power, 1e-6, 1e6))


def typical_power(measured: WindowFeatures) -> float:
    """A unit for the powers: their geometric mean, which empty windows cannot pull to zero."""
    levels = measured.powers[..., :BANDS].mean(-1, dtype=float)
    floor = 0.01 * np.quantile(levels, 0.75) + 1e-7 * levels.mean() + 1e-30
    return float(np.exp(np.log(levels + floor).mean()))


def brightness_scale(means: Floats) -> tuple[Floats, Floats]:
    """Intensities, and their positions from 0 to 1 along the noise curve.

    A position is the mean of rank and scaled value, so that both common and rare intensities are
    resolved.
    """
    ranks = np.linspace(0, 1, 65)
    intensities = np.quantile(means, 0.002 + 0.996 * ranks)
    values = (intensities - intensities[0]) / (np.ptp(intensities) or 1)
    return intensities, (ranks + values) / 2
