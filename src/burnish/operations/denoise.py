"""`burnish.denoise`."""

import math
from typing import Annotated, Any

from burnish.core.contract import Applies, Footprint
from burnish.core.image import Image
from burnish.core.parameters import Control, with_quality
from burnish.denoising import METHODS
from burnish.denoising.denoiser import Denoiser
from burnish.denoising.estimates import FrameComparison, NoiseEstimate, SliceComparison
from burnish.denoising.lowrank import LowRank
from burnish.denoising.pipeline import Denoising
from burnish.denoising.series.pipeline import SeriesDenoising
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import (
    ImageLike,
    as_mask,
    picture_axes,
    spatial_axes,
    spatial_steps,
)
from burnish.operations.shared.noise import (
    Noise,
    advice_on_noise,
    fit_noise,
    measured_noise,
    report_noise,
)
from burnish.operations.shared.parameters import (
    Across,
    Axes,
    Input,
    MaskImage,
    QualityChoice,
    Reporting,
    Strength,
    Workers,
)

_LEAST_FRAMES = 4  # Fewer gain too little to be worth a suggestion.

DenoiserChoice = Annotated[Any, Control("The filter.", methods=METHODS, advanced=True)]


@operation("Denoise", "denoised", describe=report_noise, effect="restores", preview="exact")
def denoise(
    image: Input,
    *,
    method: DenoiserChoice = "auto",
    noise: Noise = None,
    quality: QualityChoice = "balanced",
    strength: Strength = 1.0,
    across: Across = "auto",
    impulses: Annotated[
        bool, Control("Remove salt and pepper, stray values and hot pixels first.", advanced=True)
    ] = False,
    remove_floor: Annotated[
        bool, Control("Remove the Rician floor of magnitude MRI.", advanced=True)
    ] = False,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Remove noise, and keep the image's values and geometry.

    The result is the expected value of the observed image, as float32 (float64 stays float64).

    Examples
    --------
    >>> import numpy as np
    >>> noisy = np.random.default_rng(0).poisson(20, (128, 128))
    >>> clean = denoise(noisy)
    >>> round(float(clean.mean())), bool(clean.std() < noisy.std() / 10)
    (20, True)
    """
    denoiser, marked = with_quality(method, METHODS, quality), as_mask(mask, image)
    stack, picture = stack_axis(across, image, denoiser), picture_axes(image)
    estimates = fit_noise(image, marked, noise, impulses=impulses)
    may_be_volume = (
        across == "auto" and denoiser.uses_neighbour_frames and image.sizes.get("Z", 1) > 1
    )
    if may_be_volume and any(fit(SliceComparison(Footprint("Z" + picture)), image, marked)):
        stack = "Z"
    settings = (strength, remove_floor, _slice_spacing(image))
    work: Applies[NoiseEstimate] = Denoising(denoiser, stack + picture, *settings)
    if stack == "T" and isinstance(denoiser, LowRank):
        slices = "Z" if image.sizes.get("Z", 1) > 1 else ""
        work = SeriesDenoising(denoiser, stack + slices + picture, *settings)
    result = run(work, estimates, image, marked, progress, workers)
    measured = measured_noise(noise, [each.noise for each in estimates])
    return Outcome(image.with_data(result), measured | {"across": stack or "none"})


def advice_on_time(image: Image) -> str:
    """A suggestion to denoise along time, for a noisy series whose frames look alike."""
    if image.sizes.get("T", 1) < _LEAST_FRAMES:
        return ""
    alike = fit(FrameComparison(Footprint("T" + picture_axes(image))), image)
    if not any(alike) or all(advice_on_noise([each.noise]) for each in fit_noise(image, None)):
        return ""
    return (
        "These frames look alike. To remove much more noise, set Across to T, under More options."
    )


def stack_axis(across: str, image: Image, denoiser: Denoiser) -> str:
    """The axis that the user asked to denoise across, or an empty string."""
    if across in ("auto", "none"):
        return ""
    if across not in image.axes:
        raise ValueError(
            f"`across` is {across}, but the axes are {image.axes}. Say what they mean with `axes`."
        )
    if not denoiser.uses_neighbour_frames:
        raise ValueError(f"The {denoiser.name} method works plane by plane, so leave `across` out.")
    return across


def _slice_spacing(image: Image) -> float:
    """In pixels. It is 1 where the image is no volume, or does not say."""
    *between, down, across = spatial_steps(image, spatial_axes(image))[0]
    return between[0] / math.sqrt(down * across) if between else 1.0
