"""An image as layers: one for each channel, named and coloured."""

from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.utils.colormaps import Colormap
from napari.utils.notifications import show_warning

from burnish.core.acquisition import Channel, with_colours
from burnish.core.arrays import Array, is_lazy
from burnish.core.errors import warnings_to
from burnish.core.image import Image, plane_axes
from burnish.core.layers import layer_state
from burnish.io.pixels import in_memory_if_small
from burnish.io.series import Series

LayerData = tuple[Any, dict[str, Any], str]

_COLORMAPS = {
    "#ffffff": "gray",
    "#ff00ff": "magenta",
    "#00ff00": "green",
    "#00ffff": "cyan",
    "#ffff00": "yellow",
    "#ff0000": "red",
    "#0000ff": "blue",
}
_MAX_CHANNEL_LAYERS = 64  # More would swamp the layer list.
_SAMPLE_SIDE = 1024  # of the crops that set the contrast, so that few chunks are read


def open_series(series: Series, name: str) -> list[LayerData]:
    """The layers of one series."""
    with warnings_to(show_warning):
        image = series.load(in_memory_if_small)
    if (viewer := napari.current_viewer()) is not None:
        # Qt widgets import slowly, and a script without a viewer needs none.
        from burnish.gui.medical.widget import offer_medical_view
        from burnish.gui.workarounds import work_around_napari

        work_around_napari(viewer)
        if image.is_oriented:
            offer_medical_view(viewer)
    return layers_of(image, name)


def layers_of(image: Image, name: str) -> list[LayerData]:
    """The layers that show an image. Very many channels, as in a spectrum, keep their slider."""
    count = image.sizes.get("C", 0)
    if not 0 < count <= _MAX_CHANNEL_LAYERS:
        return [_layer(image, name)]
    layers, names = [], [each.name.casefold() for each in image.channels]
    for index, channel in enumerate(with_colours(image.channels or (Channel(),) * count)):
        # By name, a recipe finds the channel in files that have them in another order.
        is_unique = channel.name and names.count(channel.name.casefold()) == 1
        part = image.channel(channel.name if is_unique else index)
        steps = part.provenance if count > 1 else image.provenance
        part = replace(part, channels=(channel,), provenance=steps)
        # The channel leads, since napari shortens a long name in its middle.
        title = channel.name or (f"Channel {index}" if count > 1 else "")
        data, state, kind = _layer(part, f"{title}, {name}" if title else name)
        blending = {"blending": "additive"} if count > 1 and kind == "image" else {}
        layers.append((data, state | blending, kind))
    return layers


def _layer(image: Image, name: str) -> LayerData:
    if not is_lazy(image.data):
        # It needs no pyramid, with which napari would not paint labels or render 3D in full.
        image = replace(image, levels=())
    image = replace(image, is_labels=image.is_labels and image.dtype.kind != "f")
    data, state, kind = layer_state(image, name)
    if kind == "labels":
        return data, state, kind
    channel = image.channels[0] if len(image.channels) == 1 else Channel()
    stated = channel.limits and channel.limits[0] < channel.limits[1]
    state["contrast_limits"] = channel.limits if stated else _limits(image)
    if channel.inverted:
        state["colormap"] = "gray_r"
    elif channel.color and not state["rgb"]:
        custom = Colormap(["black", channel.color], name=channel.color)
        state["colormap"] = _COLORMAPS.get(channel.color, custom)
    return data, state, kind


def _limits(image: Image) -> tuple[float, float]:
    """The range of a few planes. napari would take one, which may be blank."""
    acquired = np.dtype(image.source_dtype)
    if acquired == np.uint8 and (image.dtype == np.uint8 or "S" in image.axes):
        return 0, 255
    values = _sample(image.levels[-1] if image.levels else image.data, image.axes)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0, 1)
    if "S" in image.axes:
        low = 0  # Colours keep their hue only when black stays black.
    return (low, high) if low < high else (min(low, 0), max(high, 1))


def _sample(data: Array, axes: str) -> Any:
    if not is_lazy(data):
        return data
    samples = []
    for share in (0.25, 0.5, 0.75):
        key: list[Any] = []
        for axis, size in zip(axes, data.shape, strict=True):
            start = int(max(size - _SAMPLE_SIDE, 0) * share)
            in_picture = axis in plane_axes(axes) + "S"
            key.append(slice(start, start + _SAMPLE_SIDE) if in_picture else int(size * share))
        samples.append(data[tuple(key)])
    return np.asarray(np.stack(samples))
