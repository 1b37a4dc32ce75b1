"""Removing the stripes of a sinogram, which become rings in the slice.

They come from faulty columns, and from the ripple of gain that flat-field correction leaves. The
ripple is estimated in bands of spatial frequency, as what is constant over the views and is not
symmetric about the axis: first in the whole scan, and then in its parts, since gains drift. It
follows no one paper. For the kinds of stripe, and the usual filters, see [1]_.

References
----------
.. [1] Vo, N. T., Atwood, R. C. and Drakopoulos, M. (2018). Superior techniques for eliminating ring
   artifacts in X-ray micro-tomography. Optics Express 26, 28396-28412. doi:10.1364/OE.26.028396
"""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.faults import block_means, without_faults

# Chosen by trial.
_BLOCKS = 64  # The views are averaged in this many runs, to lower the noise.
_MIN_SIDE = 16  # views and columns, below which no ripple is estimated
_SCALES = (1, 2, 4, 8)  # columns. A band lies between each and the one before.
_DRIFT_PRIOR = 10  # the weight of the prior that the ripple is equally strong in all views
_PARTS = 4  # of the scan, in each of which a column may have another gain
_DRIFTING_BANDS = 3  # the finest
_NOISE_MARGIN = 1.5  # The noise's variance is subtracted this many times from the ripple's.
_STRONG_STRIPE = 9  # times the mirrored energy and the error, above which a stripe stands alone
_OBJECT_FLOOR = 3  # times the ripple's power, above which symmetric energy is the object's
_OBJECT_WEIGHT = 4  # how strongly that energy is protected
_MAX_SIGMAS = 4  # of the ripple, to which the correction is clipped
_MIRROR_VARIANCE = 1.7  # of a profile less its interpolated mirror image, over its own

_MEDIAN_CHI_SQUARED = 0.455  # of one degree of freedom


def without_stripes(views: Floats, center: float | None) -> Floats:
    """The cleaned views. A `center` spares what is centred on the axis."""
    repaired, faulty = without_faults(views, center)
    if faulty.any():  # One fault can hide another, by passing for its mirror image.
        repaired, _ = without_faults(repaired, center)
    if min(views.shape) < _MIN_SIDE:
        return repaired
    finer, ripple = block_means(repaired, _BLOCKS), np.zeros(views.shape[1], np.float32)
    drift, max_power, bands = np.zeros((2, len(finer))), np.inf, []
    for scale in _SCALES:
        # Twice, so that the curve of a broad object stays out of the band.
        band = finer - _blurred(finer, scale)
        band -= _blurred(band, scale)
        moving = _blurred((band - np.median(band, axis=0)) ** 2, 2 * scale)
        weights = 1 / (moving + np.quantile(moving, 0.25) + 1e-6 * moving.mean() + 1e-20)
        # Gains are independent, so a broader band has no more ripple than the one before.
        found, max_power = _ripple(band, weights, scale, center, max_power)
        drift += [(weights * found * band).sum(1), (weights * found**2).sum(1)]
        bands.append((band, found, weights, scale, max_power))
        ripple += found
        finer = finer - band
    strengths = _strengths(drift)[:, None]
    stripes = strengths * ripple
    for band, found, weights, scale, power in bands[:_DRIFTING_BANDS]:
        if power and len(band) >= 2 * _MIN_SIDE:
            stripes += _drifting(band - strengths * found, weights, scale, center, power)
    return repaired - _stretched(stripes, np.linspace(0, len(stripes) - 1, len(views)))


def _drifting(
    band: Floats, weights: Floats, scale: float, center: float | None, power: float
) -> Floats:
    """What single columns add for a part of the scan only.

    An edge can linger in a column for as long, so this is held to the size of the steady ripple.
    """
    length, limit = len(band) // _PARTS, _MAX_SIGMAS * np.sqrt(power)
    starts = np.linspace(0, len(band) - length, 2 * _PARTS - 1).round().astype(int)
    parts = [slice(start, start + length) for start in starts]
    found = np.array([_ripple(band[at], weights[at], scale, center, power)[0] for at in parts])
    places = np.interp(np.arange(len(band)), starts + (length - 1) / 2, np.arange(len(parts)))
    return _stretched(found.clip(-limit, limit), places)


def _stretched(rows: Floats, places: Doubles) -> Floats:
    """Rows at fractional places, interpolated linearly."""
    before = np.minimum(places.astype(int), len(rows) - 2)
    share = (places - before).astype(np.float32)[:, None]
    return np.asarray(rows[before] + share * np.diff(rows, axis=0)[before])


def _strengths(drift: Doubles) -> Floats:
    """How much of the ripple each block has. It grows as the beam drifts away from its flats."""
    observed, expected = _blurred(drift, drift.shape[1] / 16)
    shares = (observed + _DRIFT_PRIOR) / (expected + _DRIFT_PRIOR)
    return np.asarray(shares.clip(0, 2), np.float32)


def _ripple(
    band: Floats, weights: Floats, scale: float, center: float | None, max_power: float
) -> tuple[Floats, float]:
    """The Wiener estimate of what is the same in every view, and its power, up to `max_power`."""
    sums = zip(np.array_split(band * weights, 4), np.array_split(weights, 4), strict=True)
    stacked = np.array([(part.sum(0), total.sum(0)) for part, total in sums])
    quarters, totals = stacked.swapaxes(0, 1)
    mean, quarters = quarters.sum(axis=0) / totals.sum(axis=0), quarters / totals
    error = _blurred(np.average((quarters - mean) ** 2, 0, totals) / 3, 2 * scale)
    # Stripes are in both sets of views and on one side only; neither noise nor the object is.
    one, other = (_antisymmetric(quarters[start::2].mean(axis=0), center) for start in (0, 1))
    excess = _robust_variance(one + other) - _NOISE_MARGIN * _robust_variance(one - other)
    power = min(max(excess, 0) / 4, max_power)
    steady = np.where(quarters.min(0) * quarters.max(0) > 0, abs(quarters).min(axis=0), 0)
    energy = _blurred(mean**2, scale)
    # Where the mirrored column is off the detector, a strong stripe may be the object, so it stays.
    mirror = _mirrored(ndimage.maximum_filter1d(energy, 7), center, float(energy.max()))
    local = np.maximum(power, _blurred(steady**2, scale) - _STRONG_STRIPE * (mirror + error))
    symmetric = np.maximum(np.minimum(energy, mirror) - _OBJECT_FLOOR * power, 0)
    limit = _MAX_SIGMAS * np.sqrt(local)
    estimate = mean * local / (local + error + _OBJECT_WEIGHT * symmetric + 1e-30)
    return np.asarray(np.clip(estimate, -limit, limit)), power


def _blurred(values: Floats, scale: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter1d(values, scale, mode="nearest", truncate=3))


def _mirrored(profile: Floats, center: float | None, beyond: float = 0) -> Floats:
    """The values across the axis, or `beyond` where the detector has none."""
    if center is None:
        return np.zeros_like(profile)
    columns = np.arange(len(profile))
    return np.asarray(np.interp(2 * center - columns, columns, profile, beyond, beyond), np.float32)


def _antisymmetric(profile: Floats, center: float | None) -> Floats:
    mirror = _mirrored(profile, center)
    return np.asarray((profile - mirror) / np.where(mirror, np.sqrt(_MIRROR_VARIANCE), 1))


def _robust_variance(values: Floats) -> float:
    return float(np.median(values**2)) / _MEDIAN_CHI_SQUARED
