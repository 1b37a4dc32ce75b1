"""From what a detector counted to line integrals."""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.simd.compiler import kernel
from burnish.tomography.gaps import interpolate_missing

_MAX_LINE_INTEGRAL = 20  # No real ray is measured through more attenuation lengths than this.
_MEDIAN_CURVATURE = 1.65  # the median absolute second difference of white noise of unit sigma

# The others were chosen by trial.
# For telling counts from line integrals:
_SAMPLED_VIEWS = 32
_LIT_EDGE = 0.1  # the share of the peak that both edges of the detector exceed in counts
_OPEN_EDGE = 0.8  # or that one of them exceeds, where the object covers the other
_MIN_OPEN_COUNTS = 16  # that the latter share must come to
_TRANSMISSION_TOLERANCE = 0.1  # Air within this of 1 means counts that were divided by the beam.
# For the open beam:
_AIR_LEVEL = 0.9  # the share of the brightest column from which a column may see only air
_AIR_SIGMAS = 2.5  # Columns this close to the estimate are averaged into it.
# For zingers:
_ZINGER_RATIO = 1.2  # A pixel is tested only above this multiple of the views on either side.
_ZINGER_RANGES = 3  # It must exceed its neighbours by this many times their range,
_ZINGER_SIGMAS = 6  # and by this many sigmas of Poisson noise.


def one_count(open_beam: float) -> float:
    """The least step in the values: 1, unless they have been scaled to a beam of about 1."""
    return 1.0 if open_beam > 2 else 1e-4 * open_beam


def finite(sinograms: Floats) -> Floats:
    """The sinograms with zero in place of NaN and infinity."""
    return np.nan_to_num(sinograms, posinf=0, neginf=0)


def are_counts(sinograms: Floats) -> bool:
    """Whether the object is darker than the air, in `(row, angle, column)`."""
    sinograms = finite(sinograms[:, :: max(sinograms.shape[1] // _SAMPLED_VIEWS, 1)])
    profile = ndimage.median_filter(np.median(sinograms, axis=(0, 1)), 3, mode="mirror")
    rim, peak = max(len(profile) // 50, 1), float(np.quantile(sinograms, 0.999))
    ends = float(np.median(profile[:rim])), float(np.median(profile[-rim:]))
    # Line integrals that were simulated in pixels can be as large as counts, so the edges decide.
    shadowed = min(ends) > _LIT_EDGE * peak and max(ends) > np.mean(sinograms)
    are_integers = bool((sinograms == np.rint(sinograms)).all()) and sinograms.min() >= 0
    if are_integers and sinograms[..., np.r_[:rim, -rim:0]].mean() > sinograms.mean():
        return True
    has_open_edge = max(ends) > _OPEN_EDGE * peak > _MIN_OPEN_COUNTS and min(ends) > 0
    if (shadowed and peak > _MAX_LINE_INTEGRAL) or has_open_edge:
        return True
    edge = max(ends)
    is_transmission = abs(edge - 1) < _TRANSMISSION_TOLERANCE and np.mean(sinograms) < edge
    return bool(is_transmission and _has_air(sinograms))


def is_darker_inside(sinograms: Floats) -> bool:
    """Whether both edges are well above the mean, as they are in counts."""
    profile = np.median(finite(sinograms), axis=(0, 1))
    rim = max(len(profile) // 16, 1)
    return bool(_AIR_LEVEL * min(profile[:rim].mean(), profile[-rim:].mean()) > profile.mean() > 0)


def open_beam(sinograms: Floats) -> tuple[float, bool]:
    """The mean count in the columns that see only air, and whether there seem to be any.

    The largest count would be too high by the noise's own peak.
    """
    levels = []
    for views in sinograms:
        profile = views.mean(axis=0, dtype=float)
        top = ndimage.median_filter(profile, 3, mode="nearest").max()
        noise = np.diff(views[:, profile >= _AIR_LEVEL * top], axis=0)
        error = np.sqrt(np.mean(noise**2) / 2 / len(views)) if noise.size else 0
        curvature = abs(np.diff(profile, 2))[profile[1:-1] >= _AIR_LEVEL * top]
        ripple = np.median(curvature) / _MEDIAN_CURVATURE if len(curvature) >= 16 else 0
        for _ in range(5):  # Mean shift, down to the mode of the bright columns.
            air = abs(profile - top) <= _AIR_SIGMAS * max(error, ripple) + 1e-6 * abs(top)
            top = profile[air].mean() if air.any() else top
        levels.append(top)
    return float(np.median(levels)), _has_air(sinograms)


def _has_air(sinograms: Floats) -> bool:
    """Whether one edge is about as bright as anything, in most views."""
    smooth = ndimage.uniform_filter(sinograms, (1, 9, 1))
    edge = np.median(smooth[..., [0, -1]], axis=1).max()
    brightest = np.median(ndimage.median_filter(smooth[:, ::9], (1, 1, 3)).max(axis=2))
    return bool(edge > _AIR_LEVEL * brightest)


def without_zingers(counts: Floats, count: float) -> Floats:
    """Lone pixels that a stray photon lit, or that dropped out, take their neighbours' value."""
    cleaned = counts.copy()
    if min(counts.shape) > 2:
        _replace_zingers(np.pad(counts, 1, "reflect"), count, cleaned)
    return cleaned


@kernel
def _replace_zingers(padded: Floats, count: float, cleaned: Floats) -> None:
    for view in range(cleaned.shape[0]):
        for column in range(cleaned.shape[1]):
            value = padded[view + 1, column + 1]
            before, after = padded[view, column + 1], padded[view + 2, column + 1]
            if 0 < value <= _ZINGER_RATIO * max(before, after):
                continue
            least, high, highest, total = np.inf, -np.inf, -np.inf, 0.0
            for place in (0, 1, 2, 3, 5, 6, 7, 8):
                other = float(padded[view + place // 3, column + place % 3])
                high, highest = max(high, min(other, highest)), max(other, highest)
                least, total = min(least, other), total + other
            # The brightest neighbour is left out, since a zinger can span two pixels.
            sigma = np.sqrt(count * (abs(high) + count))
            margin = max(_ZINGER_RANGES * (high - least), _ZINGER_SIGMAS * sigma)
            if value > high + margin or value <= 0 < least - margin:
                cleaned[view, column] = (total - highest) / 7


def line_integrals(counts: Floats, beam: Floats, missing: Mask, count: float) -> Floats:
    """The Beer-Lambert law. A pixel that counted nothing is taken to have half a count."""
    return interpolate_missing(np.log(beam / np.maximum(counts, count / 2)), missing)
