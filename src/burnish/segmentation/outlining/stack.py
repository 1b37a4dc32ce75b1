"""Outline every marked region, and follow each through the frames and slices."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Array, Floats, Mask
from burnish.core.progress import Progress
from burnish.segmentation.outlining.grids import Box, box_of, without_holes
from burnish.segmentation.outlining.plane import (
    Marks,
    Section,
    first_section,
    looks_like,
    next_section,
)

Plane = tuple[int, ...]
"""An index along each axis but rows and columns."""
Places = NDArray[np.int64]
"""One row of coordinates for each pixel."""
Reader = Callable[[Plane, Box], NDArray[Any]]
"""Gives part of a plane, with its channels first."""

OUTSIDE = 0
_REACH = 2048  # pixels from a mark that are read, which bounds the memory for a huge plane
_LEAST_MARGIN = 24  # pixels around a region that are read of the next plane
_NOWHERE: Places = np.empty((0, 2), np.int64)


def outline_marks(
    read: Reader, marks: Mapping[int, Places], labels: Array, follow: bool, progress: Progress
) -> None:
    """Fill `labels`, which starts as zeros, with the region of each label's marks.

    A click or a stroke that its region does not hold yet adds the piece around it.
    """
    by_plane = {label: _by_plane(places) for label, places in marks.items()}
    strokes = [
        (label, plane, stroke)
        for label, planes in by_plane.items()
        if label != OUTSIDE
        for plane, places in planes.items()
        for stroke in _strokes(places)
    ]
    for number, (label, plane, stroke) in enumerate(strokes):
        progress(number / len(strokes))
        box = box_of(stroke, 0, labels.shape[-2:])
        if not (labels[*plane, *box][_mask(stroke, box)] == label).all():
            piece = _Piece(read, by_plane, labels, label, progress.step(number, len(strokes)))
            piece.spread(piece.start(plane, stroke), 0 if follow else len(plane))
    progress(1)


class _Found(NamedTuple):
    """A section and where it lies."""

    plane: Plane
    box: Box
    section: Section
    outside: Places
    """Outside marks on something that looks like the region. They hold in the next plane too."""


@dataclass
class _Piece:
    """What one click or stroke adds to its region."""

    read: Reader
    marks: Mapping[int, Mapping[Plane, Places]]
    labels: Array
    label: int
    progress: Progress
    _range: tuple[float, float] | None = None
    _count: Iterator[int] = field(default_factory=itertools.count)

    def start(self, plane: Plane, stroke: Places) -> _Found:
        """Outline it in the plane where it was marked."""
        box = box_of(stroke, _REACH, self.labels.shape[-2:])
        pixels, valid = self._pixels(plane, box)
        marks = self._marks(plane, box, _NOWHERE)
        known = self.labels[*plane, *box] == self.label
        section = first_section(pixels, _mask(stroke, box), marks, known)
        self._write(plane, box, section.mask, valid, marks)
        return self._found(plane, box, pixels, section, marks)

    def spread(self, found: _Found, axis: int) -> None:
        """Follow it both ways along an axis, and from each of those planes along the later axes."""
        if axis == len(found.plane):
            return
        self.spread(found, axis + 1)
        at = found.plane[axis]
        for way in (range(at + 1, self.labels.shape[axis]), range(at - 1, -1, -1)):
            last = found
            for index in way:
                self.progress(next(self._count) / np.prod(self.labels.shape[:-2]))
                plane = (*found.plane[:axis], index, *found.plane[axis + 1 :])
                if (following := self._step(last, plane)) is None:
                    break
                self.spread(last := following, axis + 1)

    def _step(self, last: _Found, plane: Plane) -> _Found | None:
        places = _places(last.section.mask, last.box)
        margin = round(len(places) ** 0.5) + _LEAST_MARGIN
        box = box_of(places, min(margin, _REACH), self.labels.shape[-2:])
        pixels, valid = self._pixels(plane, box)
        marks = self._marks(plane, box, last.outside)
        seeds = _mask(_places(last.section.seeds, last.box), box)
        moved = last.section._replace(mask=_mask(places, box), seeds=seeds)
        section = next_section(pixels, moved, marks)
        if section is None or not self._write(plane, box, section.mask, valid, marks):
            return None
        return self._found(plane, box, pixels, section, marks)

    def _found(
        self, plane: Plane, box: Box, pixels: Floats, section: Section, marks: Marks
    ) -> _Found:
        foreign = marks.outside | marks.rivals
        if foreign.any():
            foreign &= looks_like(pixels, section)
        return _Found(plane, box, section, _places(foreign, box))

    def _pixels(self, plane: Plane, box: Box) -> tuple[Floats, Mask]:
        """Scaled so that the first plane runs from 0 to 1, with the nearest value for a NaN."""
        raw = self.read(plane, box)
        valid = np.asarray(np.isfinite(raw).all(0))
        if not valid.any():
            return np.zeros(raw.shape, np.float32), valid
        if not valid.all():
            raw = raw[:, *ndimage.distance_transform_edt(~valid, None, False, True)]
        self._range = low, high = self._range or (float(raw.min()), float(raw.max()))
        shifted = np.subtract(raw, low, dtype=np.result_type(raw, np.float32))
        return (shifted / (high - low or 1)).astype(np.float32, order="C"), valid

    def _marks(self, plane: Plane, box: Box, carried: Places) -> Marks:
        here = {label: planes[plane] for label, planes in self.marks.items() if plane in planes}
        own = _mask(here.pop(self.label, _NOWHERE), box)
        outside = _mask(here.pop(OUTSIDE, _NOWHERE), box) | _mask(carried, box) & ~own
        return Marks(own, _mask(np.concatenate([_NOWHERE, *here.values()]), box), outside)

    def _write(self, plane: Plane, box: Box, mask: Mask, valid: Mask, marks: Marks) -> bool:
        """Label what is still free, and say whether there was any."""
        if not valid.all():
            mask = mask & (without_holes(mask & valid) | marks.own)
        labels = self.labels[*plane, *box]
        free = mask & (labels == 0)
        labels[free] = self.label
        self.labels[*plane, *box] = labels
        return bool(free.any())


def _by_plane(places: Places) -> dict[Plane, Places]:
    """Rows and columns, with the planes in the order in which they were marked."""
    planes = defaultdict(list)
    for *plane, row, column in places.tolist():
        planes[tuple(plane)].append((row, column))
    return {plane: np.array(pixels) for plane, pixels in planes.items()}


def _strokes(places: Places) -> Iterator[Places]:
    """The groups of pixels that touch, in the order in which they were marked."""
    left = set(pixels := list(map(tuple, places.tolist())))
    for first in pixels:
        if first not in left:
            continue
        left.remove(first)
        stroke = [first]
        for row, column in stroke:  # It grows as it is read.
            around = itertools.product(range(row - 1, row + 2), range(column - 1, column + 2))
            stroke += (touching := left.intersection(around))
            left -= touching
        yield np.array(stroke)


def _mask(places: Places, box: Box) -> Mask:
    mask = np.zeros([side.stop - side.start for side in box], bool)
    within = places - [side.start for side in box]
    mask[*within[((within >= 0) & (within < mask.shape)).all(1)].T] = True
    return mask


def _places(mask: Mask, box: Box) -> Places:
    return np.asarray(np.argwhere(mask) + np.array([side.start for side in box]), np.int64)
