"""Connected components, block by block. An object that crosses blocks gets one number.

Each block labels its own pieces. Pieces that meet at a block's face are linked, and the linked
groups are the objects.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from skimage import measure

from burnish.core.arrays import Array, Indices, Mask, is_lazy, viewed
from burnish.core.progress import Progress
from burnish.execution.executor import Filter, run_blocks
from burnish.execution.grid import Block, Grid
from burnish.execution.storing import compressed_zeros

_SIDES = {2: (1024, 1024), 3: (64, 256, 256)}  # A block is a few million pixels.
_FIRST_PASS = 0.9  # of the time. The second only renumbers.

Partition = Callable[[int, NDArray[Any]], NDArray[Any]]
"""From the number of a volume and a block of it: values that are equal for neighbours of one
object, and 0 outside all objects."""


class Objects(NamedTuple):
    """What is known of every object before it gets its number."""

    volumes: NDArray[Any]
    """The number of the plane or volume that it lies in."""
    pixels: NDArray[Any]
    peaks: NDArray[Any]
    """Its highest value."""
    on_border: Mask
    """It touches the first or last row or column."""


class _Pieces(NamedTuple):
    """The parts of objects that lie in one block."""

    labels: Indices
    measures: NDArray[Any]
    """The pixels, the peak and the contact with the border, for each label from 1."""
    first_faces: list[Indices]
    """Along each axis, the labels of the first pixels that continue the pixel before them."""


def label_objects(
    marks: Array,
    space: Sequence[int],
    progress: Progress,
    workers: int | None = None,
    partition: Partition | None = None,
    halo: Sequence[int] = (),
    keep: Callable[[Objects], Mask] | None = None,
) -> tuple[Array, int]:
    """Labels from 1 for marked pixels that share faces along the axes `space`, and their count.

    `halo` is the context that `partition` needs along those axes.
    """
    order = [axis for axis in range(len(marks.shape)) if axis not in space] + list(space)
    marks, outer = viewed(marks, lambda array: array.transpose(order)), len(order) - len(space)
    steps = (1,) * outer + tuple(map(min, _SIDES[len(space)], marks.shape[outer:], strict=True))
    halo = (0,) * outer + tuple(halo or (1,) * len(space))
    grid = Grid.regular(marks.shape, steps, halo)
    if is_lazy(marks):
        pieces = _Linker(grid, outer, compressed_zeros(marks.shape, steps, np.int32))
    else:
        pieces = _Linker(grid, outer, np.empty(marks.shape, np.int32))
    function = partial(_label_block, marks.shape, outer, partition)
    run_blocks(function, grid, [marks], pieces.add, progress.part(0, _FIRST_PASS), workers)
    starts, numbers = pieces.numbers(keep)
    renumber = partial(_renumber, starts, numbers)
    work = Filter(renumber, Grid.regular(marks.shape, steps), [pieces.labels], np.dtype(np.int32))
    labels = work.result(None if is_lazy(marks) else progress.part(_FIRST_PASS, 1), workers)
    progress(1)
    return labels.transpose(np.argsort(order).tolist()), int(numbers.max())


def _label_block(
    shape: tuple[int, ...],
    outer: int,
    partition: Partition | None,
    block: Block,
    marks: NDArray[Any],
) -> _Pieces:
    marks, core = marks[(0,) * outer], block.inner[outer:]
    volume = int(np.ravel_multi_index([p.start for p in block.core[:outer]], shape[:outer]))
    parts = partition(volume, marks) if partition else marks > 0
    if parts.dtype == bool:
        labels = ndimage.label(parts[core], output=np.int32)[0]
    else:
        labels = measure.label(parts[core], connectivity=1).astype(np.int32)
    inside = labels > 0
    owners, measures = labels[inside], np.zeros((3, labels.max() + 1), np.float32)
    measures[0] = np.bincount(owners, minlength=1)
    np.maximum.at(measures[1], owners, marks[core][inside].astype(np.float32))
    for axis in (-2, -1):
        for end, is_border in (
            (0, block.core[axis].start == 0),
            (-1, block.core[axis].stop == shape[axis]),
        ):
            if is_border:
                measures[2, labels.take(end, axis)] = 1
    faces = []
    for axis, part in enumerate(core):
        across = parts[(*core[:axis], slice(None), *core[axis + 1 :])]
        continues = across.take(part.start - 1, axis) == across.take(part.start, axis)
        faces.append(labels.take(0, axis) * continues)
    return _Pieces(labels, measures[:, 1:], faces)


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
        self._measures: dict[int, NDArray[Any]] = {}
        self._open_faces: dict[tuple[int, int], Indices] = {}
        self._links: list[tuple[int, int, Indices]] = []

    def add(self, block: Block, pieces: _Pieces) -> None:
        self.labels[block.core] = pieces.labels[(None,) * self._outer]
        self._measures[block.number] = pieces.measures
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

    def numbers(self, keep: Callable[[Objects], Mask] | None) -> tuple[Indices, Indices]:
        """How many pieces come before each block, and each piece's object, or 0 if dropped."""
        measures = [self._measures[number] for number in range(len(self._grid))]
        starts = np.cumsum([0, *(each.shape[1] for each in measures)])
        links = [pairs + starts[[[one], [other]]] for one, other, pairs in self._links]
        ends = np.concatenate([np.empty((2, 0), int), *links], axis=1)
        graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (starts[-1] + 1,) * 2)
        count, objects = sparse.csgraph.connected_components(graph, directed=False)
        kept = np.arange(count) > 0
        if keep is not None:
            owners, (pixels, peaks, on_border) = objects[1:], np.concatenate(measures, 1)
            volumes, peak = np.zeros(count, int), np.zeros(count, np.float32)
            blocks = np.repeat(np.arange(len(measures)), np.diff(starts))
            volumes[owners] = blocks // int(np.prod(self._counts[self._outer :]))
            np.maximum.at(peak, owners, peaks)
            pixels, on_border = (np.bincount(owners, each, count) for each in (pixels, on_border))
            kept &= keep(Objects(volumes, pixels, peak, on_border > 0))
        return starts, np.asarray((np.cumsum(kept) * kept)[objects], np.int32)
