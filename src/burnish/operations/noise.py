"""`burnish.estimate_noise`, and the `noise` parameter of other operations."""

import json
import math
import numbers
from pathlib import Path
from typing import Annotated, Any

from burnish.arrays import Array
from burnish.contract import Footprint
from burnish.controls import Control, number_or_word
from burnish.denoising.survey import Found, Survey
from burnish.image import Image
from burnish.noise.model import NoiseModel
from burnish.operations.inputs import ImageLike, as_image, as_mask, picture_axes
from burnish.tiling.runner import fit


def parse_noise(text: str) -> Any:
    """Typed text as a `noise` argument. A name that ends in .json is a file of saved models."""
    if not text.lower().endswith(".json"):
        return None if text.lower() == "auto" else number_or_word(text)
    try:
        records = json.loads(Path(text).read_bytes())
    except OSError as error:
        raise ValueError(f"Cannot read the noise model {text}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{text} is not a noise model saved by `burnish noise`.") from error
    return [
        NoiseModel.from_dict(each) for each in (records if isinstance(records, list) else [records])
    ]


def saved_noise(models: list[NoiseModel]) -> str:
    """The text of a file that `parse_noise` reads: one model for each channel."""
    return json.dumps([model.to_dict() for model in models])


Noise = Annotated[
    Any,
    Control(
        "Measured if left out. Or the sigma of white noise, poisson for raw photon counts, "
        "or a saved model's .json file.",
        parse=parse_noise,
    ),
]


def estimate_noise(
    image: ImageLike,
    *,
    mask: ImageLike | None = None,
    axes: str | None = None,
    impulses: bool = False,
) -> Any:
    """Measure the noise: its level against intensity, and its spectrum.

    Only a bounded sample is read. Padding, clipped pixels and whatever `mask` leaves out do not
    count, nor do impulses if `impulses` is set. Where the axes say Z or T, the differences between
    neighbours are used too.

    Returns
    -------
    NoiseModel, or a list with one for each channel if the image has several along C.

    Examples
    --------
    >>> import numpy as np
    >>> round(estimate_noise(np.random.default_rng(0).normal(100, 5, (256, 256))).sigma)
    5
    """
    source = as_image(image, axes)
    models = [each.noise for each in survey(source, as_mask(mask, source), impulses=impulses)]
    return models if len(models) > 1 else models[0]


def survey(
    image: Image,
    mask: Array | None,
    noise: Any = None,
    *,
    impulses: bool = False,
    compare_slices: bool = False,
) -> list[Found]:
    """Each channel's noise, as stated or else as measured."""
    stacks = [axis for axis in ("Z" if compare_slices else "TZ") if image.sizes.get(axis, 1) > 1]
    footprint = Footprint("".join(stacks[:1]) + picture_axes(image))
    return fit(Survey(footprint, stated_noise(noise, image), impulses, compare_slices), image, mask)


def stated_noise(noise: Any, image: Image) -> list[NoiseModel]:
    """A `noise` argument as a model for each channel, or as none if it is to be measured."""
    if noise is None:
        return []
    channels = image.sizes.get("C", 1)
    given = list(noise) if isinstance(noise, list | tuple) else [noise]
    if len(given) not in (1, channels):
        raise ValueError(
            f"`noise` has {len(given)} entries, but the image has {channels} channels."
        )
    return [_model(each) for each in given] * (channels // len(given))


def _model(noise: Any) -> NoiseModel:
    if isinstance(noise, NoiseModel):
        return noise
    if isinstance(noise, numbers.Real) and 0 <= float(noise) < math.inf:
        return NoiseModel.white(float(noise))
    if isinstance(noise, str) and noise == "poisson":
        return NoiseModel.poisson()
    raise ValueError(
        f"`noise` must be None, a sigma of 0 or more, 'poisson' or a NoiseModel, not {noise!r}."
    )


def noise_record(noise: Any, models: list[NoiseModel]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries for a step's parameters and for its measurements."""
    records = [model.to_dict() for model in models]
    if noise is None:
        return {"noise": None}, {"noise": records}
    return {"noise": noise if isinstance(noise, numbers.Real | str) else records}, {}


def describe_noise(models: list[NoiseModel]) -> str:
    """A line of words for each channel."""
    if len(models) == 1:
        return str(models[0])
    return "\n".join(f"Channel {channel}: {model}" for channel, model in enumerate(models))
