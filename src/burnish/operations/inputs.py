"""Arrays, images and layers all come in as an `Image`, and go out as what they were."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core import units
from burnish.core.arrays import Array, float_type, sliceable
from burnish.core.geometry import split_affine
from burnish.core.image import Image, plane_axes
from burnish.core.layers import image_of_layer, is_layer, layer_like
from burnish.core.provenance import Provenance

_LUMINANCE = (0.2125, 0.7154, 0.0721)

ImageLike = Any
"""A NumPy, dask or zarr array, an `Image`, or a napari layer."""


def as_image(given: ImageLike, axes: str | None = None) -> Image:
    """The image in whatever an operation was given. `axes` overrides what it says of its own."""
    if is_layer(given):
        given = image_of_layer(given)
    if not isinstance(given, Image):
        return Image(given, axes or "")
    return replace(given, axes=axes) if axes else given


def like(given: ImageLike, result: Image, suffix: str) -> ImageLike:
    """`result` as the kind of thing that was given."""
    if is_layer(given):
        return layer_like(given, result, suffix)
    return result if isinstance(given, Image) else result.data


def picture_axes(image: Image) -> str:
    """The axes of one picture: its plane, and its colour samples if it has any."""
    return plane_axes(image.axes) + "S" * image.axes.endswith("S")


def in_grey(image: Image, mask: Array | None) -> tuple[Image, Array | None]:
    """An image and its mask without colour samples."""
    if "S" not in image.axes:
        return image, mask
    samples, dtype = sliceable(image.data), float_type(image.data)
    grey = sum(samples[..., i].astype(dtype) * weight for i, weight in enumerate(_LUMINANCE))
    geometry = {name: getattr(image, name)[:-1] for name in ("axes", "scale", "translate", "units")}
    return replace(image, data=grey, levels=(), **geometry), mask if mask is None else mask[..., 0]


def as_labels(image: Image, labels: Array, provenance: Provenance) -> Image:
    """Labels in the place of an image."""
    return replace(image.with_data(labels, provenance), is_labels=True, source_dtype=labels.dtype)


def spatial_steps(image: Image, space: Sequence[int]) -> tuple[tuple[float, ...], str | None]:
    """The distance between pixels along some axes, all in the unit of the last, and that unit."""
    unit = units.unit_named(image.units[space[-1]])
    factors = [unit and units.factor(image.units[axis], unit) for axis in space]
    steps = (
        abs(image.scale[axis]) * (factor or 1) for axis, factor in zip(space, factors, strict=True)
    )
    if not all(factors) and any(image.units[axis] for axis in space):
        return (1.0,) * len(space), None  # Only some axes are calibrated, so none can count.
    return tuple(steps), unit if all(factors) else None


def stacked_like(image: Image, data: Array, provenance: Provenance) -> Image:
    """Several results in the image's place, along a new first axis."""
    return replace(
        image,
        data=data,
        axes="Q" + image.axes,
        units=(None, *image.units),
        levels=(),
        provenance=provenance,
        is_labels=False,
        scan=None,
        scale=(1, *image.scale),
        translate=(0, *image.translate),
    )


def aligned_to(image: Image, other: Image) -> Image:
    """`other`, reversed along any axis where it runs against `image`, as DICOM sorts its slices."""
    if image.affine is None or other.affine is None:
        return other
    ours, theirs = (split_affine(each.affine)[0] for each in (image, other))  # type: ignore[arg-type]
    against = {
        axis for axis, cosine in zip("XYZ", (ours * theirs).sum(0), strict=True) if cosine < -0.99
    }
    if not against & set(other.axes):
        return other
    steps = tuple(slice(None, None, -1 if axis in against else 1) for axis in other.axes)
    return replace(other, data=sliceable(other.data)[steps], affine=image.affine, levels=())


def as_mask(given: ImageLike | None, image: Image) -> Array | None:
    """A boolean array of the image's shape. A mask may leave out leading axes, and colour."""
    if given is None:
        return None
    mask = sliceable(aligned_to(image, as_image(given)).data)
    fitted = mask != 0
    colourless = image.axes.endswith("S") and mask.shape[-2:] == image.shape[-3:-1]
    try:
        return np.broadcast_to(fitted[..., None] if colourless else fitted, image.shape)
    except ValueError:
        raise ValueError(
            f"The mask's shape {mask.shape} does not fit the image's {image.shape}. "
            "It must match the image's last axes."
        ) from None
