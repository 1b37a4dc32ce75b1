"""`burnish.select_channel`, `burnish.split_channels` and `burnish.merge_channels`."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from burnish.core.acquisition import Channel
from burnish.core.arrays import sliceable
from burnish.core.docstrings import documented
from burnish.core.image import Image
from burnish.core.provenance import Step, new_step, provenance_of, steps_of
from burnish.operations.shared.description import Outcome, description_of, operation
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.parameters import Axes, Input
from burnish.operations.shared.placing import in_register


@operation("Select channel", "channel", effect="selects", has_command=False)
def select_channel(
    image: Input,
    which: Annotated[Any, "A channel's number from 0, or its name. A list keeps those along C."],
    *,
    axes: Axes = None,
) -> ImageLike:
    """Take one channel, as `Image.channel` does, or several.

    Examples
    --------
    >>> select_channel(np.zeros((3, 8, 8)), [2, 0], axes="CYX").shape
    (2, 8, 8)
    """
    if isinstance(which, list | tuple):
        return merge_channels([image.channel(each) for each in which])
    part = image.channel(which)
    return Outcome(part, {} if part is image else part.channel_place)


@documented
def split_channels(image: Input) -> list[Image]:
    """Take an image apart, to process each channel in its own way.

    Returns
    -------
    list of Image
        What `Image.channel` gives for each.

    Examples
    --------
    >>> split_channels(Image(np.zeros((2, 8, 8)), "CYX"))
    [Image(YX, 8 x 8, float64), Image(YX, 8 x 8, float64)]
    """
    source = as_image(image)
    return [source.channel(number) for number in range(source.sizes.get("C", 1))]


@documented
def merge_channels(
    channels: Annotated[Sequence[ImageLike], "Grey images, alike in shape, scale and position."],
) -> Image:
    """Put images together along C. The result's recipe repeats each one's steps on that channel.

    Returns
    -------
    Image
        It is lazy if any of them is.

    Examples
    --------
    >>> merge_channels([np.zeros((8, 8)), np.ones((8, 8))])
    Image(CYX, 2 x 8 x 8, float64)
    """
    images = [as_image(each) for each in channels]
    if not images or not all(_fits(images[0], each) for each in images):
        raise ValueError(
            "The channels of one image must be grey, and alike in shape, scale and position. "
            "Keep these apart, or save them one at a time."
        )
    first = images[0]
    at = first.channel_place.get("axis", 1 if first.axes.startswith("T") else 0)
    return replace(
        first.with_axis(at, "C", np.stack([sliceable(each.data) for each in images], at)),
        channels=tuple(each.channels[0] if each.channels else Channel() for each in images),
        source_dtype=np.result_type(*(np.dtype(each.source_dtype) for each in images)),
        is_labels=all(each.is_labels for each in images),
        provenance=provenance_of(_merged_steps([steps_of(each.provenance) for each in images])),
    )


def _fits(first: Image, other: Image) -> bool:
    return not {"C", "S"} & set(other.axes) and in_register(first, other)


def _merged_steps(records: list[list[Step]]) -> list[Step]:
    """The steps that all channels share, their selection, and then each one's own steps."""
    columns = zip(*records, strict=False)
    shared = [c[0] for c in itertools.takewhile(lambda c: all(s == c[0] for s in c), columns)]
    taken = [i for i, step in enumerate(records[0]) if _selects_one(step)]
    shared = shared[: taken[-1]] if taken else shared  # Two results may be of one channel.
    own = [record[len(shared) :] for record in records]
    if all(steps and _selects_one(steps[0]) for steps in own):
        selections = [steps.pop(0) for steps in own]
        which = [step["parameters"]["which"] for step in selections]
        numbers = [step["measured"]["number"] for step in selections]
        every = list(range(selections[0]["measured"]["count"]))
        if numbers != every or (any(own) and which != every):
            shared.append(new_step(selections[0]["operation"], {"which": which}, {}))
    return shared + [step | {"channel": i} for i, steps in enumerate(own) for step in steps]


def _selects_one(step: Step) -> bool:
    return step["operation"] == description_of(select_channel).name and bool(step["measured"])
