"""The measures that do not add up over tiles: medians, the local background and the convex hull.

Each tile gives a piece of every object that it holds or is near, and the pieces are joined.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.quality.convexity import hull_pixels, outer_points, reduced
from burnish.segmentation.objects import LabelledTile

# The surroundings lie between these distances from an object, in the plane's finer pixel step.
_GAP = 2  # A well-sampled microscope blurs an object's own light about this far.
REACH = 6  # This gives even a small spot over 100 pixels.
_MOST_VALUES = 2**20  # A larger object keeps evenly spaced ranks, which bounds the memory.


class Piece(NamedTuple):
    """Of one object in one tile. Values have a column for each channel."""

    values: NDArray[Any]
    around: NDArray[Any]
    """Those of the unlabelled pixels around it that are no nearer to another object."""
    gap: NDArray[Any]
    """Those between the object and `around`."""
    outline: Doubles


class Joined(NamedTuple):
    """Of a whole object."""

    hull_pixels: float
    medians: list[float]
    backgrounds: list[float]


def pieces_in(
    tile: LabelledTile,
    channels: Sequence[NDArray[Any]],
    steps: Sequence[float],
    sizes: Mapping[int, int],
) -> dict[int, Piece]:
    """A piece for each label in `sizes`, which has the whole objects' pixels, in label order."""
    if not sizes:
        return {}
    names, own = np.array(list(sizes)), tile.labels[tile.inner]
    distances, nearest = scipy.ndimage.distance_transform_edt(
        tile.labels == 0, np.divide(steps, min(steps[-2:])), return_indices=True
    )
    distances, owners = distances[tile.inner], tile.labels[tuple(nearest[:, *tile.inner])]
    zones = [own != 0, (distances > _GAP) & (distances <= REACH), (own == 0) & (distances <= _GAP)]
    values = (
        _by_label(np.stack([each[tile.inner][zone] for each in channels], 1), owners[zone], names)
        for zone in zones
    )
    outlines = _by_label(*outer_points(tile), names)
    pieces = {}
    for (label, size), outline, *parts in zip(sizes.items(), outlines, *values, strict=True):
        inside, around, gap = (_thinned(part, size // _MOST_VALUES + 1) for part in parts)
        pieces[label] = Piece(inside, around, gap, reduced(outline))
    return pieces


def joined(pieces: Sequence[Piece]) -> Joined:
    """An object's measures. Where neighbours leave it no surroundings, the gap serves."""
    values, around, gap, outline = map(np.concatenate, zip(*pieces, strict=True))
    return Joined(hull_pixels(outline), _medians(values), _medians(around if len(around) else gap))


def _by_label(
    rows: NDArray[Any], labels: NDArray[Any], names: NDArray[Any]
) -> Iterator[NDArray[Any]]:
    order = np.argsort(labels, kind="stable")
    rows, starts = rows[order], np.searchsorted(labels[order], names).tolist()
    return (rows[start:stop] for start, stop in itertools.pairwise([*starts, len(rows)]))


def _thinned(values: NDArray[Any], stride: int) -> NDArray[Any]:
    """A copy, since a view would keep all of its tile's values in memory."""
    return (values if stride == 1 else np.sort(values, 0)[stride // 2 :: stride]).copy()


def _medians(values: NDArray[Any]) -> list[float]:
    """Over each column's finite values. `np.nanmedian` takes ten times as long on a few."""
    medians = []
    for column in values.T:
        known = np.sort(column[np.isfinite(column)])
        lower, upper = (len(known) - 1) // 2, len(known) // 2
        medians.append((float(known[lower]) + float(known[upper])) / 2 if len(known) else np.nan)
    return medians
