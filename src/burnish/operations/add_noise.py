"""`burnish.add_noise`: the papers' kinds of noise."""

import math
import numbers
from typing import Annotated, Any, get_args

from burnish.core.contract import Footprint
from burnish.core.parameters import Control, number_or_word
from burnish.execution.methods import fit, run
from burnish.noise.synthesis import Degradation, NoiseKind
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike, as_mask, picture_axes
from burnish.operations.shared.parameters import Axes, Input, MaskImage, Reporting, Workers

_USUAL_AMOUNTS = {"poisson": 1.0, "impulse": 0.05, "speckle": 0.04}  # as in MATLAB's imnoise


@operation("Add noise", "noisy", effect="degrades", preview="exact")
def add_noise(
    image: Input,
    noise: Annotated[
        Any, Control("A sigma, or gaussian, impulse, poisson or speckle.", parse=number_or_word)
    ],
    *,
    seed: Annotated[int, Control("The same seed gives the same noise.", (0, math.inf))],
    amount: Annotated[
        float | None,
        Control(
            "Gaussian: sigma. Impulse: the share of pixels hit (0.05). "
            "Poisson: the value of one count (1). Speckle: the variance of the gain (0.04).",
            (0, math.inf),
        ),
    ] = None,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Add noise of a known kind, to test a method.

    Gaussian noise is `x + n`. Impulse noise sets pixels to the image's extremes (0 and 255 for
    uint8). Poisson noise draws counts whose mean is `x`. Speckle is `x (1 + n)` with `n` uniform.
    Nothing is clipped.

    Examples
    --------
    >>> import numpy as np
    >>> flat = np.full((256, 256), 100)
    >>> round(float(add_noise(flat, 5, seed=0).std()))
    5
    >>> round(float(add_noise(flat, "speckle", amount=0.04, seed=0).std()))
    20
    """
    kind, amount = _kind_and_amount(noise, amount)
    work = Degradation(kind, amount, seed, Footprint(picture_axes(image)))
    marked = as_mask(mask, image)
    return image.with_data(run(work, fit(work, image), image, marked, progress, workers))


def _kind_and_amount(noise: Any, amount: float | None) -> tuple[NoiseKind, float]:
    if isinstance(noise, numbers.Real) and 0 <= float(noise) < math.inf:
        if amount is not None:
            raise ValueError("`noise` is already a sigma, so leave `amount` out.")
        return "gaussian", float(noise)
    if not isinstance(noise, str) or noise not in get_args(NoiseKind):
        kinds = ", ".join(map(repr, get_args(NoiseKind)))
        raise ValueError(f"`noise` must be a sigma of 0 or more, or one of {kinds}, not {noise!r}.")
    amount = _USUAL_AMOUNTS.get(noise) if amount is None else amount
    if amount is None:
        raise ValueError("Gaussian noise needs its sigma. Give it as `amount`.")
    if noise == "impulse" and amount > 1:
        raise ValueError(f"`amount` is a share of the pixels, from 0 to 1, not {amount}.")
    if noise == "poisson" and amount == 0:
        raise ValueError("`amount` is the value of one count, so it must be above 0.")
    return noise, amount  # type: ignore[return-value]
