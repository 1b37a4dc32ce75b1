"""Full-reference scores, from sums that add up over tiles.

SSIM is the structural similarity index [1]_, and UQI the universal quality index [2]_. The set of
scores follows the wavelet-NARM paper [3]_.

References
----------
.. [1] Wang, Z., Bovik, A. C., Sheikh, H. R. and Simoncelli, E. P. (2004). Image quality assessment:
   From error visibility to structural similarity. IEEE Transactions on Image Processing 13,
   600-612.
.. [2] Wang, Z. and Bovik, A. C. (2002). A universal image quality index. IEEE Signal Processing
   Letters 9, 81-84.
.. [3] Sushma, M., Nath, M. K., Lokeshwari, R., Premalatha, T. and Santhini, J. V. (2015).
   Wavelet-NARM based sparse representation for bio medical images. International Journal of Image,
   Graphics and Signal Processing 7(3).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, Mask

SSIM_WINDOW = 7  # scikit-image's default, so that the scores agree with its own
UQI_WINDOW = 8
_K1, _K2 = 0.01, 0.03  # SSIM's published constants, as shares of the data range
HALO = UQI_WINDOW // 2
_FLAT = 1e-12  # A window's variance below this share of the tile's is rounding error.


class ScoreSums(NamedTuple):
    """Partial sums over some pixels of a reference `x` and an image `y`."""

    pixels: int
    means: Doubles
    scatter: Doubles
    """The 2 x 2 sums of products, centred on the means so that a large offset costs no digits."""
    squared_error: float
    absolute_error: float
    ssim: tuple[float, int]
    uqi: tuple[float, int]
    """Like `ssim`, the sum over windows and their number."""


def plane_sums(
    planes: Sequence[NDArray[Any]],
    usable: Mask,
    core: tuple[slice, ...],
    data_range: float,
) -> ScoreSums | None:
    """The sums over the `core` of two planes. Around it lies `HALO`, except at the image's edge."""
    counted = np.zeros_like(usable)
    counted[core] = usable[core]
    if not counted.any():
        return None
    values = np.array([plane[counted] for plane in planes], float)
    means, error = values.mean(1), values[0] - values[1]
    values -= means[:, None]
    centred = [np.where(usable, plane - means[:1], 0) for plane in planes]

    def similarity(side: int, peak: float) -> tuple[float, int]:
        centres = counted & _window_centres(usable.shape, side)
        local = _similarity(_window_moments(centred, means[0], usable, centres, side), peak)
        return local.sum(), local.size

    ssim, uqi = similarity(SSIM_WINDOW, data_range), similarity(UQI_WINDOW, 0)
    errors = float(np.square(error).sum()), float(abs(error).sum())
    scatter = np.einsum("in,jn->ij", values, values)
    return ScoreSums(error.size, means, scatter, *errors, ssim, uqi)


def scores(parts: Sequence[ScoreSums], data_range: float) -> dict[str, float]:
    """Every score of the pixels that the parts cover. One that has no meaning there is NaN."""
    counts, means, scatters, squared, absolute, ssim, uqi = map(np.array, zip(*parts, strict=True))
    total = counts.sum()
    mean = counts @ means / total
    scatter = scatters.sum(0) + (means - mean).T * counts @ (means - mean)
    energy, mse = scatter.diagonal() + total * mean**2, squared.sum() / total
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "mse": mse,
            "rmse": np.sqrt(mse),
            "psnr": 10 * np.log10(data_range**2 / mse) if data_range else math.nan,
            "mae": absolute.sum() / total,
            "pearson": np.clip(scatter[0, 1] / np.sqrt(scatter.diagonal().prod()), -1, 1),
            "uqi": np.divide(*uqi.sum(0)),
            "structural_content": np.divide(*energy),
            "ssim": np.divide(*ssim.sum(0)) if data_range else math.nan,
            "data_range": data_range,
        }
    return {name: float(value) for name, value in found.items()}


def _window_centres(shape: tuple[int, ...], side: int) -> Mask:
    """The centres of windows that lie inside. Along an axis shorter than a window, all count."""
    inside = np.zeros(shape, bool)
    inner = (slice(side // 2, n - (side - 1) // 2) if n >= side else slice(None) for n in shape)
    inside[tuple(inner)] = True
    return inside


def _window_moments(
    centred: list[Doubles], offset: float, usable: Mask, centres: Mask, side: int
) -> list[Doubles]:
    """Both means, the summed sample variances and the covariance, of each window's usable part."""

    def box(values: Doubles) -> Doubles:
        return np.asarray(ndimage.uniform_filter(values, side, mode="constant")[centres])

    whole = usable.all() and min(usable.shape) >= side
    share, (x, y) = 1.0 if whole else box(usable.astype(float)), centred
    mean_x, mean_y, squares = box(x) / share, box(y) / share, x * x + y * y
    count = np.rint(share * side**2)
    unbiased = count / np.maximum(count - 1, 1)
    variances = unbiased * (box(squares) / share - mean_x**2 - mean_y**2)
    covariance = unbiased * (box(x * y) / share - mean_x * mean_y)
    flat = variances <= _FLAT * squares.max()
    variances[flat] = covariance[flat] = 0
    means = [mean_x + offset, mean_y + offset]
    for mean in means:
        mean[flat & (mean**2 <= _FLAT**2 * squares.max())] = 0
    return [*means, variances, covariance]


def _similarity(moments: list[Doubles], peak: float) -> Doubles:
    """SSIM's formula, which is UQI's where `peak` is 0. Where a factor is 0 / 0, it is 1."""
    mean_x, mean_y, variances, covariance = moments
    c1, c2 = (_K1 * peak) ** 2, (_K2 * peak) ** 2

    def ratio(top: Doubles, bottom: Doubles) -> Doubles:
        return np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)

    brightness = ratio(2 * mean_x * mean_y + c1, mean_x**2 + mean_y**2 + c1)
    return brightness * ratio(2 * covariance + c2, variances + c2)
