"""`burnish.upscale` and `burnish.wavelet_bands`."""

from typing import Annotated, Any, Literal

from burnish.core.contract import Footprint
from burnish.core.image import plane_axes
from burnish.core.parameters import Control, with_quality
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.execution.runner import fit, run
from burnish.operations.crop import regridded
from burnish.operations.denoise import QualityChoice
from burnish.operations.description import Axes, Workers, operation
from burnish.operations.inputs import ImageLike, picture_axes, stacked_like
from burnish.operations.noise import Noise, noise_record, survey
from burnish.resolution import METHODS
from burnish.resolution.noise_discount import AliasingDiscount, under_blur
from burnish.resolution.pipeline import Upscaling
from burnish.resolution.sensor import Sampling, Sensor
from burnish.resolution.value_scale import ValueScaleEstimator
from burnish.resolution.wavelets import Selections, Wavelet


@operation("Upscale", "upscaled (estimate)")
def upscale(
    image: ImageLike,
    factor: Annotated[Literal[2, 3, 4], Control("How many times larger each side becomes.")] = 2,
    *,
    method: Annotated[
        Any, Control("How detail is found.", methods=METHODS, advanced=True)
    ] = "auto",
    sampling: Annotated[
        Sampling | None,
        Control("A pixel is the mean of its block, as on a sensor, or the block's first pixel."),
    ] = None,
    blur: Annotated[
        float | None,
        Control(
            "The sigma of a Gaussian blur to undo, in the result's pixels.", (0, 8), advanced=True
        ),
    ] = None,
    noise: Noise = None,
    quality: QualityChoice = "balanced",
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Estimate the image on a finer grid. The added detail is inferred, and not measured.

    The result lies exactly over its source. `docs/upscaling.md` describes each parameter.

    Examples
    --------
    >>> import numpy as np
    >>> small = np.random.default_rng(0).random((32, 32))
    >>> large = upscale(small, 2, noise=0)
    >>> bool(np.allclose(large.reshape(32, 2, 32, 2).mean((1, 3)), small, atol=1e-5))
    True
    """
    upscaler = with_quality(method, METHODS, quality)
    sensor = Sensor(int(factor), sampling or upscaler.sampling, blur or 0)
    noise = noise if upscaler.denoises or noise is not None else 0
    models = [found.noise for found in survey(image, None, noise)]
    work = Upscaling(upscaler, sensor, picture_axes(image))
    if noise is None and blur:
        models = [under_blur(model) for model in models]
    elif noise is None:
        models = fit(AliasingDiscount(Footprint(work.axes), models), image)
    levels = fit(ValueScaleEstimator(Footprint(work.axes)), image)
    result = run(work, list(zip(models, levels, strict=True)), image, None, progress, workers)
    stated, measured = noise_record(noise, models)
    parameters = stated | {
        "factor": factor,
        "method": upscaler,
        "sampling": sensor.sampling,
        "blur": blur,
    }
    measured |= {"estimate": True, "acquired_scale": image.scale, "acquired_units": image.units}
    fine = image.with_data(result, with_step(image.provenance, "upscale", parameters, measured))
    return regridded(fine, 1 / factor, -sensor.offset / factor)


@operation("Wavelet bands", "wavelet bands")
def wavelet_bands(
    image: ImageLike,
    *,
    wavelet: Wavelet = "haar",
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Wavelet-NARM's selections R, RA, RZ1, RZ2, RZ3, R1, R2 and R3, along a new first axis."""
    bands = run(Selections(plane_axes(image.axes), wavelet), [None], image, None, progress, workers)
    return stacked_like(
        image, bands, with_step(image.provenance, "wavelet_bands", {"wavelet": wavelet})
    )
