"""Which layers are the channels of one image."""

from collections.abc import Sequence

from napari.layers import Image as ImageLayer
from napari.layers import Layer

from burnish.core.layers import image_of_layer, made_from
from burnish.operations.measuring.channels import origin_of
from burnish.operations.shared.naming import step_names
from burnish.operations.shared.placing import in_register


def channel_layers(layer: Layer, layers: Sequence[Layer]) -> list[Layer]:
    """A layer and the other channels of its image that had the same steps, from the bottom up."""
    own, origin = image_of_layer(layer), _origin(layer, layers)
    if origin is None or {"C", "S"} & set(own.axes):
        return [layer]
    found: dict[object, Layer] = {}
    # Of several runs on a channel, the one on show counts, and otherwise the latest.
    for other in sorted(layers, key=lambda each: (each == layer, each.visible)):
        if isinstance(other, ImageLayer) and _origin(other, layers) == origin:
            image = image_of_layer(other)
            if in_register(own, image) and step_names(image) == step_names(own):
                found[image.channel_place.get("number", _root(other, layers).unique_id)] = other
    # Another reader marks channels only by blending them, unlike a file that was opened twice.
    if not (own.channel_place or any(each.blending == "additive" for each in found.values())):
        return [layer]
    return [each for each in layers if each in found.values()] or [layer]


def _origin(layer: Layer, layers: Sequence[Layer]) -> object:
    root = _root(layer, layers)
    return origin_of(root, image_of_layer(root))


def _root(layer: Layer, layers: Sequence[Layer]) -> Layer:
    """The earliest layer that is still open, of those that this one was made from."""
    source = made_from(layer, layers)
    return _root(source, layers) if isinstance(source, ImageLayer) else layer
