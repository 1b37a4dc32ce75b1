"""`burnish.noise_map`."""

from dataclasses import replace

from burnish.core.acquisition import Channel
from burnish.denoising.mapping import NoiseMapping
from burnish.execution.methods import run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, as_mask, in_grey, picture_axes
from burnish.operations.shared.noise import Noise, fit_noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, MaskImage, Reporting, Workers


@operation("Noise map", "noise level", keeps_values=False, preview="exact", has_command=False)
def noise_map(
    image: Input,
    *,
    noise: Noise = None,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Show the sigma of the noise at each pixel, as the filters take it to be.

    It is 0 in padding and outside the mask. An RGB image gives one grey map.

    Examples
    --------
    >>> import numpy as np
    >>> rising = np.random.default_rng(0).normal(size=(256, 256)) * np.linspace(2, 8, 256)
    >>> sigmas = noise_map(rising)
    >>> round(float(sigmas[:, 43].mean())), round(float(sigmas[:, 170].mean()))
    (3, 6)
    """
    marked = as_mask(mask, image)
    models = [each.noise for each in fit_noise(image, marked, noise)]
    sigmas = run(NoiseMapping(picture_axes(image)), models, image, marked, progress, workers)
    names = tuple(Channel(each.name) for each in image.channels)
    grey, _ = in_grey(replace(image.with_data(sigmas), channels=names), None)
    return Outcome(grey, measured_noise(noise, models))
