"""How an image's axes become rows and columns: frames give rows, and channels give columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from burnish.core import units
from burnish.core.arrays import Array
from burnish.core.image import Image
from burnish.execution.grid import Block
from burnish.operations.shared.inputs import spatial_axes, spatial_steps

Columns = dict[str, Any]


@dataclass(frozen=True)
class Frames:
    """The planes or volumes of an array, each of which is measured by itself."""

    shape: tuple[int, ...]
    space: list[int]
    """The axes of one frame."""

    @property
    def outer(self) -> list[int]:
        """The other axes."""
        return [at for at in range(len(self.shape)) if at not in self.space]

    @property
    def extent(self) -> list[int]:
        """The shape of one frame."""
        return [self.shape[at] for at in self.space]

    def among(self, block: Block, *arrays: NDArray[Any]) -> Iterator[tuple[int, list[Any]]]:
        """The number of each frame in a block, and each array's pixels in that frame."""
        ordered = [each.transpose(self.outer + self.space) for each in arrays]
        for index in np.ndindex(ordered[0].shape[: len(self.outer)]):
            number = 0
            for at, step in zip(self.outer, index, strict=True):
                number = number * self.shape[at] + block.core[at].start + step
            yield number, [each[index] for each in ordered]

    def indices(self, numbers: NDArray[Any]) -> dict[int, NDArray[Any]]:
        """Where frames lie along each of the other axes."""
        places = np.unravel_index(numbers, [self.shape[at] for at in self.outer] or [1])
        return dict(zip(self.outer, places, strict=False))


@dataclass(frozen=True)
class Layout:
    """A grey image, as the channels that share a row."""

    image: Image
    """One of them, for its axes and its place."""
    channels: dict[str, Array]
    """The pixels of each, by the ending of its columns' names."""

    @classmethod
    def of(cls, grey: Image, *, channels_as_rows: bool = False) -> Self:
        """Take the channels apart, unless each has labels, and so rows, of its own."""
        if channels_as_rows or "C" not in grey.axes:
            return cls(grey, {"": grey.data})
        names, grey = channel_names(grey), replace(grey, levels=())
        parts = [grey.channel(number) for number in range(len(names))]
        endings = [f"_{name}" for name in names] if len(names) > 1 else [""]
        return cls(parts[0], {end: part.data for end, part in zip(endings, parts, strict=True)})

    @property
    def frames(self) -> Frames:
        """Its planes, or with a Z axis its volumes."""
        return Frames(self.image.shape, spatial_axes(self.image))

    @property
    def steps(self) -> tuple[float, ...]:
        """The distance between pixels along each axis of a frame, in `unit`."""
        return spatial_steps(self.image, self.frames.space)[0]

    @property
    def unit(self) -> str:
        """The symbol of the unit of all lengths."""
        unit = spatial_steps(self.image, self.frames.space)[1]
        return units.UNITS[unit].symbol if unit else "pixel"

    def frame_columns(self, indices: dict[int, NDArray[Any]]) -> Columns:
        """The columns that say where rows lie, from their index along some axes."""
        axes, columns = self.image.axes, Columns()
        if series := [at for at in indices if axes[at] in "TQ"]:
            sizes = [self.image.shape[at] for at in series]
            columns["frame"] = np.ravel_multi_index([indices[at] for at in series], sizes)
        if "C" in axes:
            columns["channel"] = np.array(channel_names(self.image))[indices[axes.index("C")]]
        return columns | {axis_column(axes, at): index for at, index in indices.items()}


def axis_column(axes: str, at: int) -> str:
    """The name of the column with the index along an axis."""
    return f"axis_{at}" if axes[at] == "Q" else axes[at].lower()


def channel_names(image: Image) -> list[str]:
    """A name for each channel, all different. One that has none is called by its number."""
    given = [each.name.strip() for each in image.channels] or [""] * image.sizes.get("C", 1)
    names = [name or f"c{number}" for number, name in enumerate(given)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}_c{number}" for number, name in enumerate(names)]


def side_by_side(channels: Sequence[Columns], endings: Sequence[str]) -> Columns:
    """The columns of all channels, with like ones next to each other."""
    pairs = list(zip(channels, endings, strict=True))
    return {name + ending: columns[name] for name in channels[0] for columns, ending in pairs}


def whole_numbers(labels: NDArray[Any]) -> NDArray[np.int64]:
    """Labels of any type, as integers."""
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == np.rint(labels))).all():
        raise ValueError("The regions must be whole numbers. Give labels, such as `segment`'s.")
    return labels.astype(np.int64)
