"""The length and the branch points of tubes, from their centrelines."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from burnish.core.arrays import Doubles, Mask
from burnish.quality.thinning import centreline
from burnish.segmentation.objects import LabelledTile, ObjectSums

_SPUR = 2.0  # A twig that reaches less than this many radii from its fork is a bump in the outline.
_CHORD = 5  # pixels. Chords this long smooth away a staircase, which would add up to 8% in length.

Links = dict[int, set[int]]
"""The neighbours of each pixel of a centreline, by their numbers."""


def tube_sums(tile: LabelledTile, steps: Sequence[float]) -> ObjectSums:
    """Each label's length and branch points within a tile."""
    lengths, forks = np.zeros((2, len(tile.names)))
    rows = np.searchsorted(tile.names, tile.labels).clip(max=len(tile.names) - 1)
    numbers = np.where((tile.names[rows] == tile.labels) & (tile.labels != 0), rows + 1, 0)
    zoom = np.divide(steps, min(steps))
    chord = round(_CHORD * math.sqrt(zoom.max()))  # Oblong pixels make longer stairs.
    low, high = np.array([(part.start, part.stop) for part in tile.inner]).T - 0.5
    for row, box in enumerate(scipy.ndimage.find_objects(numbers)):
        if box is None:
            continue
        places, parts, junctions = _traced(_isotropic(numbers[box] == row + 1, zoom), chord)
        first = np.array([part.start for part in box]) - 1
        here, forks_here = (
            ((at >= low) & (at < high)).all(1)
            for at in (first + places / zoom, first + junctions / zoom)
        )
        lengths[row], forks[row] = parts[here].sum() * min(steps), forks_here.sum()
    return {"length": lengths, "branch_points": forks}


def mean_widths(sizes: Doubles, lengths: Doubles, dimensions: int) -> Doubles:
    """The width of the band, or the diameter of the cylinder, of each size and length."""
    return sizes / lengths if dimensions == 2 else 2 * np.sqrt(sizes / lengths / np.pi)


def _isotropic(mask: Mask, zoom: Doubles) -> Mask:
    """The mask in a blank margin of one of its pixels, resampled to square pixels."""
    padded = np.pad(mask, 1)
    if np.allclose(zoom, 1):
        return padded
    shape = tuple(np.ceil((np.array(padded.shape) - 1) * zoom).astype(int) + 1)
    smooth = scipy.ndimage.affine_transform(padded, 1 / zoom, 0, shape, np.float32, order=1)
    return np.asarray(smooth >= 0.5)


def _traced(mask: Mask, chord: int) -> tuple[Doubles, Doubles, Doubles]:
    """Points along the centreline, the length that each stands for, and the branch points."""
    points = np.argwhere(centreline(mask)).astype(float)
    rim = np.argwhere(scipy.ndimage.binary_dilation(mask) & ~mask)
    radii = scipy.spatial.KDTree(rim).query(points)[0] - 0.5
    links = _links(points, mask.shape)
    while _pruned(links, points, radii):
        pass
    dots = [at for at, others in links.items() if not others]
    places, parts = [points[dots]], [2 * radii[dots]]
    branches = list(_branches(links))
    for branch in branches:
        middles, lengths = _chords(points[branch], chord)
        tips = [points[run] for run in (branch, branch[::-1]) if len(links[run[0]]) == 1]
        places += [middles, *(path[:1] for path in tips)]
        parts += [lengths, np.array([_to_tip(mask, path[: 2 * chord]) for path in tips])]
    forks = _forks(branches, links, points, radii)
    return np.concatenate(places), np.concatenate(parts), points[forks]


def _links(points: Doubles, shape: tuple[int, ...]) -> Links:
    """Neighbours are linked, nearest first, unless a third pixel already links them."""
    strides = np.cumprod((1, *shape[:0:-1]))[::-1]
    number = {flat: at for at, flat in enumerate((points @ strides).astype(int).tolist())}
    links: Links = {at: set() for at in number.values()}
    steps = sorted(itertools.product((-1, 0, 1), repeat=len(shape)), key=lambda s: math.hypot(*s))
    offsets = np.array(steps) @ strides
    for offset in offsets[offsets > 0].tolist():
        for flat, at in number.items():
            other = number.get(flat + offset)
            if other is not None and links[at].isdisjoint(links[other]):
                links[at].add(other)
                links[other].add(at)
    return links


def _branches(links: Links) -> Iterator[list[int]]:
    """The runs of pixels between ends and junctions, and then the closed rings."""
    walked: set[tuple[int, int]] = set()
    for start in sorted(links, key=lambda at: len(links[at]) == 2):
        for second in links[start]:
            if (start, second) in walked:
                continue
            branch = [start, second]
            while len(links[branch[-1]]) == 2 and branch[-1] != start:
                branch.extend(links[branch[-1]] - {branch[-2]})
            walked.update(itertools.pairwise(branch), itertools.pairwise(branch[::-1]))
            yield branch


def _to_tip(mask: Mask, path: Doubles) -> float:
    """How far a tube goes on before a path's start, since thinning shortens its ends."""
    heading = (path[0] - path[-1]) / math.dist(path[0], path[-1])
    steps = 1
    while mask[tuple(np.rint(path[0] + steps * heading).astype(int))]:
        steps += 1
    return steps - 0.5


def _chords(path: Doubles, chord: int = _CHORD) -> tuple[Doubles, Doubles]:
    """The middles and the lengths of the chords of a path."""
    corners = path[[*range(0, len(path) - 1, chord), -1]]
    return (corners[1:] + corners[:-1]) / 2, np.linalg.norm(np.diff(corners, axis=0), axis=1)


def _pruned(links: Links, points: Doubles, radii: Doubles) -> bool:
    """Remove the spurs, and say whether there were any."""
    spurs = []
    for branch in _branches(links):
        twig = branch if len(links[branch[0]]) == 1 else branch[::-1]
        if len(links[twig[0]]) == 1 and len(links[twig[-1]]) > 2:
            reach = _chords(points[twig])[1].sum() + radii[twig[0]]
            spurs += twig[:-1] if reach < _SPUR * radii[twig[-1]] + 1 else []
    for at in spurs:
        for other in links.pop(at):
            links[other].remove(at)
    return bool(spurs)


def _forks(branches: list[list[int]], links: Links, points: Doubles, radii: Doubles) -> list[int]:
    """A pixel for each branch point. Junctions within a tube's width are one, as at a crossing."""
    junctions = scipy.cluster.hierarchy.DisjointSet(at for at in links if len(links[at]) > 2)
    arms = []
    for branch in branches:
        ends = [at for at in (branch[0], branch[-1]) if at in junctions]
        if len(ends) == 2 and _chords(points[branch])[1].sum() <= radii[ends].sum() + 1:
            junctions.merge(*ends)
        else:
            arms += ends
    return [at for at, count in Counter(junctions[at] for at in arms).items() if count > 2]
