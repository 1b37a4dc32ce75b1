"""Dice and object F1 of labels against true ones, a block at a time."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, Mask, viewed
from burnish.core.contract import Footprint
from burnish.core.image import Image, plane_axes
from burnish.core.progress import Progress
from burnish.execution.executor import collect_blocks
from burnish.execution.grid import Block
from burnish.execution.labelling import label_objects
from burnish.execution.tiles import tile_grid
from burnish.operations.measuring.layout import Frames, whole_numbers
from burnish.operations.shared.inputs import spatial_axes
from burnish.quality.overlap import Overlaps, overlap_scores, overlaps


def is_label_like(*images: Image) -> bool:
    """Whether all are of whole numbers, and one is labels. No camera gives over 16 bits."""
    return all(each.dtype.kind in "biu" and "S" not in each.axes for each in images) and any(
        each.is_labels or each.dtype.kind == "b" or each.dtype.itemsize > 2 for each in images
    )


def agreement(
    truth: Image, found: Array, mask: Array | None, progress: Progress, workers: int | None
) -> dict[str, float]:
    """The scores of labels in the truth's shape. In a mask, each connected part is an object."""
    if "S" in truth.axes:
        raise ValueError("Colour pictures are not labels. Give each object a number instead.")
    frames = Frames(truth.shape, spatial_axes(truth))
    grid = tile_grid(truth, Footprint(plane_axes(truth.axes)))

    def counted(*labels: Array) -> list[Overlaps]:
        blocks = collect_blocks(
            partial(_overlaps, frames), grid, [*labels, mask], progress, workers
        )
        return [part for block in blocks for part in block]

    def parts_of(marks: Array) -> Array:
        marked = viewed(marks, lambda values: (values != 0).astype(np.uint8))
        return label_objects(marked, frames.space, progress, workers)[0]

    parts = counted(truth.data, found)
    are_masks = [len(np.setdiff1d(side, [0])) == 1 for side in np.concatenate(parts).T[1:3]]
    if any(are_masks):
        pairs = zip((truth.data, found), are_masks, strict=True)
        parts = counted(*(parts_of(labels) if is_mask else labels for labels, is_mask in pairs))
    return overlap_scores(parts)


def _overlaps(
    frames: Frames, block: Block, truth: NDArray[Any], found: NDArray[Any], mask: Mask | None
) -> list[Overlaps]:
    both = (
        whole_numbers(each if mask is None else np.where(mask, each, 0)) for each in (truth, found)
    )
    return [overlaps(frame, *labels) for frame, labels in frames.among(block, *both)]
