"""How large an image's structures are, and whether they are bright or dark.

Sparse structures make a band of frequencies skewed towards their own side, most of all the band
that fits them. Gaussian noise and plain steps make none skewed, and smooth light only the coarse.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from burnish.core.arrays import Floats, Mask
from burnish.core.progress import Progress
from burnish.segmentation.smoothing import blurred
from burnish.segmentation.splines import Cells, Plane, Splines

FINEST = 4.0  # pixels. Each further band is half an octave coarser.
_LEAST_SIDE, _LEAST_PIXELS = 10, 30
_TREND_SPACING = 14
_CERTAIN, _LIKELY = 2.5, 0.6  # standard errors
_CROWDED = 3
_SPARSE = 1.2  # skewness
_LEAST_BANDS, _LEAST_SHARE = 3, 0.2  # of a run of bands that wins over a stronger, coarser run
_DIP = 0.75
_FAVOUR_FINE = 0.06  # octaves of skew a band, so that a plateau is read at its fine end


class Structures(NamedTuple):
    """What an image is made of."""

    sign: int
    """1 for bright and -1 for dark."""
    size: float | None
    """None where nothing shows."""
    are_sparse: bool
    """They are far more skewed than speckle is, and so not crowded, faint or mere noise."""


def find_structures(
    planes: Sequence[Plane], sign: int | None, size: float | None, progress: Progress
) -> Structures:
    """The finest structures that show clearly and agree with what is given."""
    skews, telling, sparse = _skews(planes, progress)
    telling &= skews * (sign or 0) >= 0
    if size is None:
        sign, size = _finest(skews, telling, sparse, planes) or (sign, None)
    elif sign is None:
        near = np.abs(np.arange(len(skews)) - 2 * np.log2(size / FINEST)) <= 2
        sign = int(np.sign(skews[telling & near].sum()))
    # The finest bands of lone photons are sparse too.
    sparse[:4] &= sparse.any() and _are_spots(planes, sign or 1)
    return Structures(sign or 1, size, bool((sparse & (skews * (sign or 1) > 0)).any()))


def _finest(
    skews: Floats, telling: Mask, sparse: Mask, planes: Sequence[Plane]
) -> tuple[int, float] | None:
    strengths = np.abs(skews) * telling
    for run in _hills(skews):
        sign, peak, top = int(np.sign(skews[run[0]])), strengths[run].max(), strengths.max()
        is_clear = sparse[run].sum() >= _LEAST_BANDS and peak > _LEAST_SHARE * top
        if peak and (peak == top or is_clear):
            # Skewed noise is strongest in the finest band, and falls from there.
            rising = [i for i in run if i and telling[i] and sign * (skews[i] - skews[i - 1]) > 0]
            if rising or _are_spots(planes, sign):
                best = max(rising, key=lambda band: strengths[band], default=0)
                return sign, round(FINEST * 2 ** (best / 2), 1)
    return None


def _hills(skews: Floats) -> Iterator[list[int]]:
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


def _skews(planes: Sequence[Plane], progress: Progress) -> tuple[Floats, Mask, Mask]:
    """The cube root of each band's third moment, whether it tells of structure, and of sparse."""
    rows = []
    for band, parts in enumerate(itertools.zip_longest(*map(_bands, planes))):
        progress(1 - 0.5**band)
        values = np.concatenate([part for part in parts if part is not None])
        deviation = 1.4826 * np.median(np.abs(values[:: values.size // 50_000 | 1])) + 1e-5
        rows.append((np.mean(values * values * values, dtype=float), deviation, values.size))
    moments, deviations, counts = np.reshape(rows, (-1, 3)).T
    bands = np.arange(len(rows))
    skews, skewness = np.cbrt(moments) * 2 ** (-_FAVOUR_FINE * bands), abs(moments) / deviations**3
    errors = np.sqrt(15 * 4 * (1 + bands % 2) / counts)
    # A crowd is hardly skewed, but makes its band far stronger than white noise would be.
    crowded = deviations * 2 ** (bands / 2) > _CROWDED * deviations[:1]
    telling = skewness > np.where(crowded, _LIKELY, _CERTAIN) * errors
    if len(bands) > 4 and abs(skews[-2:]).max() > abs(skews[-4:-2]).max():
        telling[-2:] = False  # What grows until it fills the image is the light.
    return skews.astype(np.float32), telling, telling & (skewness > _SPARSE + errors)


def _bands(plane: Plane) -> Iterator[Floats]:
    """The usable values of differences of Gaussians, two an octave."""
    while min(plane.values.shape) >= _LEAST_SIDE and plane.usable.sum() >= _LEAST_PIXELS:
        rest = _without_trend(plane)
        levels = [blurred(rest, sigma) for sigma in (1, 1.72, 1.41, 2.43)]
        yield (levels[0] - levels[1])[plane.usable]
        yield (levels[2] - levels[3])[plane.usable]
        halved = Cells.of(plane._replace(origin=(0, 0)), 2, filled=False)
        plane = Plane(halved.means, halved.known)


def _without_trend(plane: Plane) -> Floats:
    """Mirrored at a border or cut off by a mask, a slope would model like a structure."""
    cells = Cells.of(plane, 4)
    splines = Splines(cells, _TREND_SPACING)
    return (plane.values - splines.at_pixels(splines.fit(cells.means))) * plane.usable


def _are_spots(planes: Sequence[Plane], sign: int) -> bool:
    """Whether outstanding pixels have outstanding neighbours, as those of noise have not."""
    alone = shared = 0.0
    for rest in map(_without_trend, planes):
        squares = rest * rest
        alone += float((squares * rest).sum())
        shared += float((squares[1:] * rest[:-1]).sum() + (squares[:, 1:] * rest[:, :-1]).sum()) / 2
    return sign * shared > 0.2 * abs(alone)
