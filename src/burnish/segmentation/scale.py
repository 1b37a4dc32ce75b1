"""How large an image's structures are, and whether they are bright or dark.

Sparse structures make a band of frequencies skewed towards their own side, most of all the band
that matches their size. Gaussian noise and plain steps skew no band, and uneven illumination only
the coarsest.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from burnish.core.arrays import Floats, Mask
from burnish.core.progress import Progress
from burnish.segmentation.background import MAD_TO_SIGMA
from burnish.segmentation.smoothing import blurred
from burnish.segmentation.splines import BinnedPlane, MaskedPlane, Splines

FINEST = 4.0  # pixels. Each further band is half an octave coarser.
_BAND_SIGMAS = (1, 1.72, 1.41, 2.43)  # two differences of Gaussians, half an octave apart

# Chosen by trial.
_MIN_SIDE = 10  # The pyramid ends at a level that is narrower than this,
_MIN_PIXELS = 30  # or that has fewer usable pixels.
_TREND_SPACING = 14  # pixels between the knots of the trend that is subtracted from each level
_SIGNIFICANT = 2.5  # standard errors of skewness, from which a band shows structure
_SIGNIFICANT_IF_CROWDED = 0.6  # Crowded objects are hardly skewed, so less is asked of them.
_CROWDED = 3  # A band this many times stronger than white noise would make it is crowded.
_SPARSE = 1.2  # the skewness from which structures are sparse
_MIN_BANDS = 3  # A run of this many sparse bands wins over a stronger, coarser run,
_MIN_SHARE = 0.2  # if it has this share of that run's skew.
_DIP = 0.75  # A run ends where its skew has fallen below this share of its peak, and rises again.
_FAVOUR_FINE = 0.06  # octaves of skew per band, so that a plateau is read at its fine end
_MIN_SPOT_CORRELATION = 0.2  # the third moment that neighbours share, over a pixel's own


class Structures(NamedTuple):
    """The polarity and the size of an image's structures."""

    sign: int
    """1 for bright and -1 for dark."""
    size: float | None
    """In pixels, or None if no band shows any structure."""
    are_sparse: bool
    """They are far more skewed than speckle is, and so not crowded, faint or mere noise."""


def find_structures(
    planes: Sequence[MaskedPlane], sign: int | None, size: float | None, progress: Progress
) -> Structures:
    """The finest structures that show clearly and agree with what is given."""
    skews, significant, sparse = _skews(planes, progress)
    significant &= skews * (sign or 0) >= 0
    if size is None:
        sign, size = _finest_structures(skews, significant, sparse, planes) or (sign, None)
    elif sign is None:
        near = np.abs(np.arange(len(skews)) - 2 * np.log2(size / FINEST)) <= 2
        sign = int(np.sign(skews[significant & near].sum()))
    # Single photons make the finest bands sparse too, so those count only for true spots.
    sparse[:4] &= sparse.any() and _are_spots(planes, sign or 1)
    return Structures(sign or 1, size, bool((sparse & (skews * (sign or 1) > 0)).any()))


def _finest_structures(
    skews: Floats, significant: Mask, sparse: Mask, planes: Sequence[MaskedPlane]
) -> tuple[int, float] | None:
    strengths = np.abs(skews) * significant
    for run in _runs_of_bands(skews):
        sign, peak, top = int(np.sign(skews[run[0]])), strengths[run].max(), strengths.max()
        is_clear = sparse[run].sum() >= _MIN_BANDS and peak > _MIN_SHARE * top
        if peak and (peak == top or is_clear):
            # Skewed noise is strongest in the finest band, and falls from there.
            rising = [
                i for i in run if i and significant[i] and sign * (skews[i] - skews[i - 1]) > 0
            ]
            if rising or _are_spots(planes, sign):
                best = max(rising, key=lambda band: strengths[band], default=0)
                return sign, round(FINEST * 2 ** (best / 2), 1)
    return None


def _runs_of_bands(skews: Floats) -> Iterator[list[int]]:
    """Runs of bands, which end where the skew changes its sign or rises out of a clear dip."""
    run: list[int] = []
    peak = 0.0
    for band, skew in enumerate(skews):
        last = skews[band - 1]
        if run and (skew * last <= 0 or abs(last) < min(abs(skew), _DIP * peak)):
            yield run
            run, peak = [], 0.0
        run.append(band)
        peak = max(peak, abs(skew))
    yield from [run] if run else []


def _skews(planes: Sequence[MaskedPlane], progress: Progress) -> tuple[Floats, Mask, Mask]:
    """The cube root of each band's third moment, and whether it is significant, and sparse."""
    rows = []
    for band, parts in enumerate(itertools.zip_longest(*map(_bands, planes))):
        progress(1 - 0.5**band)
        values = np.concatenate([part for part in parts if part is not None])
        deviation = MAD_TO_SIGMA * np.median(np.abs(values[:: values.size // 50_000 | 1])) + 1e-5
        rows.append((np.mean(values * values * values, dtype=float), deviation, values.size))
    moments, deviations, counts = np.reshape(rows, (-1, 3)).T
    bands = np.arange(len(rows))
    skews, skewness = np.cbrt(moments) * 2 ** (-_FAVOUR_FINE * bands), abs(moments) / deviations**3
    # The third moment of n normal values has variance 15 / n, and 4 or 8 pixels count as one.
    errors = np.sqrt(15 * 4 * (1 + bands % 2) / counts)
    # Crowded objects are hardly skewed, but make their band far stronger than white noise would be.
    crowded = deviations * 2 ** (bands / 2) > _CROWDED * deviations[:1]
    significant = skewness > np.where(crowded, _SIGNIFICANT_IF_CROWDED, _SIGNIFICANT) * errors
    if len(bands) > 4 and abs(skews[-2:]).max() > abs(skews[-4:-2]).max():
        # Skew that rises into the coarsest bands is uneven illumination, not structure.
        significant[-2:] = False
    return skews.astype(np.float32), significant, significant & (skewness > _SPARSE + errors)


def _bands(plane: MaskedPlane) -> Iterator[Floats]:
    """The usable values of differences of Gaussians, two per octave."""
    while min(plane.values.shape) >= _MIN_SIDE and plane.usable.sum() >= _MIN_PIXELS:
        residual = _without_trend(plane)
        levels = [blurred(residual, sigma) for sigma in _BAND_SIGMAS]
        yield (levels[0] - levels[1])[plane.usable]
        yield (levels[2] - levels[3])[plane.usable]
        halved = BinnedPlane.of(plane._replace(origin=(0, 0)), 2, filled=False)
        plane = MaskedPlane(halved.means, halved.known)


def _without_trend(plane: MaskedPlane) -> Floats:
    """Mirrored at a border or cut off by a mask, a slope would be taken for a structure."""
    bins = BinnedPlane.of(plane, 4)
    splines = Splines(bins, _TREND_SPACING)
    return (plane.values - splines.at_pixels(splines.fit(bins.means))) * plane.usable


def _are_spots(planes: Sequence[MaskedPlane], sign: int) -> bool:
    """Whether extreme pixels have extreme neighbours, as in spots and unlike in noise."""
    alone = shared = 0.0
    for residual in map(_without_trend, planes):
        squares = residual * residual
        alone += float((squares * residual).sum())
        down = (squares[1:] * residual[:-1]).sum()
        across = (squares[:, 1:] * residual[:, :-1]).sum()
        shared += float(down + across) / 2
    return sign * shared > _MIN_SPOT_CORRELATION * abs(alone)
