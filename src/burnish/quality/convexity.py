"""The pixels in an object's convex hull, which give its solidity.

The count is that of scikit-image's `convex_hull_image`. That takes seconds for one nucleus in 3D,
and needs the whole object in memory, where this needs only the ends of its rows.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.segmentation.objects import LabelledTile

_MOST_POINTS = 1024  # Beyond this, only a hull's corners are kept while it waits for other tiles.
_MOST_TESTS = 2**22  # of a row against a face. A hull that large holds as many pixels as its size.
_TOLERANCE = 1e-7  # pixels: a centre that lies on the hull is inside


def outer_points(tile: LabelledTile) -> tuple[Doubles, NDArray[np.intp]]:
    """The middles of the outer faces of the pixels that end each run, and each one's label."""
    own, halves = tile.labels[tile.inner], np.eye(tile.labels.ndim) / 2
    changes = np.ones((*own.shape[:-1], own.shape[-1] + 1), bool)
    changes[..., 1:-1] = own[..., 1:] != own[..., :-1]
    points, labels = [], []
    for is_end, outward in ((changes[..., :-1], -halves[-1]), (changes[..., 1:], halves[-1])):
        ends, faces = is_end & (own != 0), np.vstack([outward, halves[:-1], -halves[:-1]])
        points.append(((np.argwhere(ends) + tile.corner)[:, None] + faces).reshape(-1, own.ndim))
        labels.append(np.repeat(own[ends], len(faces)))
    return np.concatenate(points), np.concatenate(labels)


def reduced(points: Doubles) -> Doubles:
    """Few points with the same hull."""
    if len(points) <= _MOST_POINTS:
        return points.copy()
    return np.asarray(points[scipy.spatial.ConvexHull(points).vertices])


def hull_pixels(points: Doubles) -> float:
    """How many pixels have their centre in the hull of some points."""
    hull = scipy.spatial.ConvexHull(points - np.ceil(points.min(0)))
    faces, box = hull.equations, hull.max_bound[:-1].astype(int) + 1
    if box.prod() * len(faces) > _MOST_TESTS:
        return float(hull.volume)
    # Each face limits each row from one side. One that is parallel to the rows gets a slight tilt.
    room = _TOLERANCE - faces[:, -1] - np.indices(box).reshape(len(box), -1).T @ faces[:, :-2].T
    slopes = np.where(abs(faces[:, -2]) < _TOLERANCE**2, _TOLERANCE**2, faces[:, -2])
    limits = room / slopes
    first, last = limits[:, slopes < 0].max(1), limits[:, slopes > 0].min(1)
    return float(np.maximum(np.floor(last) - np.ceil(first) + 1, 0).sum())
