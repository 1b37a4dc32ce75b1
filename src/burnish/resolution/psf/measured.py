"""A PSF as users have it, made ready: without its offset, centred, and on the image's pixels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Floats

_FLAT = 0.1  # A rim is background if the ring within it is brighter by less than this share.
_SIGNIFICANT = 3  # sigmas of noise, above which a pixel is taken as it is
_TAIL_BLUR = (
    2.0  # pixels: below that, noise is averaged away, as cutting it at zero would add light
)
_TRIMMED = 1e-3  # the share of the light that may be cut off along each axis, to save time


def prepared(psf: Doubles, zooms: Sequence[float]) -> Floats:
    """An odd-sided PSF that sums to 1. `zooms` is how many of its pixels make one of the image's.

    Examples
    --------
    >>> given = np.full((9, 12), 100.0)
    >>> given[2, 2:5] += (10, 20, 10)
    >>> prepared(given, (1, 1))
    array([[0.25, 0.5 , 0.25]], dtype=float32)
    """
    light = without_offset(psf)
    if not light.any():
        raise ValueError("The PSF holds no light. Give an image of one bright point.")
    for axis, (centre, zoom) in enumerate(zip(centre_of_light(light), zooms, strict=True)):
        radius = math.ceil(max(centre, light.shape[axis] - 1 - centre) / zoom - 1e-6)
        light = rebinned(light, axis, centre + (np.arange(-radius, radius + 2) - 0.5) * zoom)
    return trimmed(light)


def without_offset(psf: Doubles) -> Doubles:
    """The light alone. The background is the rim of the darkest slice, if that rim is flat."""
    planes = psf.reshape(-1, *psf.shape[-2:])
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in psf.shape[-2:])
    rings = np.minimum.outer(down, across)
    if rings.max() < 2:
        return np.maximum(psf, 0)
    rims = planes[:, rings == 0]
    levels = rims.mean(1)
    sigma = float(np.median(scipy.stats.median_abs_deviation(np.diff(rims), 1, scale="normal")))
    sigma /= math.sqrt(2)
    # The darkest of many rims is dark partly by chance, so all that might be as dark count.
    is_dark = levels <= levels.min() + 2 * _SIGNIFICANT * sigma / math.sqrt(rims.shape[1])
    offset, inner = np.median(rims[is_dark]), np.median(planes[is_dark][:, rings == 1])
    is_flat = abs(inner - offset) <= _FLAT * abs(offset) + sigma
    if not is_flat or psf.max() - offset <= _FLAT * abs(offset):
        return np.maximum(psf, 0)
    if not sigma:
        return np.asarray(np.maximum(psf - offset, 0))
    return _without_noisy_tails(psf - levels[is_dark].mean(), sigma)


def _without_noisy_tails(light: Doubles, sigma: float) -> Doubles:
    """Noise that is merely cut off at zero adds up to much light, over a large array."""
    near = scipy.ndimage.uniform_filter(light, 3)
    is_faint = near < _SIGNIFICANT * sigma / math.sqrt(3**light.ndim)
    share = scipy.ndimage.gaussian_filter(is_faint * 1.0, _TAIL_BLUR)
    tails = scipy.ndimage.gaussian_filter(light * is_faint, _TAIL_BLUR) / np.maximum(share, 1e-9)
    doubt = sigma / math.sqrt((2 * math.sqrt(math.pi) * _TAIL_BLUR) ** light.ndim)
    kept = np.where(is_faint | (light < 0), np.where(tails > _SIGNIFICANT * doubt, tails, 0), light)
    parts, _ = scipy.ndimage.label(kept > 0, np.ones((3,) * light.ndim))
    return np.where(parts == parts.flat[kept.argmax()], kept, 0)  # Islands are chance, or dirt.


def centre_of_light(light: Doubles) -> Doubles:
    """The middle of what is brighter than half the peak, or the array's if it is that already."""
    middle = (np.array(light.shape) - 1) / 2
    centre = np.array(scipy.ndimage.center_of_mass(np.maximum(light - light.max() / 2, 0)))
    has_middle_pixel = not (middle % 1).any()
    is_centred = has_middle_pixel and (
        light[tuple(middle.astype(int))] == light.max() or abs(centre - middle).max() < 0.5
    )
    return middle if is_centred else centre.round(3)


def rebinned(light: Doubles, axis: int, edges: Doubles) -> Doubles:
    """The light that falls between new edges of pixels. None is lost, and none is negative."""
    summed = np.cumulative_sum(light, axis=axis, include_initial=True)
    old = np.arange(summed.shape[axis]) - 0.5
    with np.errstate(over="ignore"):  # It takes the reciprocals of slopes, which may be tiny.
        curve = scipy.interpolate.PchipInterpolator(old, summed, axis)
    return np.asarray(np.maximum(np.diff(curve(edges.clip(old[0], old[-1])), axis=axis), 0))


def trimmed(light: Doubles | Floats) -> Floats:
    """A centred PSF without its empty rim, and summing to 1."""
    for axis, side in enumerate(light.shape):
        profile = np.moveaxis(light, axis, 0).reshape(side, -1).sum(1)
        outside = (profile + profile[::-1])[: side // 2].cumsum()
        cut = int(np.searchsorted(outside, _TRIMMED * profile.sum()))
        light = light.take(np.arange(cut, side - cut), axis)
    return np.asarray(light / light.sum(), np.float32)


def widths(psf: Floats | Doubles) -> list[float]:
    """The full width at half maximum through the brightest pixel, along each axis, in pixels.

    Examples
    --------
    >>> widths(np.outer([0, 1, 0], [0, 1, 2, 1, 0]))
    [1.0, 2.0]
    """
    return [
        width_of(line) for line in lines_through(psf, np.unravel_index(psf.argmax(), psf.shape))
    ]


def lines_through(light: Floats, pixel: Any) -> list[Floats]:
    """The line along each axis that passes through a pixel."""
    return [light[(*pixel[:at], slice(None), *pixel[at + 1 :])] for at in range(light.ndim)]


def width_of(line: Floats) -> float:
    """The full width at half maximum of a line's highest peak."""
    return float(scipy.signal.peak_widths(np.pad(line, 1), [line.argmax() + 1])[0][0])
