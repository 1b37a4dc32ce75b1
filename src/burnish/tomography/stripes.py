"""The stripes that become rings: faulty columns, and the ripple of gain that flats leave behind."""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.tomography.faults import block_means, without_faults

_BLOCKS, _FEWEST = 64, 16
_STEADINESS = 10  # the evidence that it takes to believe in a drift
_SCALES = (1, 2, 4, 8)  # columns; a band lies between each and the one before


def without_stripes(views: Floats, center: float | None) -> tuple[Floats, Mask]:
    """The cleaned views, and the faulty columns. A `center` spares what is centred on the axis."""
    mended, faulty = without_faults(views, center)
    if faulty.any():  # One fault can hide another, by passing for its twin.
        mended, hidden = without_faults(mended, center)
        faulty |= hidden
    if min(views.shape) < _FEWEST:
        return mended, faulty
    finer, ripple = block_means(mended, _BLOCKS), np.zeros(views.shape[1], np.float32)
    drift, most = np.zeros((2, len(finer))), np.inf
    for scale in _SCALES:
        # Twice, so that the curve of a broad object stays out of the band.
        band = finer - _blurred(finer, scale)
        band -= _blurred(band, scale)
        moving = _blurred((band - np.median(band, axis=0)) ** 2, 2 * scale)
        weights = 1 / (moving + np.quantile(moving, 0.25) + 1e-6 * moving.mean() + 1e-20)
        # Pixels differ one by one, so a broader band has no more ripple than the one before.
        found, most = _ripple(band, weights, scale, center, most)
        drift += [(weights * found * band).sum(1), (weights * found**2).sum(1)]
        ripple += found
        finer = finer - band
    return mended - _strengths(drift, len(views))[:, None] * ripple, faulty


def _strengths(drift: Floats, count: int) -> Floats:
    """How much of the ripple each view has. It grows as the beam drifts away from its flats."""
    shown, expected = _blurred(drift, drift.shape[1] / 16)
    shares = (shown + _STEADINESS) / (expected + _STEADINESS)
    blocks = np.linspace(0, len(shares) - 1, count)
    return np.asarray(np.interp(blocks, np.arange(len(shares)), shares.clip(0, 2)), np.float32)


def _ripple(
    band: Floats, weights: Floats, scale: float, center: float | None, most: float
) -> tuple[Floats, float]:
    """Wiener's estimate of what is the same in every view, and its power, up to `most`."""
    sums = zip(np.array_split(band * weights, 4), np.array_split(weights, 4), strict=True)
    quarters, trust = np.array([(part.sum(0), total.sum(0)) for part, total in sums]).swapaxes(0, 1)
    mean, quarters = quarters.sum(axis=0) / trust.sum(axis=0), quarters / trust
    doubt = _blurred(np.average((quarters - mean) ** 2, 0, trust) / 3, 2 * scale)
    # Stripes are in both sets of views and on one side only; neither noise nor the object is.
    one, other = (_lopsided(quarters[start::2].mean(axis=0), center) for start in (0, 1))
    power = min(max(_variance(one + other) - 1.5 * _variance(one - other), 0) / 4, most)
    steady = np.where(quarters.min(0) * quarters.max(0) > 0, abs(quarters).min(axis=0), 0)
    energy = _blurred(mean**2, scale)
    # Where the detector has no twin to ask, anything strong gets the benefit of the doubt.
    twin = _mirrored(ndimage.maximum_filter1d(energy, 7), center, energy.max())
    local = np.maximum(power, _blurred(steady**2, scale) - 9 * (twin + doubt))
    real = np.maximum(np.minimum(energy, twin) - 3 * power, 0)
    limit = 4 * np.sqrt(local)
    return np.asarray(
        np.clip(mean * local / (local + doubt + 4 * real + 1e-30), -limit, limit)
    ), power


def _blurred(values: Floats, scale: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter1d(values, scale, mode="nearest", truncate=3))


def _mirrored(profile: Floats, center: float | None, beyond: float = 0) -> Floats:
    """The values across the axis, or `beyond` where the detector has none."""
    if center is None:
        return np.zeros_like(profile)
    columns = np.arange(len(profile))
    return np.asarray(np.interp(2 * center - columns, columns, profile, beyond, beyond), np.float32)


def _lopsided(profile: Floats, center: float | None) -> Floats:
    twin = _mirrored(profile, center)
    return np.asarray((profile - twin) / np.where(twin, np.sqrt(1.7), 1))


def _variance(values: Floats) -> float:
    return float(np.median(values**2)) / 0.455
