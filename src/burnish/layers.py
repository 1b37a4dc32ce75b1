"""Between napari layers and images, without importing napari."""

from typing import Any

import numpy as np

from burnish.image import Image, checked_axes

METADATA_KEY = "burnish"

_AXIS_LABELS = {"time": "T", "channel": "C", "angle": "A", "theta": "A"} | {
    axis.lower(): axis for axis in "TCZYXA"
}
_PLACE = ("rotate", "shear", "affine", "units", "axis_labels")
_LOOK = (
    "contrast_limits",
    "gamma",
    "colormap",
    "blending",
    "opacity",
    "interpolation2d",
    "rendering",
    "projection_mode",
)


def is_layer(value: Any) -> bool:
    """Whether this is a napari layer."""
    return hasattr(value, "as_layer_data_tuple")


def image_of_layer(layer: Any) -> Image:
    """A layer's pixels at full resolution, with its geometry and provenance."""
    data, state, kind = layer.as_layer_data_tuple()
    if kind not in ("image", "labels"):
        raise ValueError(f"{layer.name!r} is a {kind} layer. Choose an image layer.")
    return image_of_layer_data(data, state)


def image_of_layer_data(data: Any, state: dict[str, Any]) -> Image:
    """The image in a layer's data tuple, which is what napari hands a writer."""
    levels = tuple(data) if state.get("multiscale") else ()
    finest = levels[0] if levels else data
    ours = state.get("metadata", {}).get(METADATA_KEY, {})
    return Image(
        finest,
        axes=_axes(finest.shape, state, ours.get("axes", "")),
        scale=tuple(state["scale"]),
        translate=tuple(state["translate"]),
        units=tuple(None if str(unit) == "pixel" else str(unit) for unit in state["units"]),
        levels=levels,
        source_dtype=ours.get("source_dtype"),
        provenance=ours.get("provenance", {}),
    )


def layer_metadata(image: Image) -> dict[str, Any]:
    """What a layer must remember of an image. It holds no path and no header field."""
    ours = {"axes": image.axes, "source_dtype": str(image.source_dtype)}
    return {METADATA_KEY: ours | {"provenance": image.provenance}}


def layer_like(source: Any, image: Image, suffix: str) -> Any:
    """A new image layer in register with `source` and displayed alike."""
    _, state, kind = source.as_layer_data_tuple()
    shown = slice(source.ndim)
    inherited = _PLACE + _LOOK if kind == "image" else _PLACE
    new = {key: state[key] for key in inherited} | {
        "name": f"{source.name} {suffix}",
        "rgb": len(image.shape) > source.ndim,
        "multiscale": False,
        "scale": image.scale[shown],
        "translate": image.translate[shown],
        "metadata": layer_metadata(image),
    }
    layer = source.create(image.data, new, "image")
    if kind == "image":
        layer.contrast_limits_range = source.contrast_limits_range
    return layer


def _axes(shape: tuple[int, ...], state: dict[str, Any], remembered: str) -> str:
    """What the layer remembers, else what its axis labels say, else independent planes."""
    samples = "S" if state.get("rgb") else ""
    labels = "".join(_AXIS_LABELS.get(str(label).lower(), "Q") for label in state["axis_labels"])
    for axes in (remembered, labels + samples, labels[:-2] + "YX" + samples):
        try:
            return checked_axes(axes, shape)
        except ValueError:
            continue
    return ("YX" + samples).rjust(np.size(shape), "Q")
