"""What the user has drawn in a Shapes layer, in the pixels of an image layer."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer, Shapes
from PIL import Image as Pillow
from PIL import ImageDraw

from burnish.core.arrays import Array, Doubles
from burnish.core.layers import image_of_layer

_OPEN = ("line", "path")
_SIDE = 2048  # Larger planes are drawn lazily, in squares of this side.


def points_of(shapes: Shapes, shape: Any, source: Layer, axes: int = 2) -> Doubles:
    """A shape's vertices along the source's last axes: by default, as rows and columns."""
    world = ([0.0] * (source.ndim - shapes.ndim) + [*shapes.data_to_world(p)] for p in shape)
    return np.array([source.world_to_data(point)[-axes:] for point in world])


def line_numbers(shapes: Shapes) -> list[int]:
    """Which of a layer's shapes are lines or paths."""
    return [number for number, kind in enumerate(shapes.shape_type) if kind in _OPEN]


def drawn_lines(shapes: Shapes, source: Layer, axes: int | None = None) -> list[Doubles]:
    """The lines and paths in the source's pixels. Each keeps the frame that it was drawn in."""
    data, axes = shapes.data, axes or min(shapes.ndim, source.ndim)
    # A line serves all channels, so it has no place along C.
    kept = [axis != "C" for axis in image_of_layer(source).axes.removesuffix("S")[-axes:]]
    return [points_of(shapes, data[at], source, axes)[:, kept] for at in line_numbers(shapes)]


def drawn_labels(shapes: Shapes, source: Layer) -> Array:
    """The source's plane, with the inside of each shape numbered from 1."""
    outlines = [
        (_ellipse if kind == "ellipse" else np.asarray)(points_of(shapes, shape, source))
        for shape, kind in zip(shapes.data, shapes.shape_type, strict=True)
        if kind not in _OPEN
    ]
    if not outlines:
        raise ValueError(f"No region is drawn in {shapes.name!r}. Draw a closed shape first.")
    rows, columns = map(int, source.level_shapes[0][source.ndim - 2 : source.ndim])
    if rows * columns <= _SIDE**2:
        return _filled(outlines, {None: {"array-location": [(0, rows), (0, columns)]}})
    import dask.array as da  # It takes 0.3 s to import.

    chunks = da.core.normalize_chunks(_SIDE, (rows, columns))
    return da.map_blocks(partial(_filled, outlines), chunks=chunks, meta=np.empty((0, 0), np.int32))


def _ellipse(corners: Doubles) -> Doubles:
    turn = np.linspace(0, 2 * np.pi, 128)[:, None]
    one, other = np.diff(corners[:3], axis=0) / 2
    return np.asarray(corners.mean(0) + one * np.cos(turn) + other * np.sin(turn))


def _filled(outlines: Sequence[Doubles], block_info: Any = None) -> Array:
    (top, bottom), (left, right) = block_info[None]["array-location"]
    plane = Pillow.new("I", (right - left, bottom - top))
    for label, outline in enumerate(outlines, 1):
        corners = np.rint(outline[:, ::-1]) - (left, top)
        ImageDraw.Draw(plane).polygon(corners.ravel().tolist(), label)
    return np.asarray(plane)
