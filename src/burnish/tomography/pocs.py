"""Projection onto convex sets: the rays' constraints, non-negativity and the support."""

import math

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.tomography.angles import view_weights
from burnish.tomography.geometry import Geometry
from burnish.tomography.support import disc, middle_disc, side_for_object

# Chosen by trial.
_SHORTEST_RAY = 4  # pixels. A ray that grazes the support must not take a huge step.
_OVERRUN = 1.3  # The error is least a little after the misfit has fallen to the noise.
_ITERATIONS_PER_ROOT_SIDE = 2.5  # The cap on iterations grows with the root of the image's side.
_NOISE_RUN = 25  # columns over which the noise is taken to be constant
_RUN_BIAS = 1.05  # The squared median of so short a run is too high by about this factor.

_MAD_OF_NORMAL = 0.6745


def pocs(
    views: Floats, geometry: Geometry, size: int, iterations: int | None, progress: Progress
) -> Floats:
    """The attenuation per pixel. Without `iterations`, it stops before it fits the noise."""
    side = max(side_for_object(views, geometry.center), size)
    projector, support = geometry.projector(views.shape[1], side), disc(side)
    lengths = np.maximum(projector.project(support.astype(np.float32)), _SHORTEST_RAY)
    weights = view_weights(geometry.angles)[:, None]
    steps = (weights / weights.sum() / lengths).astype(np.float32)
    noise = -1.0 if iterations else _noise_variance(views)
    done, last = 0, iterations or math.ceil(_ITERATIONS_PER_ROOT_SIDE * math.sqrt(max(side, 100)))
    image = ahead = np.zeros((side, side), np.float32)
    while done < last:
        progress(done / last)
        misfit = views - projector.project(ahead)
        if np.mean(misfit**2) <= noise:
            last = min(last, math.ceil(_OVERRUN * done) + 1)
        # The mean of the projections onto each view's rays, then onto the other two sets.
        previous, image = image, np.maximum(ahead + projector.back_project(misfit * steps), 0)
        image *= support
        ahead = image + done / (done + 3) * (image - previous)  # Nesterov's momentum
        done += 1
    return middle_disc(image, size)


def _noise_variance(views: Floats) -> float:
    """The mean over short runs of columns, since noise grows with attenuation."""
    differences = abs(np.diff(views, 3, axis=1)).ravel() / math.sqrt(20)
    runs = differences[: len(differences) // _NOISE_RUN * _NOISE_RUN].reshape(-1, _NOISE_RUN)
    if not runs.size:
        return 0.0
    return float(np.mean(np.median(runs, axis=1) ** 2)) / _MAD_OF_NORMAL**2 / _RUN_BIAS
