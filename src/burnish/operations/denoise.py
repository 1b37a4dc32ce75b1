"""`burnish.denoise`."""

import math
import numbers
from typing import Annotated, Any

from burnish.arrays import Progress
from burnish.controls import Control, Quality, build_method
from burnish.denoising import METHODS
from burnish.denoising.pipeline import Denoising
from burnish.operations.description import Axes, Marked, Workers, operation
from burnish.operations.inputs import ImageLike, as_mask, picture_axes
from burnish.provenance import with_step
from burnish.tiling.runner import fit, run


@operation("Denoise", "denoised")
def denoise(
    image: ImageLike,
    *,
    method: Annotated[Any, Control("The filter.", methods=METHODS, advanced=True)] = "auto",
    noise: Annotated[
        Any, Control("The noise's sigma. Leave it out to measure it.", parse=float)
    ] = None,
    quality: Annotated[Quality, Control("Trades time for accuracy.")] = "balanced",
    strength: Annotated[
        float,
        Control(
            "0 changes nothing, 1 aims at the least error, more is smoother.", (0, 100), (0, 3)
        ),
    ] = 1.0,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Progress | None = None,
) -> ImageLike:
    """Remove noise, and keep the image's values and geometry."""
    if noise is not None and not (isinstance(noise, numbers.Real) and 0 <= float(noise) < math.inf):
        raise ValueError(f"`noise` must be a sigma of 0 or more, or None, not {noise!r}.")
    denoiser = build_method(method, METHODS)
    denoiser = build_method(denoiser, METHODS, quality=denoiser.quality or quality)
    work, marked = (
        Denoising(denoiser, picture_axes(image), None if noise is None else float(noise), strength),
        as_mask(mask, image),
    )
    sigmas = fit(work, image, marked)
    parameters = {"method": denoiser, "noise": noise, "strength": strength}
    record = with_step(image.provenance, "denoise", parameters, {"noise": sigmas})
    return image.with_data(run(work, sigmas, image, marked, progress, workers), record)
