"""`burnish.estimate_noise`, `burnish.noise_map`, and the `noise` parameter of other operations."""

import json
import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from burnish.core.acquisition import Channel
from burnish.core.arrays import Array
from burnish.core.contract import Footprint
from burnish.core.image import Image
from burnish.core.parameters import Control, number_or_word
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.denoising.estimates import NoiseEstimate, NoiseEstimator
from burnish.denoising.mapping import NoiseMapping
from burnish.execution.runner import fit, run
from burnish.noise.model import NoiseModel
from burnish.operations.description import Axes, Marked, Workers, operation
from burnish.operations.inputs import ImageLike, as_image, as_mask, in_grey, picture_axes

# Below this share of a small area's variance, removing the noise makes no visible difference.
_LITTLE_NOISE = 0.1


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
    """Measure the noise: its level against intensity, its spectrum, and how much they vary.

    Only a bounded sample is read. Padding and whatever `mask` leaves out do not count, nor do
    impulses if `impulses` is set. Where the axes say T, the changes between frames are used too.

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


@operation("Noise map", "noise level")
def noise_map(
    image: ImageLike,
    *,
    noise: Noise = None,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Show the sigma of the noise at each pixel, as the filters take it to be.

    It is 0 in padding and outside the mask. An RGB image gives one grey map.

    Examples
    --------
    >>> import numpy as np
    >>> rising = np.random.default_rng(0).normal(size=(256, 256)) * np.linspace(2, 8, 256)
    >>> sigmas = noise_map(rising)
    >>> round(float(sigmas[:, 43].mean())), round(float(sigmas[:, 170].mean()))
    (3, 6)
    """
    marked = as_mask(mask, image)
    models = [each.noise for each in survey(image, marked, noise)]
    stated, measured = noise_record(noise, models)
    record = with_step(
        image.provenance, "noise_map", stated | {"masked": mask is not None}, measured
    )
    sigmas = run(NoiseMapping(picture_axes(image)), models, image, marked, progress, workers)
    looks = tuple(Channel(each.name) for each in image.channels)
    return in_grey(replace(image.with_data(sigmas, record), channels=looks), None)[0]


def survey(
    image: Image,
    mask: Array | None,
    noise: Any = None,
    *,
    impulses: bool = False,
) -> list[NoiseEstimate]:
    """Each channel's noise, as stated or else as measured."""
    stack = "T" if image.sizes.get("T", 1) > 1 else ""
    return fit(
        NoiseEstimator(
            Footprint(stack + picture_axes(image)), stated_noise(noise, image), impulses
        ),
        image,
        mask,
    )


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


def advice_on_noise(models: list[NoiseModel]) -> str:
    """What to do where little noise was found, or an empty string."""
    quiet = [
        str(i) for i, model in enumerate(models) if model.is_silent or model.share < _LITTLE_NOISE
    ]
    if not quiet:
        return ""
    where = f" in channel {', '.join(quiet)}" * (len(models) > 1)
    return (
        f"Little noise was found{where}, so little is removed. If the image looks noisy, give its "
        "sigma as Noise (--noise in the command), or measure the noise in an even region."
    )


def report_noise(measured: Mapping[str, Any]) -> str:
    """The advice for a step, if it measured the noise."""
    return advice_on_noise([NoiseModel.from_dict(each) for each in measured.get("noise", ())])
