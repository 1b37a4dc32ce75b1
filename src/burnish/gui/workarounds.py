"""Faults of napari 0.10 that our results would run into."""

import math
from typing import Any

import napari
import numpy as np
from napari.qt import QtViewer
from qtpy.QtWidgets import QApplication

from burnish.core.layers import METADATA_KEY
from burnish.gui.form import PREVIEW_KEY

_MOST_PIXELS = 2**24  # of a plane that is worth reading for a thumbnail, on the GUI thread
_ROUNDING = 1e-12  # relative, and far above that of float64


def work_around_napari(viewer: napari.Viewer) -> None:
    """For as long as the viewer lives. Asking again changes nothing."""
    viewer.layers.events.removing.connect(_make_canvas_current)
    viewer.layers.events.inserted.connect(_watch_thumbnail)
    viewer.dims.events.range.connect(_reach_last_slice)


def _reach_last_slice(event: Any) -> None:
    """A slider's steps are counted by truncation, so 23.999999999999996 hides the last slice."""
    dims = event.source
    ranges = list(dims.range)
    for axis, (start, stop, step) in enumerate(ranges):
        count = (stop - start) / (step or 1)
        if 0 < math.ceil(count) - count < _ROUNDING * count:
            ranges[axis] = start, stop, step * (1 - 2 * _ROUNDING)
    dims.range = ranges


def _make_canvas_current(event: Any) -> None:
    """A layer's buffers are freed in whichever OpenGL context is current, which may be Qt's own.

    After a hidden layer is deleted, such as a result's source, the next drawing then crashes.
    """
    for window in QApplication.topLevelWidgets():
        for view in window.findChildren(QtViewer):
            if view.viewer.layers is event.source:
                view.canvas.native.makeCurrent()


def _watch_thumbnail(event: Any) -> None:
    """A colour thumbnail is white where floats run past 1."""
    layer = event.value
    is_ours = {METADATA_KEY, PREVIEW_KEY} & set(layer.metadata)
    if is_ours and getattr(layer, "rgb", False) and layer.dtype != np.uint8:
        layer.events.thumbnail.connect(_paint_over)
        layer.events.thumbnail()


def _paint_over(event: Any) -> None:
    """Show the middle frame between the contrast limits."""
    layer = event.source
    data = layer.data[-1] if layer.multiscale else layer.data
    *outer, rows, columns, _ = data.shape
    if rows * columns > _MOST_PIXELS:
        return
    step = math.ceil(max(rows, columns) / len(layer.thumbnail))
    every = slice(None, None, step)
    colours = np.asarray(data[(*(size // 2 for size in outer), every, every, slice(3))], float)
    levels = np.interp(np.nan_to_num(colours), layer.contrast_limits, (0, 1)) ** layer.gamma
    opaque = np.dstack([levels, np.full(levels.shape[:2], layer.opacity)])
    with layer.events.thumbnail.blocker(_paint_over):
        layer.thumbnail = np.rint(255 * opaque).astype(np.uint8)
