"""`burnish.add_noise` and `burnish.downsample`: the papers' degradations."""

import math
import numbers
from typing import Annotated, Any, get_args

from burnish.core.arrays import float_type, sliceable
from burnish.core.contract import Footprint
from burnish.core.image import plane_axes
from burnish.core.parameters import Control, number_or_word
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.denoising.classical.windows import Gaussian
from burnish.execution.runner import fit, run
from burnish.noise.synthesis import Degradation, NoiseKind
from burnish.operations.crop import regridded
from burnish.operations.denoise import denoise
from burnish.operations.description import Axes, Marked, Workers, operation
from burnish.operations.inputs import ImageLike, as_mask, picture_axes
from burnish.resolution.sensor import Sampling, Sensor

_USUAL_AMOUNTS = {"poisson": 1.0, "impulse": 0.05, "speckle": 0.04}


@operation("Add noise", "noisy")
def add_noise(
    image: ImageLike,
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
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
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
    result = run(work, fit(work, image), image, marked, progress, workers)
    parameters = {"noise": kind, "amount": amount, "seed": seed, "masked": mask is not None}
    return image.with_data(result, with_step(image.provenance, "add_noise", parameters))


@operation("Downsample", "downsampled")
def downsample(
    image: ImageLike,
    factor: Annotated[int, Control("How many times smaller each side becomes.", (2, 64))] = 2,
    *,
    sampling: Annotated[
        Sampling, Control("A pixel is the mean of its block, or the block's first pixel.")
    ] = "area",
    blur: Annotated[
        float | None, Control("The sigma of a Gaussian blur before that, in pixels.", (0.1, 20))
    ] = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Make the small image that `upscale` would take, to test a method.

    Rows and columns that fill no whole block are left out.

    Examples
    --------
    >>> import numpy as np
    >>> downsample(np.arange(8).reshape(2, 4)).tolist()
    [[2.5, 4.5]]
    """
    plane, data = plane_axes(image.axes), sliceable(image.data)
    if min(image.sizes[axis] for axis in plane) < factor:
        raise ValueError(f"An image of shape {image.shape} has no block of {factor} pixels a side.")
    if blur:
        data = denoise(
            image, method=Gaussian(blur), noise=0, workers=workers, progress=progress
        ).data
    phases = range(factor if sampling == "area" else 1)
    for at in map(image.axes.index, plane):
        stop = image.shape[at] // factor * factor
        parts = (data[(slice(None),) * at + (slice(phase, stop, factor),)] for phase in phases)
        data = sum(part.astype(float_type(data)) for part in parts) / len(phases)
    parameters = {"factor": factor, "sampling": sampling, "blur": blur}
    small = image.with_data(data, with_step(image.provenance, "downsample", parameters))
    return regridded(small, factor, Sensor(factor, sampling).offset)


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
