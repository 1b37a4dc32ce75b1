"""True thumbnails for colour results. napari's are white where floats run past 1."""

import math
from typing import Any

import napari
import numpy as np

from burnish.core.layers import METADATA_KEY
from burnish.gui.form import PREVIEW_KEY

_MOST_PIXELS = 2**24  # of a plane that is worth reading for a thumbnail, on the GUI thread


def mend_thumbnails(viewer: napari.Viewer) -> None:
    """From now on, for Burnish's layers. Asking again changes nothing."""
    viewer.layers.events.inserted.connect(_watch)


def _watch(event: Any) -> None:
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
