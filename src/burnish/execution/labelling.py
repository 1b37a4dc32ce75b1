"""Connected components, block by block. An object that crosses blocks gets one number.

Each block labels its own pieces. Pieces that meet at a block's face are linked, and the linked
groups are the objects.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from skimage import measure

from burnish.core.arrays import Array, Indices, Mask, is_lazy, viewed
from burnish.core.progress import Progress
from burnish.execution.executor import Filter, run_blocks
from burnish.execution.grid import Block, Grid
from burnish.execution.storing import compressed_zeros

_SIDES = {2: (1024, 1024), 3: (32, 256, 256)}  # A block is a few million pixels.
_FIRST_PASS = 0.8  # of the time. The second only renumbers.

Keep = Callable[[int, NDArray[Any], NDArray[Any]], Mask]
"""Which objects stay, from the number of their volume, their size and their highest mark."""


class Splitter(Protocol):
    """Parts touching objects."""

    @property
    def halo(self) -> tuple[int, ...]:
        """The context that it needs along each axis of a volume."""

    def __call__(self, mask: Mask) -> NDArray[Any]:
        """Values that are equal for neighbours of one object, and 0 outside the mask."""


class _Pieces(NamedTuple):
    """The parts of objects that lie in one block."""

    labels: Indices
    sizes: NDArray[Any]
    peaks: NDArray[Any]
    """Like `sizes`, one for each label from 1: its highest mark."""
    first_faces: list[Indices]
    """Along each axis, the labels of the first pixels that continue the pixel before them."""


def label_objects(
    marks: Array,
    space: Sequence[int],
    progress: Progress,
    workers: int | None = None,
    keep: Keep | None = None,
    splitter: Splitter | None = None,
) -> tuple[Array, int]:
    """Labels from 1 for marked pixels that share faces along the axes `space`, and their count."""
    order = [axis for axis in range(len(marks.shape)) if axis not in space] + list(space)
    marks, outer = viewed(marks, lambda array: array.transpose(order)), len(order) - len(space)
    steps = (1,) * outer + tuple(map(min, _SIDES[len(space)], marks.shape[outer:]))
    halo = (0,) * outer + (splitter.halo if splitter else (1,) * len(space))
    grid = Grid.regular(marks.shape, steps, halo)
    if is_lazy(marks):
        pieces = _Linker(grid, outer, compressed_zeros(marks.shape, steps, np.int32))
    else:
        pieces = _Linker(grid, outer, np.empty(marks.shape, np.int32))
    function = partial(_label_block, outer, splitter)
    run_blocks(function, grid, [marks], pieces.add, progress.part(0, _FIRST_PASS), workers)
    starts, numbers = pieces.numbers(keep)
    renumber = partial(_renumber, starts, numbers)
    work = Filter(renumber, Grid.regular(marks.shape, steps), [pieces.labels], np.dtype(np.int32))
    labels = work.result(None if is_lazy(marks) else progress.part(_FIRST_PASS, 1), workers)
    progress(1)
    return labels.transpose(np.argsort(order).tolist()), int(numbers.max())


def _label_block(
    outer: int, splitter: Splitter | None, block: Block, marks: NDArray[Any]
) -> _Pieces:
    marks, core = marks[(0,) * outer], block.inner[outer:]
    parts = splitter(marks > 0) if splitter else marks > 0
    if parts.dtype == bool:
        labels = ndimage.label(parts[core], output=np.int32)[0]
    else:
        labels = measure.label(parts[core], connectivity=1).astype(np.int32)
    inside = labels > 0
    sizes = np.bincount(labels[inside])[1:]
    peaks = np.zeros(len(sizes), marks.dtype)
    np.maximum.at(peaks, labels[inside] - 1, marks[core][inside])
    faces = []
    for axis, part in enumerate(core):
        across = parts[(*core[:axis], slice(None), *core[axis + 1 :])]
        continues = across.take(part.start - 1, axis) == across.take(part.start, axis)
        faces.append(labels.take(0, axis) * continues)
    return _Pieces(labels, sizes, peaks, faces)


def _renumber(
    starts: Indices, numbers: Indices, block: Block, progress: Progress, pieces: Indices
) -> Indices:
    own = numbers[starts[block.number] : starts[block.number + 1] + 1].copy()
    own[0] = 0
    return own[pieces]


class _Linker:
    """Takes the blocks' pieces in any order, and notes which of them meet."""

    def __init__(self, grid: Grid, outer: int, labels: Array) -> None:
        self.labels, self._grid, self._outer = labels, grid, outer
        self._counts = [len(parts) for parts in grid.cuts]
        self._measures: dict[int, tuple[NDArray[Any], NDArray[Any]]] = {}
        self._open_faces: dict[tuple[int, int], Indices] = {}
        self._links: list[tuple[int, int, Indices]] = []

    def add(self, block: Block, pieces: _Pieces) -> None:
        self.labels[block.core] = pieces.labels[(None,) * self._outer]
        self._measures[block.number] = pieces.sizes, pieces.peaks
        for axis, part in enumerate(block.core[self._outer :]):
            stride = int(np.prod(self._counts[self._outer + axis + 1 :]))
            if part.start > 0:
                self._meet(block.number, block.number - stride, pieces.first_faces[axis])
            if part.stop < self._grid.shape[self._outer + axis]:
                self._meet(block.number, block.number + stride, pieces.labels.take(-1, axis))

    def _meet(self, block: int, neighbour: int, face: Any) -> None:
        """Keep a face until the neighbour's arrives, and then link the labels that touch."""
        if (theirs := self._open_faces.pop((neighbour, block), None)) is None:
            self._open_faces[block, neighbour] = face
            return
        touch = (face > 0) & (theirs > 0)
        self._links.append((block, neighbour, np.unique([face[touch], theirs[touch]], axis=1)))

    def numbers(self, keep: Keep | None) -> tuple[Indices, Indices]:
        """How many pieces come before each block, and each piece's object, or 0 if dropped."""
        sizes, peaks = zip(*(self._measures[n] for n in range(len(self._grid))), strict=True)
        starts = np.cumsum([0, *map(len, sizes)])
        links = [pairs + starts[[[one], [other]]] for one, other, pairs in self._links]
        ends = np.concatenate([np.empty((2, 0), int), *links], axis=1)
        graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (starts[-1] + 1,) * 2)
        count, objects = sparse.csgraph.connected_components(graph, directed=False)
        kept = np.arange(count) > 0
        if keep is not None:
            owners, peak = objects[1:], np.zeros(count)
            np.maximum.at(peak, owners, np.concatenate(peaks))
            size = np.bincount(owners, np.concatenate(sizes), count)
            blocks_a_volume = int(np.prod(self._counts[self._outer :]))
            for volume, (first, last) in enumerate(pairwise(starts[::blocks_a_volume])):
                own = owners[first:last]
                kept[own] = keep(volume, size[own], peak[own])
        return starts, np.asarray((np.cumsum(kept) * kept)[objects], np.int32)
