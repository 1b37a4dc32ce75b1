"""Between napari layers and images, without importing napari."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from burnish.core.acquisition import Channel
from burnish.core.arrays import Array
from burnish.core.errors import warn
from burnish.core.geometry import Matrix, along, join_affine, split_affine
from burnish.core.image import Image, checked_axes

METADATA_KEY = "burnish"
_MADE_FROM = "burnish source layer"

_AXIS_LABELS = {"time": "T", "channel": "C", "angle": "A", "theta": "A"} | {
    axis.lower(): axis for axis in "TCZYXA"
}
_PLACE = ("rotate", "shear", "affine", "units", "axis_labels")
_DISPLAY = (
    "contrast_limits",
    "gamma",
    "colormap",
    "blending",
    "opacity",
    "interpolation2d",
    "rendering",
    "projection_mode",
)


class _InMemory(str):
    """Ties an image's source and scan to a layer. Printed or stored, it is a mere word."""

    fields: dict[str, Any]

    @classmethod
    def of(cls, image: Image) -> Self:
        handle = cls("in memory")
        handle.fields = {"source": image.source, "scan": image.scan}
        return handle

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def is_layer(value: Any) -> bool:
    """Whether this is a napari layer."""
    return hasattr(value, "as_layer_data_tuple")


def image_of_layer(layer: Any) -> Image:
    """A layer's pixels at full resolution, with its geometry and provenance."""
    data, state, kind = layer.as_layer_data_tuple()
    if kind not in ("image", "labels"):
        raise ValueError(f"{layer.name!r} is a {kind} layer. Choose an image layer.")
    return image_of_layer_data(data, state, kind)


def image_of_layer_data(data: Any, state: dict[str, Any], kind: str = "image") -> Image:
    """The image in a layer's data tuple, which is what napari hands a writer."""
    levels = tuple(data) if state.get("multiscale") else ()
    finest = levels[0] if levels else data
    ours = state.get("metadata", {}).get(METADATA_KEY, {})
    if opaque := ours.get("opaque"):
        finest, levels = _with_alpha(finest, lambda alpha: np.rint(alpha * opaque)), ()
    image = Image(
        finest,
        axes=_axes(finest.shape, state, ours.get("axes", "")),
        units=tuple(None if str(unit) == "pixel" else str(unit) for unit in state["units"]),
        levels=levels,
        source_dtype=ours.get("source_dtype"),
        provenance=ours.get("provenance", {}),
        affine=ours.get("affine"),
        channels=(Channel.from_dict(ours["channel"]),) if "channel" in ours else (),
        is_labels=kind == "labels",
        space=ours.get("space", "aligned"),
        is_ultrasound=ours.get("is_ultrasound", False),
        **getattr(ours.get("handle"), "fields", {}),
    )
    return image.with_geometry(tuple(state["scale"]), tuple(state["translate"]))


def with_transforms(image: Image, state: dict[str, Any]) -> Image:
    """The image with its layer's rotation, shear and affine folded into its own geometry."""
    outer, shown = np.asarray(state["affine"]), slice(len(state["scale"]))
    linear = outer[:-1, :-1] @ _turn(state["rotate"], state["shear"]) * image.scale[shown]
    shift = outer[:-1] @ (*image.translate[shown], 1)
    if np.allclose(linear, np.diag(linear.diagonal()), atol=1e-9 * np.abs(linear).max()):
        return image.with_geometry(tuple(linear.diagonal()), tuple(shift))
    axes = image.axes[shown]
    if "Z" not in axes and axes.endswith("QYX") and np.count_nonzero(linear[-3]) > 1:
        axes = axes[:-3] + "ZYX"  # An axis that turns with Y and X is one of space.
    # napari shows the image along its own axes, so the layer's transform acts along those too.
    directions, steps, offsets = split_affine(image.world_affine())
    own = join_affine(np.eye(3), steps, offsets)
    spatial = [axes.index(axis) for axis in "XYZ" if axis in axes]
    count = len(spatial)
    own[:count, :count], own[:count, 3] = linear[np.ix_(spatial, spatial)], shift[spatial]
    affine = own if image.affine is None else join_affine(directions, 1, np.zeros(3)) @ own
    _, steps, offsets = split_affine(affine)
    in_space = [axis in "XYZ" for axis in axes]
    warn(
        "The layer is rotated or sheared. Other programs see that only in NIfTI and DICOM, and "
        "only where the image's orientation in the patient is known."
    )
    return replace(
        image,
        axes=axes + image.axes[len(axes) :],
        affine=affine,
        space=image.space if image.is_oriented else "unknown",
        scale=tuple(np.where(in_space, along(axes, steps, 1), linear.diagonal())),
        translate=tuple(np.where(in_space, along(axes, offsets, 0), shift)),
    )


def layer_metadata(image: Image) -> dict[str, Any]:
    """What a layer must remember of an image. It holds no path and no header field."""
    ours = {
        "axes": image.axes,
        "source_dtype": str(image.source_dtype),
        "provenance": image.provenance,
        "affine": None if image.affine is None else image.affine.tolist(),
        "space": image.space,
        "is_ultrasound": image.is_ultrasound,
        "handle": _InMemory.of(image),
    }
    if len(image.channels) == 1:
        ours["channel"] = image.channels[0].to_dict()
    return {METADATA_KEY: ours}


def layer_state(image: Image, name: str) -> tuple[Any, dict[str, Any], str]:
    """The data, place and kind of the layer that shows an image."""
    shown = slice(len(image.axes.removesuffix("S")))
    state: dict[str, Any] = {
        "name": name,
        "multiscale": bool(image.levels),
        "scale": image.scale[shown],
        "translate": image.translate[shown],
        "units": tuple(unit or "pixel" for unit in image.units[shown]),
        "axis_labels": tuple(
            str(i - shown.stop) if axis == "Q" else axis.lower()
            for i, axis in enumerate(image.axes[shown])
        ),
        "metadata": layer_metadata(image),
    }
    levels, acquired = image.levels or (image.data,), np.dtype(image.source_dtype)
    if image.sizes.get("S") == 4 and image.dtype.kind == "f" and acquired.kind == "u":
        # napari scales float colours by the contrast limits, but wants float alpha from 0 to 1.
        opaque = int(np.iinfo(acquired.name).max)
        levels = tuple(_with_alpha(level, lambda alpha: alpha / opaque) for level in levels)
        state["metadata"][METADATA_KEY]["opaque"] = opaque
    data = list(levels) if image.levels else levels[0]
    if image.is_labels:
        return data, state, "labels"
    return data, state | {"rgb": image.axes.endswith("S")}, "image"


def layer_like(
    source: Any, image: Image, suffix: str, *, same_space: bool = True, same_values: bool = True
) -> Any:
    """A new image or labels layer, in register with `source` and displayed alike where it can."""
    _, old, old_kind = source.as_layer_data_tuple()
    data, state, kind = layer_state(image, f"{source.name} {suffix}")
    state["metadata"][_MADE_FROM] = str(source.unique_id)
    if same_space and len(state["scale"]) == source.ndim:
        state |= {key: old[key] for key in _PLACE}
        state["translate"] = translate_beside(source, image)
    if not (same_space and same_values and kind == old_kind == "image"):
        return source.create(data, state, kind)
    layer = source.create(data, state | {key: old[key] for key in _DISPLAY}, kind)
    layer.contrast_limits_range = source.contrast_limits_range
    return layer


def made_from(layer: Any, layers: Iterable[Any]) -> Any:
    """The layer that `layer_like` made this one from, if it is among these."""
    wanted = layer.metadata.get(_MADE_FROM)
    return next((each for each in layers if wanted and str(each.unique_id) == wanted), None)


def translate_beside(source: Any, image: Image) -> tuple[float, ...]:
    """The translate of a crop or an upscale of a layer. napari applies it after the rotation."""
    moved = np.subtract(image.translate[: source.ndim], source.translate)
    if not moved.any():
        return tuple(source.translate)
    return tuple(source.translate + _turn(source.rotate, source.shear) @ moved)


def _turn(rotate: Any, shear: Any) -> Matrix:
    """A layer's rotation after its shear, which napari may hold as an upper triangle alone."""
    matrix = np.asarray(shear)
    if matrix.ndim == 1:
        matrix = np.eye(len(rotate))
        matrix[np.triu_indices(len(rotate), 1)] = shear
    return np.asarray(rotate @ matrix)


def _with_alpha(pixels: Array, change: Callable[[Array], Array]) -> Array:
    return np.concatenate([pixels[..., :3], change(pixels[..., 3:])], axis=-1)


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
