"""A PSF as users have it, made ready: without its offset, centred, and on the image's pixels."""

import math
from collections.abc import Sequence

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
    darkest = planes[planes[:, rings == 0].mean(1).argmin()]
    rim = darkest[rings == 0]
    offset, inner = np.median(rim), np.median(darkest[rings == 1])
    sigma = scipy.stats.median_abs_deviation(np.diff(rim), scale="normal") / math.sqrt(2)
    is_flat = abs(inner - offset) <= _FLAT * abs(offset) + sigma
    if not is_flat or psf.max() - offset <= _FLAT * abs(offset):
        return np.maximum(psf, 0)
    if not sigma:
        return np.maximum(psf - offset, 0)
    light = psf - rim.mean()
    is_faint = scipy.ndimage.uniform_filter(light, 3) < _SIGNIFICANT * sigma / math.sqrt(
        3**psf.ndim
    )
    share = scipy.ndimage.gaussian_filter(is_faint * 1.0, _TAIL_BLUR)
    tails = scipy.ndimage.gaussian_filter(light * is_faint, _TAIL_BLUR) / np.maximum(share, 1e-9)
    # What is left of the noise would still add up to much light, over a large array.
    doubt = sigma / math.sqrt((2 * math.sqrt(math.pi) * _TAIL_BLUR) ** psf.ndim)
    return np.where(is_faint | (light < 0), tails * (tails > _SIGNIFICANT * doubt), light)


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
    peak = np.unravel_index(psf.argmax(), psf.shape)

    def along(axis: int) -> float:
        line = np.pad(psf[(*peak[:axis], slice(None), *peak[axis + 1 :])], 1)
        return float(scipy.signal.peak_widths(line, [peak[axis] + 1])[0][0])

    return [along(axis) for axis in range(psf.ndim)]
