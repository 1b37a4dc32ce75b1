"""`burnish.crop`, and keeping other changes of grid in their place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core.acquisition import Scan
from burnish.core.arrays import Array, sliceable
from burnish.core.errors import warn
from burnish.core.image import Image, plane_axes
from burnish.core.provenance import with_step
from burnish.core.regions import Region, shape_of
from burnish.operations.description import Axes, operation
from burnish.operations.inputs import ImageLike, as_mask
from burnish.operations.slices import with_end_slices_in_place


@operation("Crop", "cropped")
def crop(image: ImageLike, box: Sequence[Sequence[int]], *, axes: Axes = None) -> ImageLike:
    """Cut out a box that stays where it was. It has a `(start, stop)` for each of the first axes.

    Examples
    --------
    >>> crop(Image(np.zeros((8, 8)), scale=(2, 2)), [(1, 4)]).translate
    (2.0, 0.0)
    """
    spans = list(zip(box, image.shape, strict=False))
    if len(box) > len(image.shape) or not all(_lies_in(span, size) for span, size in spans):
        raise ValueError(
            f"The box {box} does not lie in an image of shape {image.shape}. "
            "Give a (start, stop) pair for each axis."
        )
    region = tuple(slice(*span) for span in box) + (slice(0, None),) * (len(image.shape) - len(box))
    part = with_end_slices_in_place(placed(image, sliceable(image.data)[region].copy(), region))
    return replace(
        part,
        scan=_scan_within(image, region),
        provenance=with_step(image.provenance, "crop", {"box": box}),
    )


def cropped_call(
    image: Image, values: Mapping[str, Any], region: Region
) -> tuple[Image, dict[str, Any]]:
    """An operation's image and arguments, for a run that sees nothing outside a region."""
    if shape_of(region) == image.shape:
        return image, dict(values)
    mask = as_mask(values.get("mask"), image)
    within = {} if mask is None else {"mask": mask[region]}
    return crop(image, [(part.start, part.stop) for part in region]), {**values, **within}


def placed(image: Image, pixels: Array, region: Region) -> Image:
    """The pixels of a region of the image, as an image in their place."""
    starts = np.array([part.start for part in region])
    affine = None
    if image.affine is not None:
        affine, corner = image.world_affine().copy(), dict(zip(image.axes, starts, strict=True))
        affine[:, 3] = affine @ [*(corner.get(axis, 0) for axis in "XYZ"), 1]
    translate = tuple(image.translate + starts * image.scale)
    source = image.source and image.source.within(image.shape, region)
    return replace(
        image, data=pixels, translate=translate, affine=affine, levels=(), scan=None, source=source
    )


def regridded(image: Image, step: float, first: float) -> Image:
    """The image with pixels `step` times as far apart, the first of them `first` old pixels on."""
    in_plane = np.array([axis in plane_axes(image.axes) for axis in image.axes])
    scale, translate = np.array(image.scale), np.array(image.translate)
    moved = image.with_geometry(
        np.where(in_plane, scale * step, scale).tolist(),
        (translate + in_plane * first * scale).tolist(),
    )
    if image.scan and (image.scan.flats is not None or image.scan.darks is not None):
        warn("The flats and darks do not fit the new pixels, and are dropped. Normalize first.")
    return replace(
        moved,
        scan=replace(image.scan, flats=None, darks=None)
        if image.scan and "Y" in image.axes
        else None,
    )


def _scan_within(image: Image, region: Region) -> Scan | None:
    if (scan := image.scan) is None:
        return None
    parts = dict(zip(image.axes, region, strict=True))
    views, frame = parts.pop("A"), (..., *parts.values())
    flats, darks = (None if each is None else each[frame] for each in (scan.flats, scan.darks))
    angles = None if scan.angles is None else scan.angles[views]
    return replace(scan, angles=angles, flats=flats, darks=darks)


def _lies_in(span: Sequence[int], size: int) -> bool:
    whole = np.shape(span) == (2,) and np.asarray(span).dtype.kind in "iu"
    return whole and 0 <= span[0] < span[1] <= size
