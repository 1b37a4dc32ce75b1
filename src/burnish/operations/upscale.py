"""`burnish.upscale`."""

from typing import Annotated, Any, Literal

from burnish.core.contract import Footprint
from burnish.core.parameters import Control, with_quality
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, picture_axes
from burnish.operations.shared.noise import Noise, fit_noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, QualityChoice, Reporting, Workers
from burnish.operations.shared.placing import regridded
from burnish.resolution import METHODS
from burnish.resolution.noise_discount import AliasingDiscount, under_blur
from burnish.resolution.pipeline import Upscaling
from burnish.resolution.sensor import Sampling, Sensor
from burnish.resolution.value_scale import ValueScaleEstimator


@operation("Upscale", "upscaled (estimate)", preview="exact", keeps_grid=False)
def upscale(
    image: Input,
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
    progress: Reporting = None,
) -> ImageLike:
    """Estimate the image on a finer grid. The added detail is inferred, and not measured.

    The result lies exactly over its source.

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
    models = [each.noise for each in fit_noise(image, None, noise)]
    work = Upscaling(upscaler, sensor, picture_axes(image))
    if noise is None and blur:
        models = [under_blur(model) for model in models]
    elif noise is None:
        models = fit(AliasingDiscount(Footprint(work.axes), models), image)
    scales = fit(ValueScaleEstimator(Footprint(work.axes)), image)
    result = run(work, list(zip(models, scales, strict=True)), image, None, progress, workers)
    acquired = {"estimate": True, "acquired_scale": image.scale, "acquired_units": image.units}
    fine = regridded(image.with_data(result), 1 / factor, -sensor.offset / factor)
    return Outcome(fine, measured_noise(noise, models) | acquired | {"sampling": sensor.sampling})
