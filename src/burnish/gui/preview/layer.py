"""The layer that shows a preview over its source."""

from dataclasses import replace
from typing import Any, Literal

import napari
import numpy as np
from napari.layers import Layer

from burnish.core.layers import METADATA_KEY, layer_like, translate_beside
from burnish.gui.form import PREVIEW_KEY
from burnish.workflows.previews import Preview

View = Literal["Result", "Split", "Removed"]


class PreviewLayer:
    """One layer whose pixels are replaced, since adding a layer is slow."""

    def __init__(self, viewer: napari.Viewer) -> None:
        self.viewer = viewer
        self.layer: Any = None

    def show(self, source: Layer, preview: Preview, view: View, split: float) -> None:
        """Draw. In the split view, the source fills the share `split` on the left."""
        rgb, after = preview.after.axes.endswith("S"), preview.after.data
        after, before = (each[..., :3] if rgb else each for each in (after, preview.before))
        display = {name: getattr(source, name) for name in ("contrast_limits", "gamma", "colormap")}
        if preview.after.is_labels:
            before, display = np.zeros_like(after), {}
        if view == "Split":
            across = self.viewer.dims.displayed[-1] - self.viewer.dims.ndim - rgb
            left = np.arange(after.shape[across]) < split * after.shape[across]
            if str(self.viewer.scene.camera.orientation2d[1]) == "left":  # as in a medical view
                left = left[::-1]
            after = np.where(left.reshape(-1, *[1] * (-1 - across)), before, after)
        elif view == "Removed" and display:
            after = before - after
            size = 3 * float(np.std(after, where=np.isfinite(after))) or 1
            display = {"contrast_limits": (-size, size), "gamma": 1, "colormap": "gray"}
        if self.layer is None:
            self._add(source, replace(preview.after, data=after))
        place = {"scale": preview.after.scale[: source.ndim]}
        place["translate"] = translate_beside(source, preview.after)
        for name, value in (place | display).items():
            if not np.array_equal(getattr(self.layer, name), value):  # Each setter redraws.
                setattr(self.layer, name, value)
        self.layer.data = after

    def remove(self) -> None:
        """Take the layer out of the viewer, unless the user has."""
        layer, self.layer = self.layer, None
        if layer in self.viewer.layers:
            self.viewer.layers.remove(layer)

    def _add(self, source: Layer, image: Any) -> None:
        self.layer = layer_like(source, image, "preview")
        del self.layer.metadata[METADATA_KEY]  # Its pixels are no result to be saved as one.
        self.layer.metadata[PREVIEW_KEY] = True
        self.layer.blending, self.layer.opacity = "translucent", 0.7 if image.is_labels else 1
        selected = set(self.viewer.layers.selection)
        self.viewer.add_layer(self.layer)
        self.viewer.layers.selection = selected
