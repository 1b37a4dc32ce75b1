"""Running an operation on all of an image or on a region, to a result whose pixels are ready."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.regions import Region, shape_of
from burnish.io.pixels import as_lazy
from burnish.io.spilling import computed, lazy_if_large
from burnish.operations.crop import crop
from burnish.operations.shared.inputs import as_mask


def run_on_region(
    function: Callable[..., Image],
    image: Image,
    values: Mapping[str, Any],
    region: Region,
    progress: Progress,
) -> Image:
    """An operation's result over a region, with the estimates of the whole image."""
    if shape_of(region) == image.shape:
        result = function(lazy_if_large(image), progress=progress, **values)
    else:
        whole = function(replace(image, data=as_lazy(image.data)), progress=progress, **values)
        zooms = zip(region, np.divide(whole.shape, image.shape), strict=True)
        result = crop(whole, [(int(p.start * z), math.ceil(p.stop * z)) for p, z in zooms])
    return computed(result, progress, values.get("workers"))


def cropped_call(
    image: Image, values: Mapping[str, Any], region: Region
) -> tuple[Image, dict[str, Any]]:
    """An operation's image and arguments, for a run that sees nothing outside a region."""
    if shape_of(region) == image.shape:
        return image, dict(values)
    mask = as_mask(values.get("mask"), image)
    within = {} if mask is None else {"mask": mask[region]}
    return crop(image, [(part.start, part.stop) for part in region]), {**values, **within}
