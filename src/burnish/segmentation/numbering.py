"""Numbering objects block by block, so that one which crosses blocks has one number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from skimage import measure

from burnish.core.arrays import Array, Indices
from burnish.core.progress import Progress
from burnish.segmentation.blocks import Block, Volumes, store_like
from burnish.segmentation.splitting import Watershed
from burnish.segmentation.threshold import SURE


def number_objects(
    marks: Array,
    volumes: Volumes,
    progress: Progress,
    least: Sequence[int] = (),
    basins: Watershed | None = None,
) -> tuple[Array, int]:
    """Labels from 1 for marked pixels that share faces, and how many labels there are.

    With `least`, an object needs a `SURE` mark and its channel's least number of pixels.
    With `basins`, neighbours join only within a basin.
    """
    labels, pieces = store_like(marks, volumes.chunks, np.int32), _Pieces(volumes.extent)
    halo = basins.halo if basins else (1,) * len(volumes.space)
    for block in volumes.blocks(progress.part(0, 0.8)):
        outer = block.grown(halo, volumes.extent)
        seen, core = volumes.read(marks, outer), block.within(outer)
        parts = basins(seen > 0) if basins else seen > 0
        local = _labelled(parts[core])
        if least:
            pieces.weigh(local, seen[core] == SURE, least[volumes.channel(block)])
        pieces.add(block, local, parts, core)
        volumes.write(labels, block, local)
    numbers = pieces.numbers()
    for block in volumes.blocks(progress.part(0.8, 1)):
        volumes.write(labels, block, numbers[volumes.read(labels, block)])
    return labels, int(numbers.max())


def _labelled(parts: NDArray[Any]) -> Indices:
    local = ndimage.label(parts)[0] if parts.dtype == bool else measure.label(parts, connectivity=1)
    return np.asarray(local, np.int32)


class _Pieces:
    """The parts of objects that lie in single blocks, and which of them touch."""

    def __init__(self, extent: tuple[int, ...]) -> None:
        self._extent, self._count = extent, 0
        self._links = [np.empty((2, 0), np.int32)]
        self._weights: list[NDArray[np.int64]] = []
        self._open_faces: dict[tuple[int, ...], Indices] = {}

    def weigh(self, local: Indices, sure: NDArray[np.bool_], least: int) -> None:
        """Note the pixels, the sure pixels and the needed pixels of a block's pieces."""
        sizes = np.bincount(local.ravel())
        rows = [sizes, np.bincount(local[sure], minlength=len(sizes)), np.full_like(sizes, least)]
        self._weights.append(np.array(rows)[:, 1:])

    def add(
        self, block: Block, local: Indices, parts: NDArray[Any], core: tuple[slice, ...]
    ) -> None:
        """Give a block's pieces numbers of their own, and link them to those of earlier blocks."""
        np.add(local, self._count, local, where=local > 0)
        self._count = max(self._count, int(local.max()))
        starts = [part.start for part in block.core]
        for axis, part in enumerate(block.core):
            if part.start:
                theirs, ours = self._open_faces.pop((axis, *starts)), np.take(local, [0], axis)
                across = parts[(*core[:axis], slice(None), *core[axis + 1 :])]
                first = core[axis].start
                joined = (across.take([first - 1], axis) == across.take([first], axis)) & (ours > 0)
                self._links.append(np.unique([theirs[joined], ours[joined]], axis=1))
            if part.stop < self._extent[axis]:
                following = (axis, *starts[:axis], part.stop, *starts[axis + 1 :])
                self._open_faces[following] = np.take(local, [-1], axis)

    def numbers(self) -> Indices:
        """Each piece's object, or 0 where that is dropped."""
        links, shape = np.concatenate(self._links, 1), (self._count + 1,) * 2
        graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape)
        count, objects = sparse.csgraph.connected_components(graph, directed=False)
        kept = np.arange(count) > 0
        if self._weights:
            sizes, sure, least = np.concatenate(self._weights, 1)
            owners = objects[1:]
            large = np.bincount(owners, sizes)[owners] >= least
            kept[owners] = large & (np.bincount(owners, sure)[owners] > 0)
        return np.asarray((np.cumsum(kept) * kept)[objects], np.int32)
