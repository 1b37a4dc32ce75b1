"""Between an image's own axes and the fixed ones of a format."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core.arrays import Array
from burnish.core.geometry import along, split_affine
from burnish.core.image import Image


def stored_axes(axes: str, format_axes: str) -> str:
    """The slot of a format that each axis takes: its own, or else a free one."""
    own = axes if "Y" in axes else axes.replace("A", "Y")
    if "S" not in format_axes and "C" not in own:
        own = own.replace("S", "C")
    free = [letter for letter in "ZTC" if letter in format_axes and letter not in own]
    unmatched = [i for i, axis in enumerate(own) if axis not in format_axes]
    if len(unmatched) > len(free):
        raise ValueError(
            f"This format holds the axes {format_axes}, not {axes}. Write HDF5 or npy."
        )
    taken = dict(zip(reversed(unmatched), free, strict=False))
    return "".join(taken.get(i, axis) for i, axis in enumerate(own))


def as_stored(image: Image, format_axes: str) -> Image:
    """The image on a format's axes, in its order."""
    renamed = replace(image, axes=stored_axes(image.axes, format_axes))
    return rearranged(renamed, "".join(letter for letter in format_axes if letter in renamed.axes))


def rearranged(image: Image, axes: str) -> Image:
    """The image with its axes in another order. Axes of length 1 come and go as needed."""
    if axes == image.axes:
        return image
    kept = [axis for axis in image.axes if axis in axes]

    def move(data: Array) -> Array:
        data = data[tuple(slice(None) if axis in axes else 0 for axis in image.axes)]
        data = data.transpose([kept.index(axis) for axis in axes if axis in kept])
        return data[tuple(slice(None) if axis in kept else None for axis in axes)]

    def pick(values: Sequence[Any], defaults: Sequence[Any]) -> tuple[Any, ...]:
        pairs = zip(axes, defaults, strict=True)
        return tuple(values[image.axes.index(axis)] if axis in kept else new for axis, new in pairs)

    # A single slice has a thickness and a height, which its affine knows.
    _, steps, offsets = split_affine(np.eye(4) if image.affine is None else image.affine)
    length = None if image.affine is None else image.units[image.axes.index("X")]
    levels = tuple(map(move, image.levels))
    return replace(
        image,
        data=levels[0] if levels else move(image.data),
        levels=levels,
        axes=axes,
        scale=pick(image.scale, along(axes, steps, 1)),
        translate=pick(image.translate, along(axes, offsets, 0)),
        units=pick(image.units, [length if axis == "Z" else None for axis in axes]),
    )


def known_axes(letters: str) -> str:
    """A file's letters for its axes, with Q for those that we do not know or that repeat."""
    axes = "".join(
        letter if letter in "TCZYXA" and letter not in letters[i + 1 :] else "Q"
        for i, letter in enumerate(letters)
    )
    return axes if "X" in axes and {"Y", "A"} & set(axes) else "YX".rjust(len(axes), "Q")
