"""`burnish.downsample`: the papers' way to make a small image."""

from typing import Annotated

from burnish.core.arrays import float_type, sliceable
from burnish.core.image import plane_axes
from burnish.core.parameters import Control
from burnish.denoising.classical.windows import Gaussian
from burnish.operations.denoise import denoise
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.operations.shared.placing import regridded
from burnish.resolution.sensor import AxisSensor, Sampling


@operation("Downsample", "downsampled", effect="degrades", preview="local", keeps_grid=False)
def downsample(
    image: Input,
    factor: Annotated[int, Control("How many times smaller each side becomes.", (2, 64))] = 2,
    *,
    sampling: Annotated[
        Sampling, Control("A pixel is the mean of its block, or the block's first pixel.")
    ] = "area",
    blur: Annotated[
        float | None, Control("The sigma of a Gaussian blur before that, in pixels.", (0.1, 20))
    ] = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Make the small image that `upscale` would take, to test a method.

    Rows and columns that fill no whole block are left out.

    Examples
    --------
    >>> import numpy as np
    >>> downsample(np.arange(8).reshape(2, 4)).tolist()
    [[2.5, 4.5]]
    """
    plane, data = plane_axes(image.axes), sliceable(image.data)
    if min(image.sizes[axis] for axis in plane) < factor:
        raise ValueError(f"An image of shape {image.shape} has no block of {factor} pixels a side.")
    if blur:
        data = denoise(
            image, method=Gaussian(blur), noise=0, workers=workers, progress=progress
        ).data
    phases = range(factor if sampling == "area" else 1)
    for at in map(image.axes.index, plane):
        stop = image.shape[at] // factor * factor
        parts = (data[(slice(None),) * at + (slice(phase, stop, factor),)] for phase in phases)
        data = sum(part.astype(float_type(data)) for part in parts) / len(phases)
    grid = factor, AxisSensor(factor, sampling).offset
    return regridded(image.with_data(data), dict.fromkeys(plane, grid))
