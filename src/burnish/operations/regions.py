"""`burnish.regions`."""

from typing import Annotated, Any, Literal

import numpy as np

from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import (
    ImageLike,
    as_labels,
    as_mask,
    for_each_channel,
    in_grey,
)
from burnish.operations.shared.parameters import (
    Axes,
    Input,
    MaskImage,
    Reporting,
    Smoothing,
    Workers,
)
from burnish.segmentation.views import IntensityClasses


def _parse_thresholds(text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"Give the thresholds as numbers, like 20, 85.5, not {text!r}.") from None


@operation(
    "Find regions", "regions", preview="local", makes_objects=True, cites=(IntensityClasses,)
)
def regions(
    image: Input,
    classes: Annotated[int, Control("How many levels to tell apart.", (2, 5))] = 3,
    *,
    by: Annotated[
        Literal["thresholds", "clusters"], Control("Otsu's multi-level thresholds, or k-means.")
    ] = "thresholds",
    thresholds: Annotated[
        Any,
        Control(
            "The values between the classes, rising, as in 20, 85. They are found if left out. "
            "A script may give a list for each channel.",
            parse=_parse_thresholds,
            advanced=True,
            estimated=True,
        ),
    ] = None,
    smoothing: Smoothing = 2.0,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Label classes of intensity, from 1 for the darkest.

    Examples
    --------
    >>> import numpy as np
    >>> regions(np.array([[5, 5, 20, 21, 90]]), smoothing=0).tolist()
    [[1, 1, 2, 2, 3]]
    """
    grey, marked = in_grey(image, as_mask(mask, image))
    work = IntensityClasses(plane_axes(grey.axes), smoothing, classes, by)
    limits = fit(work, grey, marked) if thresholds is None else _stated(thresholds, grey)
    labels = as_labels(grey, run(work, limits, grey, marked, progress, workers))
    return Outcome(labels, {"thresholds": limits})


def _stated(thresholds: Any, image: Image) -> list[list[float]]:
    is_nested = isinstance(thresholds, list | tuple) and any(map(np.ndim, thresholds))
    lists = for_each_channel("thresholds", thresholds if is_nested else [thresholds], image)
    for each in map(np.atleast_1d, lists):
        are_numbers = each.dtype.kind in "iuf" and each.ndim == 1 and np.isfinite(each).all()
        if not (are_numbers and len(each) < 255 and (np.diff(each) >= 0).all()):
            raise ValueError(f"`thresholds` must be up to 254 rising numbers, not {thresholds!r}.")
    return [np.atleast_1d(each).tolist() for each in lists]
