"""Local low rank: the time courses of a small window's pixels are mixtures of a few.

To the patch engine, a group is then one window in every frame.

References
----------
.. [1] Veraart, J. et al. (2016). Denoising of diffusion MRI using random matrix theory.
       NeuroImage 142, 394-406. doi:10.1016/j.neuroimage.2016.08.016
.. [2] Gavish, M. and Donoho, D. L. (2017). Optimal shrinkage of singular values. IEEE Transactions
       on Information Theory 63, 2137-2152. doi:10.1109/TIT.2017.2653801
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.denoising.scales import enlarged
from burnish.patches.canvas import Canvas
from burnish.patches.matching import Search, references
from burnish.patches.shrinkage import Aggregate, Shrinkage
from burnish.simd.stencils import halved

LEAST_FRAMES = 4
"""The patch engine's smallest group."""

_BATCHES_PER_CHUNK = 32
_DEGREE = 6  # of the polynomial that stands for the optimal gain. float32 bears little more.
_NOISE_WEIGHT = 6  # in its fit: most components are noise, so their gain must be nearest to right
_TAPER = 2.0
_LEAST_SIDE = 16  # pixels: a smaller frame is not binned again


def optimal_gain(power: NDArray[Any], aspect: float) -> NDArray[Any]:
    """The gain with the least error, for a component of a matrix with this ratio of sides.

    `power` is the squared singular value over the longer side, under unit noise. Noise alone
    reaches `(1 + sqrt(aspect))**2`, the edge of the Marchenko-Pastur law, and gets no gain.
    """
    power = np.maximum(power, (1 + aspect**0.5) ** 2)
    return np.asarray(np.sqrt(np.maximum((power - aspect - 1) ** 2 - 4 * aspect, 0)) / power)


def local_low_rank(
    series: Floats, progress: Progress, sigma: float = 1.0, scales: int = 2
) -> Floats:
    """`shrink_windows`, with the help of binned frames, where faint and wide changes stand out."""
    fine = shrink_windows(series, progress.part(0, 0.75), sigma)
    if not scales or min(series.shape[-2:]) < _LEAST_SIDE:
        return fine
    coarse = local_low_rank(halved(series), progress.part(0.75, 1), sigma / 2, scales - 1)
    return np.asarray(fine + enlarged(coarse - halved(fine), fine.shape))


def shrink_windows(
    series: Floats, progress: Progress, sigma: float = 1.0, guide: Floats | None = None
) -> Floats:
    """Keep each pixel's mean, and the time courses that stand out of the noise around it.

    With a `guide`, the time courses are the guide's, and get Wiener's gain.
    """
    frames, slices, height, width = series.shape[1:]
    depth = min(slices, 3)
    patch = min({1: 8, 2: 6, 3: 5}[depth], height, width)  # about 70 pixels
    if frames < LEAST_FRAMES or patch < 2:
        return series
    search = Search(patch, frames, window=0, stride=(patch + 1) // 2, depth=depth)
    shrinkage = _shrinkage(frames, depth * patch**2, is_guided=guide is not None)
    canvas = Canvas(frames * slices, height, width)
    corners = references(Canvas(slices, height, width), search) @ (
        height * canvas.pitch,
        canvas.pitch,
        1,
    )
    starts = np.arange(frames)[:, None] * slices * height * canvas.pitch
    variance, result = canvas.blank() + np.float32(sigma**2), np.empty_like(series)
    for colour, pixels in enumerate(series):
        total, noisy = (
            Aggregate(canvas, search, shrinkage),
            canvas.flatten(pixels.reshape(-1, height, width)),
        )
        guiding = (
            noisy if guide is None else canvas.flatten(guide[colour].reshape(-1, height, width))
        )
        for first in range(0, len(corners), _BATCHES_PER_CHUNK):
            progress((colour + first / len(corners)) / len(series))
            groups = corners[first : first + _BATCHES_PER_CHUNK, None] + starts
            total.add(groups.astype(np.int32), noisy, guiding, variance)
        result[colour] = canvas.view(total.mean()).reshape(pixels.shape)
    return result


@cache
def _shrinkage(frames: int, pixels: int, *, is_guided: bool) -> Shrinkage:
    wiener = Shrinkage("patches" if frames <= pixels else "pixels", taper=_TAPER)
    if is_guided:
        return wiener
    aspect = min(frames, pixels) / max(frames, pixels)
    edge = (1 + aspect**0.5) ** 2
    shares = np.linspace(0.002, 1, 400)  # With the edge as the ridge, noise has shares above 1/2.
    gains, weights = (
        optimal_gain(edge * (1 / shares - 1), aspect),
        np.where(shares > 0.5, _NOISE_WEIGHT, 1),
    )
    powers = shares[:, None] ** np.arange(1, _DEGREE + 1)
    fitted = np.linalg.lstsq(powers * weights[:, None], (gains - 1) * weights)[0]
    return Shrinkage(wiener.mix, edge, (1.0, *fitted.tolist()), _TAPER)
