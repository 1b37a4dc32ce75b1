"""Turns the camera to a standard anatomical view, and marks the patient's sides.

No layer is changed, so results, labels and drawings lie on their image, and save as they did.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import napari
import numpy as np
from napari.components.overlays import TextOverlay
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from burnish.core import anatomy
from burnish.core.geometry import Matrix
from burnish.core.layers import METADATA_KEY, image_of_layer, made_from
from burnish.gui.form import PREVIEW_KEY

_EDGES = ("top_center", "bottom_center", "middle_left", "middle_right")
_UNMARKED = ("", "", "", "")
_IN_CONFLICT = ("Sides are not marked: the layers on show lie differently", "", "", "")
_MOVES_A_LAYER = {"visible", "data", "scale", "rotate", "shear", "affine"}


def follow_anatomy(viewer: napari.Viewer) -> None:
    """From now on, the view suits the topmost image on show. Asking again changes nothing."""
    if _overlay_name(_EDGES[0]) not in viewer.canvas.overlays:
        _Follower(viewer)


def marks_on_show(viewer: napari.Viewer) -> tuple[str, ...]:
    """What stands at the top, the bottom, the left and the right of the canvas."""
    overlays = (viewer.canvas.overlays[_overlay_name(edge)] for edge in _EDGES)
    return tuple(each.text if each.visible else "" for each in overlays)


def show_plane(viewer: napari.Viewer, plane: anatomy.Plane) -> None:
    """Slice the topmost image in the plane of its grid that is nearest to this one."""
    layer = _topmost(viewer)
    steps = None if layer is None else _steps_on_screen(viewer, layer)
    if layer is None or steps is None:
        raise ValueError("The image on show does not say which way the patient lies.")
    spatial = np.flatnonzero(steps.any(0)).tolist()
    if len(spatial) < 3:
        raise ValueError("The image on show is one slice, so it has no other planes.")
    _turn_to(viewer, layer, anatomy.nearest_view(steps, [plane], spatial))


class _Follower:
    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer, camera = viewer, viewer.scene.camera
        self._usual_orientation = camera.orientation
        self._suited: list[str] = []
        """The sides that the axes of the image lead to, for which the view was last turned."""
        for edge in _EDGES:
            overlay = TextOverlay(position=edge, color="gold", font_size=14)
            viewer.canvas.overlays[_overlay_name(edge)] = overlay
        layers, dims = viewer.layers.events, viewer.dims.events
        # napari holds a method weakly, and a partial for as long as the viewer lives.
        for event in (layers.inserted, layers.removed, layers.reordered):
            event.connect(partial(_Follower._follow_layers, self))
        layers.connect(self._notice_change)
        for event in (dims.order, dims.ndisplay):
            event.connect(self._face_patient)
        camera.events.orientation.connect(self._mark_sides)
        self._follow_layers()

    def _notice_change(self, event: Any) -> None:
        if event.type in _MOVES_A_LAYER:
            self._follow_layers()

    def _follow_layers(self, _: Any = None) -> None:
        viewer, layer = self._viewer, _topmost(self._viewer)
        own = None if layer is None else _steps_in_patient(layer)
        sides = [] if own is None else [anatomy.side_name(step) for step in own.T if step.any()]
        is_merely_hidden = layer is None and len(viewer.layers) > 0
        if sides != self._suited and not is_merely_hidden:
            self._suited, axes = sides, list(range(viewer.dims.ndim))
            if layer is None or (steps := _steps_on_screen(viewer, layer)) is None:
                viewer.dims.order, viewer.scene.camera.orientation = axes, self._usual_orientation
            else:  # The plane that it was acquired in is the sharpest.
                _turn_to(viewer, layer, anatomy.nearest_view(steps, anatomy.VIEWS, axes[-2:]))
                self._face_patient()
        self._mark_sides()

    def _face_patient(self) -> None:
        viewer, layer = self._viewer, _topmost(self._viewer)
        if layer is not None and (steps := _steps_on_screen(viewer, layer)) is not None:
            *others, down, right = steps.T[list(viewer.dims.order)]
            vertical, horizontal = map(anatomy.runs_as_viewed, (down, right))
            ahead = np.cross(right, down) * (1 if vertical == horizontal else -1)
            viewer.scene.camera.orientation = (
                "away" if others and others[-1] @ ahead > 0 else "towards",  # No mirror in 3D.
                "down" if vertical else "up",
                "right" if horizontal else "left",
            )
        self._mark_sides()

    def _mark_sides(self) -> None:
        """A wrong mark is worse than none, so every layer on show must agree with it."""
        viewer = self._viewer
        shown = [
            layer
            for layer in _on_show(viewer, ImageLayer, Labels)
            if isinstance(layer, ImageLayer) or _steps_in_patient(layer) is not None
        ]
        found = {_sides_of(viewer, layer) for layer in shown} or {_UNMARKED}
        texts = found.pop() if len(found) == 1 else _IN_CONFLICT
        for edge, text in zip(_EDGES, texts, strict=True):
            overlay = viewer.canvas.overlays[_overlay_name(edge)]
            overlay.text, overlay.visible = text, bool(text)


def _overlay_name(edge: str) -> str:
    return f"burnish_{edge}"


def _on_show(viewer: napari.Viewer, *kinds: type[Layer]) -> Iterable[Layer]:
    """From the top. A preview counts as its source."""
    for layer in reversed(viewer.layers):
        if layer.visible and isinstance(layer, kinds):
            is_preview = PREVIEW_KEY in layer.metadata
            yield (is_preview and made_from(layer, viewer.layers)) or layer


def _topmost(viewer: napari.Viewer) -> Layer | None:
    """The topmost image on show, or else labels that know how they lie."""
    labels = (each for each in _on_show(viewer, Labels) if _steps_in_patient(each) is not None)
    return next(iter(_on_show(viewer, ImageLayer)), None) or next(labels, None)


def _steps_in_patient(layer: Layer) -> Matrix | None:
    """A projection that napari makes has its source's metadata, but not its axes."""
    axes = layer.metadata.get(METADATA_KEY, {}).get("axes", "")
    if len(axes) != len(layer.data.shape):
        return None
    return anatomy.steps_in_patient(image_of_layer(layer))


def _transform(layer: Layer) -> Matrix:
    """From steps along a layer's axes to steps along the viewer's last ones."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    return np.transpose([layer.data_to_world(step) - origin for step in np.eye(layer.ndim)])


def _steps_on_screen(viewer: napari.Viewer, layer: Layer) -> Matrix | None:
    """A column for each of the viewer's axes: one step along it, in a layer's patient."""
    own, missing = _steps_in_patient(layer), viewer.dims.ndim - layer.ndim
    if own is None or missing < 0:
        return None
    return np.pad(own @ np.linalg.inv(_transform(layer)), ((0, 0), (missing, 0)))


def _sides_of(viewer: napari.Viewer, layer: Layer) -> tuple[str, ...]:
    """The patient's side at each edge of the canvas."""
    steps, dims = _steps_on_screen(viewer, layer), viewer.dims
    shown = [axis - dims.ndim + layer.ndim for axis in dims.displayed]
    if steps is None or len(shown) != 2 or min(shown) < 0:
        return _UNMARKED
    if not np.allclose(np.delete(_transform(layer)[shown], shown, axis=1), 0):
        return _UNMARKED  # napari cannot draw a slice of a layer that is turned out of its plane.
    vertical, horizontal = map(str, viewer.scene.camera.orientation2d)
    down = steps[:, dims.displayed[0]] * (1 if vertical == "down" else -1)
    right = steps[:, dims.displayed[1]] * (1 if horizontal == "right" else -1)
    return tuple(map(anatomy.side_name, (-down, down, -right, right)))


def _turn_to(viewer: napari.Viewer, layer: Layer, shown: tuple[int, int]) -> None:
    """Show two axes, at a slice that has some of the layer."""
    dims = viewer.dims
    dims.order = (*(axis for axis in range(dims.ndim) if axis not in shown), *shown)
    for axis, (low, high) in enumerate(layer.extent.world.T, dims.ndim - layer.ndim):
        if not low < dims.point[axis] < high:
            dims.set_point(axis, (low + high) / 2)
