"""`burnish.segment`, and `burnish.Segmentation`, which runs it in two stages."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from burnish.core.arrays import is_lazy
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control, number_or_word
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.provenance import Step
from burnish.core.regions import Region, relative
from burnish.core.words import number_text
from burnish.execution.grid import Grid
from burnish.io.pixels import as_lazy
from burnish.io.spilling import computed
from burnish.operations.separate import Polarity, Size
from burnish.operations.shared.description import description_of, operation
from burnish.operations.shared.foreground import Foreground, Labelling
from burnish.operations.shared.inputs import ImageLike, as_mask
from burnish.operations.shared.parameters import Axes, Input, MaskImage, Reporting, Workers
from burnish.operations.shared.placing import placed
from burnish.segmentation import background

_DECOMPOSING = ("structure", "polarity", "size", "colour", "denoise", "mask", "workers")
_PREVIEW_HALO = 128  # pixels, so that an object at the edge of the view is seen whole
_SIZE_WORDS = "A number of pixels, an area or a volume such as 20 um2, or a diameter such as 5 um."


def describe_objects(step: Step) -> str:
    """What was found, and with which settings."""
    measured, factor = step["measured"], step["parameters"]["threshold_factor"]
    names = ("polarity", "structure", "size", "threshold")
    settings = "; ".join(
        f"{polarity} {structure}, {size:g} pixels wide, threshold {number_text(factor * threshold)}"
        for polarity, structure, size, threshold in zip(
            *(np.atleast_1d(measured[name]) for name in names), strict=True
        )
    )
    colour = f", in {measured['colour']}" if "colour" in measured else ""
    return f"Objects: {measured['objects']} ({settings}{colour})."


def _preview(image: Image, region: Region, progress: Progress, **settings: Any) -> Image:
    """The objects in a region, with the estimates of the whole image."""
    call = description_of(segment).bind(image, **settings)
    given = {name: call.arguments[name] for name in _DECOMPOSING}
    lazy = replace(call.image, data=as_lazy(image.data.array))
    question = [call.image.axes, *(given[name] for name in given if name != "mask")]
    foreground: Foreground = image.data.remembered(
        question,
        as_mask(given["mask"], call.image),
        lambda: Foreground.of(lazy, **given, progress=progress.part(0, 0.5)),
    )
    grey = foreground.grey
    region = region[: len(grey.axes)]
    halo = [_PREVIEW_HALO if axis in plane_axes(grey.axes) else 0 for axis in grey.axes]
    wider = Grid.regular(grey.shape, grey.shape, halo).with_halo(region)
    labels = foreground.within(wider).labels(Labelling.of(call.arguments), progress).image
    inner = relative(region, wider)
    return placed(labels, labels.data[inner], inner)


@operation(
    "Segment",
    "labels",
    describe=describe_objects,
    preview="local",
    preview_part=_preview,
    makes_objects=True,
    cites=(background,),
)
def segment(
    image: Input,
    *,
    structure: Annotated[
        Literal["auto", "blobs", "tubes"],
        Control(
            "blobs are nuclei, cells or spots. tubes are vessels or filaments.",
            estimated=True,
            per_channel=True,
        ),
    ] = "auto",
    polarity: Polarity = "auto",
    size: Size = None,
    colour: Annotated[
        Literal["auto", "red", "green", "blue", "grey"],
        Control(
            "What to use of an RGB image. auto takes the colour with the most contrast.",
            advanced=True,
            estimated=True,
        ),
    ] = "auto",
    threshold: Annotated[
        float | None,
        Control(
            "The least contrast with the background, in the image's units. "
            "It is found if left out.",
            bounds=(0, math.inf),
            advanced=True,
            estimated=True,
            per_channel=True,
        ),
    ] = None,
    threshold_factor: Annotated[
        float,
        Control(
            "Multiplies the threshold. Below 1 gives more and wider objects, and above 1 fewer.",
            bounds=(0, math.inf),
            slider=(0.05, 3),
        ),
    ] = 1.0,
    split: Annotated[
        bool | None,
        Control(
            "Part objects that touch. Left out, blobs are parted and tubes are not.",
            label="Part objects",
        ),
    ] = None,
    split_strength: Annotated[
        float,
        Control(
            "Above 1 parts objects at slighter necks, and below 1 only at clear ones.",
            bounds=(0.01, 100),
            slider=(0.2, 5),
            label="Parting strength",
            advanced=True,
        ),
    ] = 1.0,
    min_size: Annotated[
        Any,
        Control(
            f"Smaller objects are dropped. {_SIZE_WORDS}",
            parse=number_or_word,
            label="Least size",
            estimated=True,
            per_channel=True,
        ),
    ] = None,
    max_size: Annotated[
        Any,
        Control(
            f"Larger objects are dropped. {_SIZE_WORDS}",
            parse=number_or_word,
            label="Greatest size",
            advanced=True,
            per_channel=True,
        ),
    ] = None,
    drop_border: Annotated[
        bool, Control("Drop objects that touch a side of the image, since they may be cut.")
    ] = False,
    ring: Annotated[
        Any,
        Control(
            "In place of each object, give a ring of this width around it. "
            "A number of pixels, or a length such as 2 um.",
            parse=number_or_word,
            advanced=True,
        ),
    ] = None,
    output: Annotated[
        Literal["objects", "mask"],
        Control("A number for each object, or 1 for all of them.", advanced=True),
    ] = "objects",
    denoise: Annotated[bool, Control("Denoise the image first.", advanced=True)] = False,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Label the nuclei, spots or vessels that stand out from a smooth background.

    Objects extend across tiles and Z slices, and never across other axes. A lazy array is read
    through at the call, since a number depends on the whole image.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(np.linspace(0, 200, 128), 5, (128, 128))
    >>> image[20:35, 20:35] += 30
    >>> image[80:95, 90:105] += 30
    >>> labels = segment(image)
    >>> int(labels[27, 27]), int(labels[87, 97]), int(labels.max())
    (1, 2, 2)
    """
    labelling = Labelling(
        threshold,
        threshold_factor,
        split,
        split_strength,
        min_size,
        max_size,
        drop_border,
        ring,
        output,
        workers,
    )
    labelling.check(image)
    # A lazy foreground is computed while it is labelled.
    report, share = Progress.of(progress), 0.05 if is_lazy(image.data) else 0.5
    first = report.part(0, share)
    foreground = Foreground.of(
        image, structure, polarity, size, colour, denoise, mask, workers, first
    )
    return foreground.labels(labelling, report.part(share, 1))


class Segmentation:
    """`segment` in two stages, so that other thresholds and sizes can be tried at once.

    Parameters
    ----------
    image
        As for `segment`.
    **settings
        Any parameters of `segment`. The stage that takes the background away runs now.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(100, 2, (128, 128))
    >>> image[20:35, 20:35] += 30
    >>> image[80:95, 90:105] += 50
    >>> stages = Segmentation(image)
    >>> int(stages.labels().max()), int(stages.labels(threshold=40).max())
    (2, 1)
    """

    def __init__(self, image: ImageLike, **settings: Any) -> None:
        self._call = call = description_of(segment).bind(image, **settings)
        Labelling.of(call.arguments).check(call.image)
        progress = Progress.of(call.arguments["progress"])
        given = {name: call.arguments[name] for name in _DECOMPOSING}
        found = Foreground.of(call.image, **given, progress=progress.part(0, 1))
        maps = computed(Image(found.maps, "Q" + found.grey.axes), progress, given["workers"])
        self._foreground = replace(found, maps=maps.data)

    def labels(self, *, progress: ProgressCallback | None = None, **changes: Any) -> ImageLike:
        """What `segment` gives, with another threshold, parting, size limit, ring or output."""
        if early := sorted(set(changes) - set(Labelling._fields)):
            raise ValueError(f"`{early[0]}` cannot change here. Make a new `Segmentation`.")
        call = self._call.with_arguments(**changes)
        labelling = Labelling.of(call.arguments)
        return call.finish(self._foreground.labels(labelling, Progress.of(progress)))
