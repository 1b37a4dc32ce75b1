"""How values become colours."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
"""Rows, columns and RGB."""

_RAMP = np.linspace(0, 1, 256)
_HUE_STEP = 0.618  # of a turn. The golden ratio keeps the hues of nearby labels far apart.


class Display(NamedTuple):
    """The contrast limits, gamma and colormap of every panel of a figure."""

    limits: tuple[float, float]
    gamma: float = 1.0
    colours: NDArray[Any] = _RAMP[:, None] * np.ones(3)
    """256 RGB colours from 0 to 1."""

    @classmethod
    def of_layer(cls, layer: Any) -> Self:
        """As napari shows an image layer."""
        low, high = layer.contrast_limits
        return cls((low, high), layer.gamma, layer.colormap.map(_RAMP)[:, :3])

    def coloured(self, labels: NDArray[Any]) -> NDArray[Any]:
        """RGB values within the limits, with a hue for each label and black for none."""
        hues = 2 * np.pi * (_HUE_STEP * labels[..., None] + np.arange(3) / 3)
        low, high = self.limits
        levels = np.where(labels[..., None] != 0, 0.6 + 0.4 * np.cos(hues), 0)
        return np.asarray(low + (high - low) * levels)

    def paint(self, pixels: NDArray[Any]) -> Picture:
        """A plane, with or without colour samples. NaN is drawn darkest."""
        low, high = self.limits
        level = np.nan_to_num((pixels.astype(float) - low) / (high - low)).clip(0, 1) ** self.gamma
        rgb = level[..., :3] if level.ndim == 3 else self.colours[np.rint(255 * level).astype(int)]
        return np.asarray(np.rint(255 * rgb), np.uint8)
