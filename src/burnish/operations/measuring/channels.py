"""Putting together again the channels of an image that a viewer shows as layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core.acquisition import Channel
from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.operations.shared.lineage import changes_to
from burnish.operations.shared.placing import in_register


def channels_beside(layer: Any, layers: Sequence[Any]) -> list[Image]:
    """A layer's image with the other channels of its origin, in order. A result stays alone."""
    own = image_of_layer(layer)
    if changes_to(own) or {"C", "S"} & set(own.axes) or (origin := origin_of(layer, own)) is None:
        return [own]
    found: dict[object, Image] = {}
    for other in layers:
        image = image_of_layer(other)
        if origin_of(other, image) != origin or changes_to(image) or not in_register(own, image):
            continue
        if image.channel_place:  # A copy of a layer is the same channel.
            found[image.channel_place["number"]] = image
        elif image.source is None:  # Another reader names channels only by their layers.
            found[_first_pixel(other)] = replace(image, channels=(Channel(other.name),))
    channels = sorted(found.values(), key=lambda image: image.channel_place.get("number", 0))
    return list(map(_named, channels)) if len(channels) > 1 else [own]


def source_layer(labels: Any, layers: Sequence[Any]) -> Any:
    """The least processed layer that the labels fit and came from, or None."""
    own = image_of_layer(labels)

    def remoteness(layer: Any) -> tuple[bool, bool, bool, int]:
        image = image_of_layer(layer)
        return (
            origin_of(layer, image) != origin_of(labels, own) and own.source is not None,
            image.channel_place != own.channel_place,
            not labels.name.startswith(layer.name),
            len(changes_to(image)),
        )

    fitting = [it for it in layers if it.data.shape[: it.ndim] == labels.data.shape]
    return min(fitting, key=remoteness, default=None)


def origin_of(layer: Any, image: Image) -> object:
    """What the channels of one image share: their file, or the array that they are views of."""
    if image.source is not None:
        return image.source.paths, image.source.series
    if layer.source.path or layer.source.sample:
        return layer.source.path, layer.source.sample
    base = image.data.base if isinstance(image.data, np.ndarray) else None
    return None if base is None else id(base)


def _first_pixel(layer: Any) -> int:
    """Where an array in memory starts, which tells a second layer of it from another channel."""
    return int(layer.data.ctypes.data) if isinstance(layer.data, np.ndarray) else id(layer)


def _named(image: Image) -> Image:
    """A channel with no name keeps its number, even if a layer before it was closed."""
    if image.channels and image.channels[0].name:
        return image
    return replace(image, channels=(Channel(f"c{image.channel_place['number']}"),))
