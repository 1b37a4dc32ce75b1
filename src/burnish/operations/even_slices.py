"""Unevenly spaced slices, and `burnish.even_slices`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.acquisition import Header, Source
from burnish.core.arrays import float_type, sliceable
from burnish.core.image import Image
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.parameters import Axes, Input, Reporting

# A step that multiplies the number of slices by more than this is taken for a mistake.
_MAX_GROWTH = 50
# Slices are not resampled in their plane, so they may be shifted by half a pixel at most.
_MAX_SHIFT_PIXELS = 0.5
_ROUNDING = 1e-3  # of a step, so that rounding errors do not lose the last slice


@operation("Even slices", "even slices", keeps_grid=False)
def even_slices(
    image: Input,
    *,
    step: Annotated[
        float | None,
        Control(
            "Millimetres between the new slices. Left out, the least of the old.",
            bounds=(1e-3, 1e3),
            estimated=True,
        ),
    ] = None,
    axes: Axes = None,
    progress: Reporting = None,
) -> ImageLike:
    """Resample unevenly spaced DICOM slices to one distance, so that each lies in its place.

    Values are interpolated linearly between the two nearest slices, and labels take the nearer.
    An image whose slices are even already keeps them.

    Examples
    --------
    >>> even_slices(Image(np.zeros((4, 8, 8)), "ZYX", scale=(2, 1, 1))).scale
    (2.0, 1.0, 1.0)
    """
    offsets, at = _slice_offsets(image), image.axes.find("Z")
    if offsets is None or image.shape[at] < 2:
        if at >= 0 and image.is_oriented and image.units[at] is None and image.shape[at] > 1:
            raise ValueError(
                "Only the DICOM series knows where its slices lie. Resample that instead."
            )
        return image
    pixel = [abs(image.scale[image.axes.index(axis)]) for axis in "XY"]
    if (np.ptp(offsets[:, :2], axis=0) > _MAX_SHIFT_PIXELS * np.array(pixel)).any():
        raise ValueError("The slices are shifted against each other. Crop to aligned slices.")
    heights = np.arange(len(offsets)) * image.scale[at] + offsets[:, 2]
    distance = step or float(np.diff(heights).min())
    count = int(np.ptp(heights) / distance + _ROUNDING) + 1
    if count > _MAX_GROWTH * len(heights):
        raise ValueError(
            f"A step of {distance:g} mm would make {count:,} slices. Give a larger `step`."
        )
    positions = np.interp(heights[0] + distance * np.arange(count), heights, range(len(heights)))
    nearest = np.rint(positions).astype(np.intp)

    scale, translate, units = list(image.scale), list(image.translate), list(image.units)
    scale[at], translate[at], units[at] = distance, translate[at] + heights[0], "millimeter"
    Progress.of(progress)(1)
    even = replace(
        image.with_geometry(scale, translate),
        data=np.take(sliceable(image.data), nearest, at)
        if image.is_labels
        else _interpolated(image, at, positions),
        units=tuple(units),
        levels=(),
        source=_edited_source(image, lambda header: header.with_even_slices(nearest)),
    )
    return Outcome(even, {"step": distance})


def with_end_slices_in_place(image: Image) -> Image:
    """A crop of an uneven series, with the Z step that puts its first and last slices in place."""
    if (offsets := _slice_offsets(image)) is None:
        return image
    at, offsets = image.axes.index("Z"), offsets.copy()
    first, last = offsets[[0, -1], 2]
    offsets[:, 2] -= np.linspace(first, last, len(offsets))
    scale, translate = list(image.scale), list(image.translate)
    scale[at] += (last - first) / max(len(offsets) - 1, 1)
    translate[at] += first
    source = _edited_source(image, lambda header: header.with_slice_offsets(offsets))
    return replace(image.with_geometry(scale, translate), source=source)


def _slice_offsets(image: Image) -> NDArray[np.float64] | None:
    """The offsets of uneven slices, if the image's header has one for each of them."""
    header = image.source.header if image.source else None
    offsets = header.slice_offsets if header else None
    return offsets if offsets is not None and len(offsets) == image.sizes.get("Z") else None


def _edited_source(image: Image, edit: Callable[[Header], Header]) -> Source | None:
    source = image.source
    return replace(source, header=edit(source.header)) if source and source.header else source


def _interpolated(image: Image, axis: int, positions: Any) -> Any:
    """The slices at fractional positions. A value that both neighbours have stays exactly."""
    data, dtype = sliceable(image.data), float_type(image.data)
    below, above = (
        np.take(data, rounded(positions).astype(int), axis).astype(dtype)
        for rounded in (np.floor, np.ceil)
    )
    weights = (positions % 1).astype(dtype).reshape(-1, *[1] * (data.ndim - axis - 1))
    return below + weights * (above - below)
