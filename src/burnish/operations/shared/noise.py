"""The `noise` parameter: its value as typed or stored, its estimate, and words for that."""

import json
import math
import numbers
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from burnish.core.arrays import Array
from burnish.core.contract import Footprint
from burnish.core.image import Image
from burnish.core.parameters import Control, number_or_word
from burnish.core.provenance import Step
from burnish.denoising.estimates import NoiseEstimate, NoiseEstimator
from burnish.execution.methods import fit
from burnish.noise.model import NoiseModel
from burnish.operations.shared.inputs import for_each_channel, picture_axes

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


def _restored(stored: Any) -> Any:
    if isinstance(stored, list):
        return list(map(_restored, stored))
    return NoiseModel.from_dict(stored) if isinstance(stored, Mapping) else stored


def saved_noise(models: list[NoiseModel]) -> str:
    """The text of a file that `parse_noise` reads: one model for each channel."""
    return json.dumps([model.to_dict() for model in models])


Noise = Annotated[
    Any,
    Control(
        "Measured if left out. Or the sigma of white noise, poisson for raw photon counts, "
        "or a saved model's .json file.",
        parse=parse_noise,
        estimated=True,
        restore=_restored,
    ),
]


def fit_noise(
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
    return [] if noise is None else list(map(_model, for_each_channel("noise", noise, image)))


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


def measured_noise(noise: Any, models: list[NoiseModel]) -> dict[str, Any]:
    """What a step measured of the noise: nothing, if that was stated."""
    return {"noise": models} if noise is None else {}


def noise_in(step: Step) -> list[NoiseModel]:
    """The models that a step measured, if it did."""
    return list(_restored(step["measured"].get("noise", [])))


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
    where = f" in channel {', '.join(quiet)}" if len(models) > 1 else ""
    return (
        f"Little noise was found{where}, so little is removed. If the image looks noisy, give its "
        "sigma as Noise (--noise in the command), or measure the noise in an even region."
    )


def report_noise(step: Step) -> str:
    """The advice for a step, if it measured the noise."""
    return advice_on_noise(noise_in(step))
