"""The noise's variance against intensity: measured in bins, then fitted by the simplest law."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from burnish.arrays import Doubles
from burnish.noise.blocks import Blocks, band_power, frequencies
from burnish.noise.curves import Curve, Law, Table
from burnish.noise.rician import is_rician_floor, rician_curve_from

_MOST_BINS, _LEAST_IN_BIN = 20, 48
_FLAT_SHARE = 0.4
_ROUNDING = 1e-12  # the share of a block's power that float32 smears over its other coefficients
_TEXTURE_REACH = 0.3  # for scenes whose power falls as frequency to the 2.5
_TOLERANCE = 0.06  # how far a bin's variance strays from a true law, however many blocks it has
_PRICE_OF_A_TERM, _PRICE_OF_A_TABLE = 0.25, 1.1


class Levels(NamedTuple):
    """Measured points."""

    intensities: Doubles
    variances: Doubles
    errors: Doubles
    """Relative."""
    spans: Doubles
    """The least and the greatest intensity that went into each point."""


def white_levels(blocks: Blocks, lowest: float) -> Levels:
    """The variance of uncorrelated noise, from the frequencies above `lowest`.

    Whatever more the octave below holds is texture, and the share of that texture which reaches
    the band is taken off.
    """
    bins = _measure_bins(blocks, lowest)
    texture = np.maximum(bins.octave_below - 1, 0) * _TEXTURE_REACH
    errors = np.hypot(bins.errors, np.minimum(texture, 1))
    return Levels(bins.intensities, bins.powers * np.maximum(1 - texture, 0.3), errors, bins.spans)


def band_levels(blocks: Blocks, lowest: float) -> Levels:
    """The power of correlated noise above the frequency `lowest`, at intensities where it shows.

    Noise is in every block of its intensity, and texture is not. An intensity that occurs only on
    edges has no flat blocks, and far more power at the lowest frequencies.
    """
    bins = _measure_bins(blocks, lowest)
    kept = np.ones(len(bins.powers), bool)
    for sign, tolerance in ((bins.steepness, 1.9), (bins.unevenness, 1.35)):
        if kept.any():
            kept &= sign <= tolerance * np.quantile(sign[kept], 0.2)
    return Levels(bins.intensities[kept], bins.powers[kept], bins.errors[kept], bins.spans[kept])


class _Bins(NamedTuple):
    intensities: Doubles
    powers: Doubles
    errors: Doubles
    octave_below: Doubles
    """The power there, over the band's."""
    steepness: Doubles
    """The power further below, over that octave's."""
    unevenness: Doubles
    """The band's power in a typical block, over that in a quiet one."""
    spans: Doubles


def _measure_bins(blocks: Blocks, lowest: float) -> _Bins:
    """The flatter blocks of each intensity.

    Flatness is judged below `lowest`, so choosing by it does not favour blocks with little noise.
    """
    frequency, power = frequencies(blocks.side), blocks.power()
    band, far = frequency >= lowest, frequency < lowest / 2
    noise, structure, below, bottom = (
        band_power(power, part).astype(float) + 1e-30 for part in (band, ~band, ~band & ~far, far)
    )
    rows = []
    for members in _bins(blocks.means):
        flat = members[np.argsort(structure[members])[: max(int(len(members) * _FLAT_SHARE), 8)]]
        flat = flat[noise[flat] <= 3 * np.median(noise[flat])]
        level, (quiet, typical) = noise[flat].mean(), np.quantile(noise[members], [0.1, 0.5])
        error = np.sqrt(6 / band.sum() / len(flat))
        signs = (
            below[flat].mean() / level,
            bottom[flat].mean() / below[flat].mean(),
            typical / quiet,
        )
        if level > _ROUNDING * max(structure[flat].mean(), 1e-12):
            rows.append(
                (
                    blocks.means[flat].mean(),
                    level * blocks.unit**2,
                    error,
                    *signs,
                    *blocks.means[members[[0, -1]]],
                )
            )
    table = np.reshape(rows, (-1, len(_Bins._fields) + 1))
    return _Bins._make([*table[:, :-2].T, table[:, -2:]])


def fit_curve(levels: Levels) -> Curve:
    """A constant, a line, a parabola or Rice's curve where one fits, and else the points."""
    intensities, variances, errors, _ = levels
    if len(intensities) < 3 or not np.ptp(intensities):
        return Law((float(variances[np.argmin(errors)]) if len(variances) else 0.0,))
    laws = (_fit_law(levels, degree) for degree in range(min(len(intensities) // 2, 3)))
    prices: dict[Curve, float] = {
        law: _PRICE_OF_A_TERM * (len(law.coefficients) - 1)
        for law in laws
        if law.coefficients[-1] > 0
    }
    expected = is_rician_floor(intensities[0], variances[0])
    prices[rician_curve_from(intensities[0], variances[0])] = _PRICE_OF_A_TERM * (
        -1 if expected else 1
    )
    costs = {
        curve: price + _cost(_misfit(levels, curve(intensities))) for curve, price in prices.items()
    }
    best = min(costs, key=costs.__getitem__)
    if costs[best] < _PRICE_OF_A_TABLE:
        return best
    padded = np.pad(np.log(variances), 1, "edge")
    beside = np.minimum(padded[1:-1], (padded[:-2] + padded[2:]) / 2)
    return Table(tuple(intensities.tolist()), tuple(np.exp((beside + padded[1:-1]) / 2).tolist()))


def _bins(means: Doubles) -> list[np.ndarray]:
    """Halfway between equal counts and equal widths, so rare bright values get bins too."""
    if not len(means):
        return []
    order = np.argsort(means, kind="stable")
    values = np.clip(means[order], *means[order[[len(order) // 1000, -1 - len(order) // 1000]]])
    place = np.linspace(0, 1, len(order)) + (values - values[0]) / (np.ptp(values) or 1)
    cuts = [0]
    for cut in np.searchsorted(place, np.linspace(0, place[-1], _MOST_BINS + 1)[1:-1]):
        if min(cut - cuts[-1], len(order) - cut) >= _LEAST_IN_BIN:
            cuts.append(int(cut))
    return np.split(order, cuts[1:])


def _misfit(levels: Levels, fitted: Doubles) -> Doubles:
    """How many errors each point lies above a curve."""
    return np.asarray(np.log(levels.variances / fitted) / np.hypot(levels.errors, _TOLERANCE))


def _cost(misfit: Doubles) -> float:
    """Texture only ever adds power, so a point far above the curve counts for little."""
    return float((misfit**2 / np.where(misfit > 0, 1 + (misfit / 2) ** 2, 1)).mean())


def _fit_law(levels: Levels, degree: int) -> Law:
    origin, width = levels.intensities[0], np.ptp(levels.intensities)
    x, least = (levels.intensities - origin) / width, levels.variances.min() / 4
    weights = even = 1 / np.hypot(levels.errors, _TOLERANCE) / levels.variances
    for _ in range(8):
        terms = polynomial.polyfit(x, levels.variances, degree, w=weights)
        misfit = _misfit(levels, np.maximum(polynomial.polyval(x, terms), least))
        weights = even / np.sqrt(1 + (misfit / np.where(misfit > 0, 1.5, 4)) ** 2)
    coefficients = tuple((terms / width ** np.arange(degree + 1)).tolist())
    return Law(coefficients, float(origin), float(least) if degree else 0.0)
