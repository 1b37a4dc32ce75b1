"""Which pixels of a layer the user is looking at, or has drawn around."""

import itertools
from typing import Any

import napari
import numpy as np
from napari.layers import Layer

from burnish.core.regions import Region, centre_of


def whole_region(layer: Layer) -> Region:
    """All of a layer at full resolution, with its colour samples."""
    return tuple(slice(0, int(size)) for size in layer.data.shape)


def slice_region(viewer: napari.Viewer, layer: Layer) -> Region:
    """The slice on show."""
    at, shown = layer.world_to_data(viewer.dims.point), _displayed(viewer, layer)
    region = list(whole_region(layer))
    for axis in set(range(layer.ndim)) - set(shown):
        index = int(np.rint(at[axis]))
        if not 0 <= index < region[axis].stop:
            raise ValueError(f"{layer.name} has nothing in this slice. Move the slider to it.")
        region[axis] = slice(index, index + 1)
    return tuple(region)


def visible_region(viewer: napari.Viewer, layer: Layer, most: int) -> Region:
    """The part of the slice that is in view, cut down to `most` pixels a side."""
    if viewer.dims.ndisplay != 2:
        raise ValueError("This works on a slice. Switch the viewer to 2D.")
    camera, shown = viewer.scene.camera, list(viewer.dims.displayed)
    half = np.divide(viewer.canvas.viewbox_size(viewer.layers), 2 * camera.zoom)
    corners = np.tile(np.array(viewer.dims.point, float), (4, 1))
    corners[:, shown] = camera.center[-2:] + half * list(itertools.product((-1, 1), repeat=2))
    box = _around(layer, corners, _displayed(viewer, layer), slice_region(viewer, layer))
    if box is None:
        raise ValueError(f"{layer.name} is out of view.")
    return centre_of(box, [most] * len(box))


def drawn_region(viewer: napari.Viewer, layer: Layer) -> Region:
    """The box around the shapes of the topmost Shapes layer, through every slice."""
    drawn = [each for each in viewer.layers if getattr(each, "nshapes", 0)]
    if not drawn:
        raise ValueError("Nothing is drawn. Add a Shapes layer, and draw a rectangle in it.")
    shapes, points = drawn[-1], []
    for vertex in np.concatenate(shapes.data):
        world = shapes.data_to_world(vertex)
        points.append([*viewer.dims.point[: -len(world)], *world])
    box = _around(layer, points, _displayed(viewer, layer), whole_region(layer))
    if box is None:
        raise ValueError(f"The shapes in {shapes.name} lie outside {layer.name}.")
    return box


def _displayed(viewer: napari.Viewer, layer: Layer) -> list[int]:
    """Napari lines a layer's axes up with the viewer's last ones."""
    missing = viewer.dims.ndim - layer.ndim
    return [axis - missing for axis in viewer.dims.displayed if axis >= missing]


def _around(layer: Layer, world_points: Any, axes: list[int], outer: Region) -> Region | None:
    """`outer`, narrowed along some axes to the pixels between the points."""
    points, region = np.array([layer.world_to_data(each) for each in world_points]), list(outer)
    for axis in axes:
        start = max(int(np.floor(points[:, axis].min() + 0.5)), 0)
        stop = min(int(np.ceil(points[:, axis].max() + 0.5)), outer[axis].stop)
        if start >= stop:
            return None
        region[axis] = slice(start, stop)
    return tuple(region)
