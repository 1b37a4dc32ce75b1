"""`burnish.eigenimages`."""

import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np

from burnish.core.arrays import Doubles, float_type, sliceable
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, in_grey
from burnish.operations.shared.parameters import Axes, Input, Reporting

_MOST_PLANES = 4096  # Their covariance matrix is decomposed whole.
_BAND_VALUES = 2**24  # read at a time, which bounds the memory


@operation("Eigenimages", "eigenimages", keeps_values=False)
def eigenimages(
    image: Input,
    count: Annotated[int, Control("How many follow the mean image.", (1, _MOST_PLANES))] = 8,
    *,
    axes: Axes = None,
    progress: Reporting = None,
) -> ImageLike:
    """Find the mean image of a stack and its principal components, strongest first.

    Each is scaled to one standard deviation of the stack along it, so it is in the image's units.
    A pixel that is not finite in every plane is NaN.

    Examples
    --------
    >>> stack = 10 + np.array([-1, 1])[:, None, None] * np.array([[0.0, 3]])
    >>> eigenimages(stack).round(6).tolist()
    [[[10.0, 10.0]], [[0.0, 3.0]]]
    """
    grey = in_grey(image, None)[0]
    plane = [grey.axes.index(axis) for axis in plane_axes(grey.axes)]
    stack = np.moveaxis(sliceable(grey.data), plane, (-2, -1))
    planes, (height, width) = math.prod(stack.shape[:-2]), stack.shape[-2:]
    if not 2 <= planes <= _MOST_PLANES:
        raise ValueError(f"Eigenimages need a stack of 2 to {_MOST_PLANES} planes, not {planes}.")

    report = Progress.of(progress)

    def bands(sweep: int) -> Iterator[tuple[Doubles, Doubles]]:
        step = max(_BAND_VALUES // (planes * width), 1)
        for top in range(0, height, step):
            report.step(sweep, 2)(top / height)
            band = np.asarray(stack[..., top : top + step, :]).reshape(planes, -1).astype(float)
            band[:, ~np.isfinite(band).all(0)] = np.nan
            yield band.mean(0), band - band.mean(0)

    gram = np.zeros((planes, planes))
    for _, centred in bands(0):
        gram += (known := np.nan_to_num(centred)) @ known.T
    variances, mixes = (each[..., :0:-1][..., :count] for each in np.linalg.eigh(gram / planes))
    mixes = mixes * np.where(mixes[-1] < 0, -1, 1) / math.sqrt(planes)
    parts = [np.vstack([mean, mixes.T @ rest]).astype(float_type(stack)) for mean, rest in bands(1)]
    scale, translate, units = (
        [each[at] for at in plane] for each in (grey.scale, grey.translate, grey.units)
    )
    stack = Image(
        np.hstack(parts).reshape(-1, height, width),
        "QYX",
        (1, *scale),  # type: ignore[arg-type]
        (0, *translate),  # type: ignore[arg-type]
        (None, *units),  # type: ignore[arg-type]
        source=image.source,
    )
    return Outcome(stack, {"variances": variances})
