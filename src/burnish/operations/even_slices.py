"""Unevenly spaced slices, and `burnish.even_slices`."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from burnish.core.arrays import float_type, sliceable
from burnish.core.image import Image
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.parameters import Axes, Input, Reporting

_MOST_GROWTH = 50  # times as many slices
_MOST_DRIFT = 0.5  # pixels by which a slice may lie beside the line through the others


@operation("Even slices", "even slices")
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
    layout, at = _uneven_layout(image), image.axes.find("Z")
    if layout is None or image.shape[at] < 2:
        if at >= 0 and image.is_oriented and image.units[at] is None and image.shape[at] > 1:
            raise ValueError(
                "Only the DICOM series knows where its slices lie. Open that, and even it first."
            )
        return image
    departures = layout.departures
    pixel = [abs(image.scale[image.axes.index(axis)]) for axis in "XY"]
    if (np.ptp(departures[:, :2], axis=0) > _MOST_DRIFT * np.array(pixel)).any():
        raise ValueError("The slices are shifted against each other. Crop to a run that is not.")
    heights = np.arange(len(departures)) * image.scale[at] + departures[:, 2]
    distance = step or float(np.diff(heights).min())
    count = int(np.ptp(heights) / distance + 1e-3) + 1
    if count > _MOST_GROWTH * len(heights):
        raise ValueError(
            f"A step of {distance:g} mm would make {count:,} slices. Give a larger `step`."
        )
    places = np.interp(heights[0] + distance * np.arange(count), heights, range(len(heights)))
    nearest = np.rint(places).astype(np.intp)

    scale, translate, units = list(image.scale), list(image.translate), list(image.units)
    scale[at], translate[at], units[at] = distance, translate[at] + heights[0], "millimeter"
    frames = np.arange(len(layout.frames)).reshape(layout.lengths).take(nearest, -1)
    Progress.of(progress)(1)
    even = replace(
        image.with_geometry(scale, translate),
        data=np.take(sliceable(image.data), nearest, at)
        if image.is_labels
        else _between(image, at, places),
        units=tuple(units),
        levels=(),
        source=image.source
        and replace(image.source, header=replace(layout.of_frames(frames), departures=None)),
    )
    return Outcome(even, {"step": distance})


def with_end_slices_in_place(image: Image) -> Image:
    """Some of an uneven series' slices, with the step that runs from their first to their last."""
    if (layout := _uneven_layout(image)) is None or image.source is None:
        return image
    at, departures = image.axes.index("Z"), layout.departures.copy()
    first, last = departures[[0, -1], 2]
    departures[:, 2] -= np.linspace(first, last, len(departures))
    scale, translate = list(image.scale), list(image.translate)
    scale[at] += (last - first) / max(len(departures) - 1, 1)
    translate[at] += first
    source = replace(image.source, header=replace(layout, departures=departures))
    return replace(image.with_geometry(scale, translate), source=source)


def _uneven_layout(image: Image) -> Any:
    """The DICOM layout of an image, if that knows how far each of its slices lies out of step."""
    layout = image.source and image.source.header
    departures = getattr(layout, "departures", None)
    return layout if departures is not None and len(departures) == image.sizes.get("Z") else None


def _between(image: Image, axis: int, places: Any) -> Any:
    """The slices at fractional places. A value that both neighbours have stays exactly."""
    data, dtype = sliceable(image.data), float_type(image.data)
    below, above = (
        np.take(data, rounded(places).astype(int), axis).astype(dtype)
        for rounded in (np.floor, np.ceil)
    )
    shares = (places % 1).astype(dtype).reshape(-1, *[1] * (data.ndim - axis - 1))
    return below + shares * (above - below)
