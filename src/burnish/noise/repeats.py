"""Finds rows and columns that nearest-neighbour enlargement repeated, noise included."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Mask

_PROBES = 24  # columns that are compared first


class Repeats(NamedTuple):
    """Which rows and columns differ from the one before, whatever the enlargement's factor."""

    new_rows: Mask
    new_columns: Mask

    @classmethod
    def of(cls, planes: NDArray[Any], usable: Mask) -> Repeats:
        """Find the repeats that all planes share. Unusable pixels equal only each other."""
        values = planes if usable.all() else np.where(usable, planes, np.inf)
        return cls(_is_new(values), _is_new(values.swapaxes(-1, -2)))

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Repeats:
        """No repeats."""
        return cls(np.ones(shape[-2], bool), np.ones(shape[-1], bool))

    def dropped(self, planes: NDArray[Any]) -> NDArray[Any]:
        """The planes as they were before the enlargement."""
        if self.new_rows.all() and self.new_columns.all():
            return planes
        return planes[..., self.new_rows, :][..., self.new_columns]

    def restored(self, planes: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `dropped`."""
        if self.new_rows.all() and self.new_columns.all():
            return planes
        return planes[..., self.new_rows.cumsum() - 1, :][..., self.new_columns.cumsum() - 1]


def _is_new(planes: NDArray[Any]) -> Mask:
    """Which rows differ from the previous one. Constant rows are not copies, so they are kept."""
    others = (*range(planes.ndim - 2), -1)
    probes = planes[..., :: planes.shape[-1] // _PROBES + 1]
    if (probes[..., 1:, :] != probes[..., :-1, :]).any(others).all():  # as in most images
        return np.ones(planes.shape[-2], bool)
    differs = (planes[..., 1:, :] != planes[..., :-1, :]).any(others)
    rows = planes[..., 1:, :]
    is_empty = ((rows == rows.min(-1, keepdims=True)) | (rows == np.inf)).all(others)
    return np.concatenate([[True], differs | is_empty])
