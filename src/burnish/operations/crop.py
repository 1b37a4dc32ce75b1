"""`burnish.crop`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from burnish.core.acquisition import Scan
from burnish.core.arrays import viewed
from burnish.core.image import Image
from burnish.core.regions import Region
from burnish.operations.even_slices import with_end_slices_in_place
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.parameters import Axes, Input
from burnish.operations.shared.placing import placed


@operation("Crop", "cropped", effect="selects", has_command=False, keeps_grid=False)
def crop(
    image: Input,
    box: Annotated[Sequence[Sequence[int]], "A `(start, stop)` for each of the first axes."],
    *,
    axes: Axes = None,
) -> ImageLike:
    """Cut out a box, and keep its position.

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
    part = with_end_slices_in_place(
        placed(image, viewed(image.data, lambda a: a[region].copy()), region)
    )
    return replace(part, scan=_scan_within(image, region))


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
