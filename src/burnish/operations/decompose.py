"""`burnish.decompose` and `burnish.separate`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from burnish.core.arrays import Array, sliceable
from burnish.core.contract import Footprint
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.provenance import with_step
from burnish.execution.runner import fit, run
from burnish.operations.description import Axes, Marked, Workers, description_of, operation
from burnish.operations.inputs import ImageLike, as_image, as_mask, in_grey, like, picture_axes
from burnish.operations.lineage import with_lineage
from burnish.operations.stages import as_progress, stage

if TYPE_CHECKING:
    from burnish.segmentation.model import BackgroundModel

Polarity = Annotated[
    Literal["auto", "bright", "dark"],
    Control("Whether the structures are brighter or darker than their background."),
]
Size = Annotated[
    float | None,
    Control("The width of the structures sought, in pixels. It is found if left out.", (2, 1024)),
]

_SIGNS = {"auto": None, "bright": 1, "dark": -1}
_LARGEST_IN_CROP, _STRIDE = 90, 4  # pixels


class Parts(NamedTuple):
    """Two images that add up to their source."""

    background: ImageLike
    foreground: ImageLike


def decompose(
    image: ImageLike,
    *,
    polarity: Polarity = "auto",
    size: Size = None,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> Parts:
    """Split an image into a smooth background and the sparse foreground that lies on it.

    The two add up to the image, so noise stays in the foreground and dark structures are negative.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.tile(np.linspace(100, 200, 128), (128, 1))
    >>> image[50:60, 50:60] += 30
    >>> background, foreground = decompose(image)
    >>> round(float(foreground[55, 55])), round(float(foreground[20, 20]))
    (30, 0)
    """
    given = {"polarity": polarity, "size": size, "mask": mask, "axes": axes, "workers": workers}
    description_of(separate).check(given)
    source = as_image(image, axes)
    parts = parts_of(source, polarity, size, mask, workers, progress)
    named = zip(Parts._fields, parts, strict=True)
    return Parts(*(like(image, with_lineage(part, source, image), name) for name, part in named))


@operation("Separate", "separated")
def separate(
    image: ImageLike,
    *,
    part: Annotated[
        Literal["foreground", "background"], Control("Which of the two to give.")
    ] = "foreground",
    polarity: Polarity = "auto",
    size: Size = None,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Keep the sparse foreground of an image, or its smooth background.

    This is one half of `decompose`, as a step for commands and recipes.
    """
    return getattr(parts_of(image, polarity, size, mask, workers, progress), part)


def parts_of(
    image: Image,
    polarity: str,
    size: float | None,
    mask: ImageLike | None,
    workers: int | None,
    progress: ProgressCallback | None,
) -> Parts:
    """Both parts as images, each with the step of `separate` that would give it."""
    from burnish.segmentation.decomposition import Separation  # scipy is slow to import.

    marked = as_mask(mask, image)
    models = survey_looks(*in_grey(image, marked), polarity, size, stage(progress, 0, 0.3))
    work = Separation.of(image, picture_axes(image), models)
    both = run(work, models, image, marked, as_progress(progress, 0.3, 1), workers)
    given = {"polarity": polarity, "size": size, "masked": mask is not None}
    found = by_channel([model.record() for model in models])
    steps = (
        with_step(image.provenance, "separate", {"part": p} | given, found) for p in Parts._fields
    )
    return Parts(*map(image.with_data, both, steps))


def survey_looks(
    grey: Image, mask: Array | None, polarity: str, size: float | None, tick: Progress
) -> list["BackgroundModel"]:
    """How each channel models."""
    from burnish.segmentation.decomposition import whole_axes
    from burnish.segmentation.model import BackgroundEstimator

    plane = plane_axes(grey.axes)
    survey = BackgroundEstimator(
        Footprint(plane, whole=whole_axes(grey)), _SIGNS[polarity], size, tick
    )
    models = fit(survey, grey, mask)
    doubtful = [model.size > _LARGEST_IN_CROP or not model.is_sparse for model in models]
    if "X" in survey.footprint.whole or not any(doubtful):
        return models
    # Crops of a large plane are too small for large structures, so model again from further away.
    sparse = tuple(slice(None, None, _STRIDE if axis in plane else 1) for axis in grey.axes)
    afar = Image(sliceable(grey.data)[sparse], grey.axes)
    survey = replace(survey, footprint=Footprint(plane), size=size and size / _STRIDE)
    wider = [
        model.enlarged(_STRIDE)
        for model in fit(survey, afar, mask if mask is None else mask[sparse])
    ]
    choices = zip(models, wider, doubtful, strict=True)
    return [far if doubt and far.is_sparse else near for near, far, doubt in choices]


def by_channel(records: list[dict[str, Any]]) -> dict[str, Any]:
    """What was measured. One argument cannot stand for several channels, so they are listed."""
    return records[0] if len(records) == 1 else {"channels": records}
