"""`burnish.denoise`."""

from typing import Annotated, Any, Literal

from burnish.core.contract import Footprint
from burnish.core.image import Image
from burnish.core.parameters import Control, Quality, with_quality
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.denoising import METHODS
from burnish.denoising.denoiser import Denoiser
from burnish.denoising.estimates import SliceComparison
from burnish.denoising.pipeline import Denoising
from burnish.execution.runner import fit, run
from burnish.operations.description import Axes, Marked, Workers, operation
from burnish.operations.inputs import ImageLike, as_mask, picture_axes
from burnish.operations.noise import Noise, noise_record, report_noise, survey

DenoiserChoice = Annotated[Any, Control("The filter.", methods=METHODS, advanced=True)]
QualityChoice = Annotated[Quality, Control("Trades time for accuracy.")]
Strength = Annotated[
    float,
    Control("0 changes nothing, 1 aims at the least error, more is smoother.", (0, 100), (0, 3)),
]
Across = Annotated[
    Literal["auto", "none", "Z", "T"],
    Control(
        "The axis along which neighbours lend patches. auto takes Z where slices look alike. "
        "T ties frames together.",
        advanced=True,
    ),
]


@operation("Denoise", "denoised", report_noise)
def denoise(
    image: ImageLike,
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
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Remove noise, and keep the image's values and geometry.

    The result is the expected value of the observed image, as float32 (float64 stays float64).
    An array gives an array, a lazy array a lazy one, an `Image` an `Image`, and a layer a layer.
    `docs/denoising.md` describes each parameter.

    Examples
    --------
    >>> import numpy as np
    >>> noisy = np.random.default_rng(0).poisson(20, (128, 128))
    >>> clean = denoise(noisy)
    >>> round(float(clean.mean())), bool(clean.std() < noisy.std() / 10)
    (20, True)
    """
    denoiser, marked = with_quality(method, METHODS, quality), as_mask(mask, image)
    undecided = across == "auto" and denoiser.matches_across and image.sizes.get("Z", 1) > 1
    lender = lending_axis(across, image, denoiser)
    found = survey(image, marked, noise, impulses=impulses)
    if undecided and any(fit(SliceComparison(Footprint("Z" + picture_axes(image))), image, marked)):
        lender = "Z"
    work = Denoising(denoiser, lender + picture_axes(image), strength, remove_floor)
    stated, measured = noise_record(noise, [each.noise for each in found])
    parameters = stated | {
        "method": denoiser,
        "strength": strength,
        "across": across,
        "impulses": impulses,
        "remove_floor": remove_floor,
        "masked": mask is not None,
    }
    record = with_step(
        image.provenance, "denoise", parameters, measured | {"across": lender or "none"}
    )
    return image.with_data(run(work, found, image, marked, progress, workers), record)


def lending_axis(across: str, image: Image, denoiser: Denoiser) -> str:
    """The axis that the user asked to match across, or an empty string."""
    if across in ("auto", "none"):
        return ""
    if across not in image.axes:
        raise ValueError(
            f"`across` is {across}, but the axes are {image.axes}. Say what they mean with `axes`."
        )
    if not denoiser.matches_across:
        raise ValueError(f"The {denoiser.name} method works plane by plane, so leave `across` out.")
    return across
