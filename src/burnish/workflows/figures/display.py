"""How values become colours."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from burnish.core.acquisition import Channel

Picture = NDArray[np.uint8]
"""Rows, columns and RGB."""

_RAMP = np.linspace(0, 1, 256)
_HUE_STEP = 0.618  # of a turn. The golden ratio keeps the hues of nearby labels far apart.
_SHOWN_QUANTILES = (0.001, 0.999)  # so that hot pixels do not set the contrast


class Display(NamedTuple):
    """The contrast limits, gamma and colormap of one channel."""

    limits: tuple[float, float]
    gamma: float = 1.0
    colours: NDArray[Any] = _RAMP[:, None] * np.ones(3)
    """256 RGB colours from 0 to 1."""

    @classmethod
    def of_layer(cls, layer: Any) -> Self:
        """As napari shows an image layer."""
        low, high = layer.contrast_limits
        return cls((low, high), layer.gamma, layer.colormap.map(_RAMP)[:, :3])

    @classmethod
    def of_channel(cls, channel: Channel, pixels: NDArray[Any]) -> Self:
        """In a channel's colour and limits. If it has no limits, nearly all the pixels fit."""
        low, high = channel.limits or (0, 0)
        if not low < high and (values := pixels[np.isfinite(pixels)].astype(float)).size:
            low, high = np.quantile(values, _SHOWN_QUANTILES)
            low, high = (low, high) if low < high else (values.min(), values.max())
        brightest = np.array(list(bytes.fromhex((channel.color or "#ffffff")[1:]))) / 255
        ramp = _RAMP[::-1] if channel.inverted else _RAMP
        return cls((low, high if high > low else low + 1), colours=ramp[:, None] * brightest)

    def paint(self, pixels: NDArray[Any]) -> Picture:
        """A plane, with or without colour samples. NaN is drawn as the lowest value."""
        low, high = self.limits
        level = np.nan_to_num((pixels.astype(float) - low) / (high - low)).clip(0, 1) ** self.gamma
        steps = np.rint(255 * level).astype(np.uint8)
        if steps.ndim == 3:
            return np.asarray(steps[..., :3])
        return np.asarray(np.rint(255 * self.colours).astype(np.uint8)[steps])


def paint_labels(labels: NDArray[Any]) -> Picture:
    """A hue for each label, and black for none."""
    hues = 2 * np.pi * (_HUE_STEP * labels[..., None] + np.arange(3) / 3)
    return np.where(labels[..., None] != 0, 153 + 102 * np.cos(hues), 0).astype(np.uint8)
