"""Arrays, images and layers all come in as an `Image`, and masks in its shape."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core import units
from burnish.core.arrays import Array, float_type, viewed
from burnish.core.geometry import split_affine
from burnish.core.image import Image, plane_axes
from burnish.core.layers import image_of_layer, is_layer

_LUMINANCE = (0.2125, 0.7154, 0.0721)  # of red, green and blue, as in scikit-image
_OPPOSITE = -0.99  # the cosine below which two axes run against each other

ImageLike = Any
"""A NumPy, dask or zarr array, an `Image`, or a napari layer."""


def as_image(given: ImageLike, axes: str | None = None) -> Image:
    """The image in whatever an operation was given. `axes` overrides what it says of its own."""
    if is_layer(given):
        given = image_of_layer(given)
    if not isinstance(given, Image):
        return Image(given, axes or "")
    return replace(given, axes=axes) if axes else given


def picture_axes(image: Image) -> str:
    """The axes of one picture: its plane, and its colour samples if it has any."""
    return plane_axes(image.axes) + ("S" if "S" in image.axes else "")


def in_grey(
    image: Image, mask: Array | None, colour: int | None = None
) -> tuple[Image, Array | None]:
    """An image and its mask without colour samples: its luminance, or one `colour` of them."""
    if "S" not in image.axes:
        return image, mask
    dtype = float_type(image.data)

    def one_sample(samples: Array) -> Array:
        if colour is not None:
            return samples[..., colour]
        return sum(samples[..., i].astype(dtype) * weight for i, weight in enumerate(_LUMINANCE))

    grey = replace(image, levels=()).without_axis(image.axes.index("S"), one_sample)
    return grey, None if mask is None else viewed(mask, lambda samples: samples[..., 0])


def as_labels(image: Image, labels: Array) -> Image:
    """Labels in the place of an image."""
    return replace(image.with_data(labels), is_labels=True, source_dtype=labels.dtype)


def for_each_channel(name: str, value: Any, image: Image) -> list[Any]:
    """An argument that is one value for all channels, or a list with one for each."""
    channels = image.sizes.get("C", 1)
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, channels):
        raise ValueError(
            f"`{name}` has {len(values)} entries, but the image has {channels} channels."
        )
    return values * (channels // len(values))


def by_channel(values: Sequence[Any]) -> Any:
    """The inverse of `for_each_channel`."""
    return values[0] if len(values) == 1 else list(values)


def spatial_axes(image: Image) -> list[int]:
    """Where the slices, rows and columns lie among the axes. A single slice is a plane."""
    stack = "Z" if image.sizes.get("Z", 1) > 1 else ""
    return [image.axes.index(axis) for axis in stack + plane_axes(image.axes)]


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


def aligned_to(image: Image, other: Image) -> Image:
    """`other`, reversed along any axis where it runs against `image`, as DICOM sorts its slices."""
    if image.affine is None or other.affine is None:
        return other
    ours, theirs = (split_affine(each.affine)[0] for each in (image, other))  # type: ignore[arg-type]
    against = {
        axis
        for axis, cosine in zip("XYZ", (ours * theirs).sum(0), strict=True)
        if cosine < _OPPOSITE
    }
    if not against & set(other.axes):
        return other
    steps = tuple(slice(None, None, -1 if axis in against else 1) for axis in other.axes)
    reversed_data = viewed(other.data, lambda data: data[steps])
    return replace(other, data=reversed_data, affine=image.affine, levels=())


def as_mask(given: ImageLike | None, image: Image) -> Array | None:
    """A boolean array of the image's shape. A mask may leave out leading axes, and colour."""
    if given is None:
        return None
    mask = aligned_to(image, as_image(given)).data
    colourless = image.axes.endswith("S") and mask.shape[-2:] == image.shape[-3:-1]
    key = (..., None) if colourless else ...
    try:
        return viewed(mask, lambda marks: np.broadcast_to((marks != 0)[key], image.shape))
    except ValueError:
        raise ValueError(
            f"The mask's shape {mask.shape} does not fit the image's {image.shape}. "
            "It must match the image's last axes."
        ) from None
