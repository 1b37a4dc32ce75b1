"""Keeping a part of an image, or its pixels on another grid, in their place in the world."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from burnish.core.arrays import Array
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.regions import Region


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


def regridded(image: Image, grids: Mapping[str, tuple[float, float]]) -> Image:
    """The image on another grid: for some axes, its step and its first pixel, in old pixels."""
    steps, firsts = np.transpose([grids.get(axis, (1, 0)) for axis in image.axes])
    scale = np.array(image.scale)
    moved = image.with_geometry(
        (scale * steps).tolist(), (image.translate + firsts * scale).tolist()
    )
    if image.scan and (image.scan.flats is not None or image.scan.darks is not None):
        warn("The flats and darks do not fit the new pixels, and are dropped. Normalize first.")
    return replace(
        moved,
        scan=replace(image.scan, flats=None, darks=None)
        if image.scan and "Y" in image.axes
        else None,
    )


def in_register(one: Image, other: Image) -> bool:
    """Whether two images have the same pixels in the same place."""
    return one.shape == other.shape and np.allclose(
        one.scale + one.translate, other.scale + other.translate
    )
