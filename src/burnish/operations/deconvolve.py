"""`burnish.deconvolve`."""

from dataclasses import replace
from typing import Annotated, Any

from burnish.core.parameters import Control, with_quality
from burnish.core.provenance import Step
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, by_channel
from burnish.operations.shared.noise import Noise, fit_noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, QualityChoice, Reporting, Workers
from burnish.operations.shared.psf import PSF, psfs_for
from burnish.resolution.deconvolution import METHODS
from burnish.resolution.deconvolution.pipeline import Deconvolution, DeconvolutionFit, halo_for
from burnish.resolution.deconvolution.richardson_lucy import RichardsonLucy


def _report(step: Step) -> str:
    counts = step["measured"].get("iterations")
    if counts is None:
        return ""
    listing = ", ".join(map(str, counts)) if isinstance(counts, list) else counts
    return f"Iterations of Richardson-Lucy: {listing}."


@operation("Deconvolve", "deconvolved", describe=_report, effect="restores", preview="exact")
def deconvolve(
    image: Input,
    psf: PSF = None,
    *,
    method: Annotated[Any, Control("How the blur is undone.", methods=METHODS)] = "auto",
    noise: Noise = None,
    quality: QualityChoice = "balanced",
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Remove a microscope's blur and haze, as far as the noise allows.

    `psf` is an array, an `Image` or a layer, or an `Optics`, or a list with one for each channel.
    The file's own optics fill in what is left out. Z-stacks are deconvolved in 3D.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.mgrid[-32:33, -32:33]
    >>> spot = np.exp(-(x**2 + y**2) / 8)
    >>> counts = np.random.default_rng(0).poisson(2 + 500 * spot)
    >>> sharp = deconvolve(counts, spot, noise="poisson")
    >>> bool(sharp.max() > 2 * counts.max()), round(float(sharp.sum() / counts.sum()), 1)
    (True, 1.0)
    """
    deconvolver = with_quality(method, METHODS, quality)
    blurred, psfs, optics = psfs_for(image, psf)
    stack = replace(image, axes=image.axes.replace("Q", "Z")) if "Q" in blurred else image
    tile_axes = blurred.replace("Q", "Z") + ("S" if "S" in image.axes else "")
    noise = noise if deconvolver.needs_noise or noise is not None else 0
    models = [each.noise for each in fit_noise(stack, None, noise)]
    channels = fit(DeconvolutionFit(deconvolver, tile_axes, psfs, models), stack)
    slices = stack.sizes["Z"] if len(blurred) == 3 else 1
    work = Deconvolution(deconvolver, tile_axes, halo_for(psfs), slices)
    result = run(work, channels, stack, None, progress, workers)
    measured = measured_noise(noise, models) | {"blurred_axes": blurred.replace("Q", "Z")}
    if all(optics):
        measured["psf"] = by_channel(optics)
    if isinstance(deconvolver, RichardsonLucy):
        measured["iterations"] = by_channel([each.iterations for each in channels])
    return Outcome(image.with_data(result), measured)
