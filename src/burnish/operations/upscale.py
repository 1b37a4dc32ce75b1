"""`burnish.upscale`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any

from burnish.core.contract import Footprint
from burnish.core.image import Image
from burnish.core.parameters import Control, with_quality
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.factors import WHOLE_FACTORS, Factor, factors_for
from burnish.operations.shared.inputs import ImageLike, picture_axes
from burnish.operations.shared.noise import Noise, fit_noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, QualityChoice, Reporting, Workers
from burnish.operations.shared.placing import regridded
from burnish.resolution import METHODS
from burnish.resolution.noise_discount import AliasingDiscount, under_blur
from burnish.resolution.pipeline import Upscaling
from burnish.resolution.sensor import AxisSensor, Profile, Sampling, Sensor
from burnish.resolution.value_scale import ValueScaleEstimator

_THICKEST = 10  # times the step between slices, and the thinnest is as many times less


@operation("Upscale", "upscaled (estimate)", preview="exact", keeps_grid=False)
def upscale(
    image: Input,
    factor: Factor = 2,
    *,
    method: Annotated[
        Any, Control("How detail is found.", methods=METHODS, advanced=True)
    ] = "auto",
    sampling: Annotated[
        Sampling | None,
        Control("A pixel is the mean of its block, as on a sensor, or the block's first pixel."),
    ] = None,
    profile: Annotated[
        Profile,
        Control(
            "How a thick slice weighs what lies in it. 2D MRI is near gaussian.", advanced=True
        ),
    ] = "box",
    thickness: Annotated[
        float | None,
        Control(
            "Of a slice, in the image's units, where slices overlap or have gaps.",
            (0, math.inf),
            advanced=True,
        ),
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

    The result lies exactly over its source. `factor` is 2, 3 or 4 for both sides of each plane,
    or one for each axis that is named, as in `{"Z": 3}`, or `"isotropic"` for cubic voxels.

    Examples
    --------
    >>> import numpy as np
    >>> small = np.random.default_rng(0).random((32, 32))
    >>> large = upscale(small, 2, noise=0)
    >>> bool(np.allclose(large.reshape(32, 2, 32, 2).mean((1, 3)), small, atol=1e-5))
    True
    >>> upscale(np.ones((5, 32, 32)), {"Z": 3}, axes="ZYX").shape
    (15, 32, 32)
    """
    upscaler = with_quality(method, METHODS, quality)
    factors = factors_for(factor, image)
    is_square = len(factors) == 2 and set(factors.values()) in [{each} for each in WHOLE_FACTORS]
    if not (is_square or upscaler.takes_any_factors):
        raise ValueError(
            f"The {upscaler.name} method enlarges both sides of a plane by 2, 3 or 4. "
            "Leave `method` out for other factors."
        )
    sampling = sampling or upscaler.sampling
    along = {
        axis: AxisSensor(times, sampling, blur or 0) if times > 1 else AxisSensor()
        for axis, times in factors.items()
    }
    if profile != "box" or thickness is not None:
        across = _slice_axis(factors, image)
        steps = _steps(thickness, image, across)
        along[across] = replace(along[across], profile=profile, thickness=steps)
    noise = noise if upscaler.denoises or noise is not None else 0
    models, planes = (
        [each.noise for each in fit_noise(image, None, noise)],
        Footprint(picture_axes(image)),
    )
    if noise is None and blur:
        models = [under_blur(model) for model in models]
    elif noise is None:
        models = fit(AliasingDiscount(planes, models), image)
    states = list(zip(models, fit(ValueScaleEstimator(planes), image), strict=True))
    tile_axes = "".join(factors) + ("S" if "S" in image.axes else "")
    work = Upscaling(upscaler, Sensor(tuple(along.values())), tile_axes, image.axes)
    result = image.with_data(run(work, states, image, None, progress, workers))
    grids = {a: (1 / float(each.factor), -each.offset / each.factor) for a, each in along.items()}
    acquired = {"estimate": True, "acquired_scale": image.scale, "acquired_units": image.units}
    measured = measured_noise(noise, models) | acquired | {"sampling": sampling}
    return Outcome(regridded(result, grids), measured)


def _slice_axis(factors: Mapping[str, int | Fraction], image: Image) -> str:
    """Of the axes that get finer, the coarsest. Without a scale, that of the largest factor."""
    coarseness = {
        axis: (abs(image.scale[image.axes.index(axis)]), times)
        for axis, times in factors.items()
        if times > 1
    }
    axis = max(coarseness, key=coarseness.__getitem__, default="")
    is_tied = list(coarseness.values()).count(coarseness.get(axis, (0, 0))) != 1
    if is_tied and axis != "Z":
        raise ValueError(
            "`profile` and `thickness` describe slices, and this factor makes none thinner. "
            "Leave them out, or give a factor such as z=3 or isotropic."
        )
    return axis


def _steps(thickness: float | None, image: Image, axis: str) -> float:
    """A slice's thickness, in steps between slices."""
    step = abs(image.scale[image.axes.index(axis)])
    if thickness is not None and not 1 / _THICKEST <= thickness / step <= _THICKEST:
        raise ValueError(
            f"Slices that are {step:g} apart cannot be {thickness:g} thick. "
            "Give `thickness` in the unit of the image's scale."
        )
    return 1 if thickness is None else thickness / step
