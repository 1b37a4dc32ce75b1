"""What a step records of its input, and what follows from that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.core.arrays import digest_of, is_lazy
from burnish.core.image import Image
from burnish.core.regions import centre_of
from burnish.operations.inputs import ImageLike, as_image

_DIGESTED_SIDE = 64
_RESTORING, _DEGRADING = {"denoise", "despeckle"}, {"add_noise", "downsample"}


def with_lineage(result: Image, source: Image, given: ImageLike) -> Image:
    """The result, whose new step also has the axes that the user stated and the input's digest."""
    steps, new = list(result.provenance["steps"]), len(source.provenance.get("steps", ()))
    step = steps[new] = dict(steps[new])
    if source.axes != as_image(given).axes:
        step["parameters"] = step["parameters"] | {"axes": source.axes}
    # Later steps are told apart by the record before them. A lazy array may be dear to compute.
    if not new and (source.source or not is_lazy(source.data)):
        step["input"] = _digest(source)
    return replace(result, provenance={**result.provenance, "steps": steps})


def is_ultrasound(image: Image) -> bool:
    """Whether its header or its steps say that an image is a scanner's screen."""
    steps = image.provenance.get("steps", ())  # Files of format 1 may have the mark in a step.
    return image.is_ultrasound or any(
        step.get("ultrasound") or step["operation"] == "despeckle" for step in steps
    )


def last_step(result: Image) -> Mapping[str, Any]:
    """The step that made a result's pixels, whether or not it was cropped since."""
    return dict(next(s for s in result.provenance["steps"][::-1] if s["operation"] != "crop"))


def is_denoised_from(result: Image, source: Image) -> bool:
    """Whether provenance shows that `source` still has the noise that `result` lost."""
    earlier, steps = (list(each.provenance.get("steps", ())) for each in (source, result))
    since = {step["operation"] for step in steps[len(earlier) :]}
    if steps[: len(earlier)] != earlier or not since & _RESTORING or since & _DEGRADING:
        return False
    return bool(earlier) or steps[0].get("input") == _digest(source)


def _digest(image: Image) -> str:
    """A checksum of the pixels in the very middle."""
    longest = np.argsort(image.shape, kind="stable")[-2:]
    most = [_DIGESTED_SIDE if axis in longest else 1 for axis in range(len(image.shape))]
    middle = centre_of(tuple(slice(0, size) for size in image.shape), most)
    return digest_of(np.array(image.data[middle], float))
