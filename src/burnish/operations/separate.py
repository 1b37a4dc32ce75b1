"""`burnish.separate` and `burnish.decompose`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from burnish.core.arrays import Array, sliceable
from burnish.core.contract import Footprint, PerChannel
from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, description_of, operation
from burnish.operations.shared.inputs import (
    ImageLike,
    as_mask,
    by_channel,
    for_each_channel,
    in_grey,
    picture_axes,
)
from burnish.operations.shared.parameters import Axes, Input, MaskImage, Reporting, Workers
from burnish.segmentation import background
from burnish.segmentation.decomposition import Separation, whole_axes
from burnish.segmentation.model import BackgroundEstimator, BackgroundModel

Polarity = Annotated[
    Literal["auto", "bright", "dark"],
    Control(
        "Whether the structures are brighter or darker than their background.",
        estimated=True,
        per_channel=True,
    ),
]
Size = Annotated[
    float | None,
    Control(
        "The width of the structures sought, in pixels. It is found if left out.",
        bounds=(2, 1024),
        estimated=True,
        per_channel=True,
    ),
]

_SIGNS = {"auto": None, "bright": 1, "dark": -1}
_LARGEST_IN_CROP = 90  # pixels. A crop of 512 holds too few of any larger structure.
_STRIDE = 4  # by which a large plane is subsampled to see those
_FITTING = 0.3  # of the time


class Parts(NamedTuple):
    """Two images that add up to their source."""

    background: ImageLike
    foreground: ImageLike


@documented
def decompose(
    image: Input,
    *,
    polarity: Polarity = "auto",
    size: Size = None,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> Parts:
    """Split an image into a smooth background and the sparse foreground that lies on it.

    Returns
    -------
    background, foreground : array, Image or layer
        They add up to the image, so noise stays in the foreground and dark structures are negative.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.tile(np.linspace(100, 200, 128), (128, 1))
    >>> image[50:60, 50:60] += 30
    >>> background, foreground = decompose(image)
    >>> round(float(foreground[55, 55])), round(float(foreground[20, 20]))
    (30, 0)
    """
    settings = {"polarity": polarity, "size": size, "mask": mask, "workers": workers}
    call = description_of(separate).bind(image, axes=axes, **settings)
    parts = _parts(call.image, polarity, size, mask, workers, Progress.of(progress))
    return Parts(*(call.with_arguments(part=name).finish(parts[name], name) for name in parts))


@operation("Separate", "separated", keeps_values=False, cites=(background,))
def separate(
    image: Input,
    *,
    part: Annotated[
        Literal["foreground", "background"], Control("Which of the two to give.")
    ] = "foreground",
    polarity: Polarity = "auto",
    size: Size = None,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Keep the sparse foreground of an image, or its smooth background.

    This is one half of `decompose`, as a step for commands and recipes.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.full((128, 128), 100.0)
    >>> image[50:60, 50:60] += 30
    >>> round(float(separate(image, part="background")[55, 55]))
    100
    """
    return _parts(image, polarity, size, mask, workers, Progress.of(progress))[part]


def _parts(
    image: Image, polarity: Any, size: Any, mask: Any, workers: int | None, progress: Progress
) -> dict[str, Outcome]:
    marked = as_mask(mask, image)
    models = fit_backgrounds(
        *in_grey(image, marked), "auto", polarity, size, progress.part(0, _FITTING)
    )
    work = Separation.of(image, picture_axes(image), models)
    both = run(work, models, image, marked, progress.part(_FITTING, 1), workers)
    return {
        name: Outcome(image.with_data(pixels), measured_structures(models))
        for name, pixels in zip(Parts._fields, both, strict=True)
    }


def fit_backgrounds(
    grey: Image, mask: Array | None, structure: Any, polarity: Any, size: Any, progress: Progress
) -> list[BackgroundModel]:
    """Each channel's model of its background and its structures."""
    plane, given = (
        plane_axes(grey.axes),
        {"structure": structure, "polarity": polarity, "size": size},
    )
    settings = list(zip(*(for_each_channel(*item, grey) for item in given.items()), strict=True))

    def fitted(image: Image, marked: Any, stride: int, surrounds: list[Any]) -> list[Any]:
        footprint = Footprint(plane, whole=whole_axes(image))
        estimators = [
            BackgroundEstimator(
                footprint,
                _SIGNS[sign],
                width and width / stride,
                progress,
                None if kind == "auto" else kind,
                surround,
            )
            for (kind, sign, width), surround in zip(settings, surrounds, strict=True)
        ]
        return [model.enlarged(stride) for model in fit(PerChannel(estimators), image, marked)]

    unknown = [None] * len(settings)
    if "X" in whole_axes(grey):
        return fitted(grey, mask, 1, unknown)
    # Crops of a large plane show neither its field of view nor its large structures.
    sparse = tuple(slice(None, None, _STRIDE if axis in plane else 1) for axis in grey.axes)
    overview = Image(sliceable(grey.data)[sparse], grey.axes)
    wider = fitted(overview, None if mask is None else mask[sparse], _STRIDE, unknown)
    closer = fitted(grey, mask, 1, [model.surround for model in wider])
    return [
        far if far.is_sparse and (near.size > _LARGEST_IN_CROP or not near.is_sparse) else near
        for near, far in zip(closer, wider, strict=True)
    ]


def measured_structures(models: Sequence[BackgroundModel]) -> dict[str, Any]:
    """The `polarity` and `size` that stand for the models."""
    records = [model.record() for model in models]
    return {name: by_channel([record[name] for record in records]) for name in records[0]}
