"""From what a detector counted to line integrals."""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.simd.compiler import kernel
from burnish.tomography.gaps import bridged

_WIDEST_STUCK, _VIEWS_TO_TELL = 8, 32


def one_count(open_beam: float) -> float:
    """The least step in the values: 1, unless they have been scaled to a beam of about 1."""
    return 1.0 if open_beam > 2 else 1e-4 * open_beam


def finite(sinograms: Floats) -> Floats:
    """With zero for what is no number."""
    return np.nan_to_num(sinograms, posinf=0, neginf=0)


def look_like_counts(sinograms: Floats) -> bool:
    """Whether the object is darker than the air, in `(row, angle, column)`."""
    sinograms = finite(sinograms[:, :: max(sinograms.shape[1] // _VIEWS_TO_TELL, 1)])
    profile = np.median(sinograms, axis=(0, 1))
    rim, peak = max(len(profile) // 50, 1), float(np.quantile(sinograms, 0.999))
    ends = float(np.median(profile[:rim])), float(np.median(profile[-rim:]))
    # No ray is measured through 20 attenuation lengths, but a simulation in pixels gets there.
    shadowed = min(ends) > 0.1 * peak and max(ends) > np.mean(sinograms)
    whole = bool((sinograms == np.rint(sinograms)).all()) and sinograms.min() >= 0
    if whole and sinograms[..., np.r_[:rim, -rim:0]].mean() > sinograms.mean():
        return True
    if (shadowed and peak > 20) or (max(ends) > 0.8 * peak > 16 and min(ends) > 0):
        return True
    is_transmission = abs(max(ends) - 1) < 0.1 and np.mean(sinograms) < max(ends)
    return bool(is_transmission and _has_air(sinograms))


def open_beam(sinograms: Floats) -> tuple[float, bool]:
    """The mean count in the columns that see only air, and whether there seem to be any.

    The largest count would be too high by the noise's own peak.
    """
    levels = []
    for views in sinograms:
        profile = views.mean(axis=0, dtype=float)
        top = ndimage.median_filter(profile, 3, mode="nearest").max()
        noise = np.diff(views[:, profile >= 0.9 * top], axis=0)
        error = np.sqrt(np.mean(noise**2) / 2 / len(views)) if noise.size else 0
        bends = abs(np.diff(profile, 2))[profile[1:-1] >= 0.9 * top]
        ripple = np.median(bends) / 1.65 if len(bends) >= 16 else 0
        for _ in range(5):  # Slide down to where the bright columns crowd.
            air = abs(profile - top) <= 2.5 * max(error, ripple) + 1e-6 * abs(top)
            top = profile[air].mean() if air.any() else top
        levels.append(top)
    return float(np.median(levels)), _has_air(sinograms)


def _has_air(sinograms: Floats) -> bool:
    """Whether one edge is about as bright as anything, in most views."""
    smooth = ndimage.uniform_filter(sinograms, (1, 9, 1))
    edge = np.median(smooth[..., [0, -1]], axis=1).max()
    return bool(
        edge > 0.9 * np.median(ndimage.median_filter(smooth[:, ::9], (1, 1, 3)).max(axis=2))
    )


def dead_columns(counts: Floats) -> Mask:
    """Those that never count, and short runs that are stuck among columns that change."""
    highest = counts.max(axis=0)
    still = highest == counts.min(axis=0)
    broad = ndimage.binary_opening(np.pad(still, _WIDEST_STUCK, "edge"), np.ones(_WIDEST_STUCK + 1))
    stuck = still & ~broad[_WIDEST_STUCK:-_WIDEST_STUCK]
    return np.asarray((highest <= 0) | (stuck & (still.mean() < 0.1)))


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
            if 0 < value <= 1.2 * max(before, after):
                continue
            least, high, highest, total = np.inf, -np.inf, -np.inf, 0.0
            for place in (0, 1, 2, 3, 5, 6, 7, 8):
                other = float(padded[view + place // 3, column + place % 3])
                high, highest = max(high, min(other, highest)), max(other, highest)
                least, total = min(least, other), total + other
            # The brightest neighbour is left out, since a zinger can span two pixels.
            margin = max(3 * (high - least), 6 * np.sqrt(count * (abs(high) + count)))
            if value > high + margin or value <= 0 < least - margin:
                cleaned[view, column] = (total - highest) / 7


def line_integrals(counts: Floats, beam: Floats, missing: Mask, count: float) -> Floats:
    """Beer and Lambert's law. A pixel that counted nothing is taken to have half a count."""
    return bridged(np.log(beam / np.maximum(counts, count / 2)), missing)
