"""Projection onto convex sets: the rays' constraints, non-negativity and the support."""

import math

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.progress import Progress
from burnish.tomography.angles import view_weights
from burnish.tomography.fbp import disc, overhang
from burnish.tomography.projector import Projector

# Chosen by trial.
_SHORTEST_RAY = 4  # pixels. A ray that grazes the support must not take a huge step.
_OVERRUN = 1.3  # The error is least a little after the misfit has fallen to the noise.
_ITERATIONS_PER_ROOT_SIDE = 2.5  # The cap on iterations grows with the root of the image's side.
_OBJECT_LEVEL = 0.05  # the share of the peak attenuation from which a column shows the object
_NOISE_RUN = 25  # columns over which the noise is taken to be constant
_RUN_BIAS = 1.05  # The squared median of so short a run is too high by about this factor.

_MAD_OF_NORMAL = 0.6745


def pocs(
    views: Floats,
    angles: Doubles,
    center: float,
    size: int,
    iterations: int | None,
    progress: Progress,
) -> Floats:
    """The attenuation per pixel. Without `iterations`, it stops before it fits the noise."""
    # Whatever the rays pass through needs a place in the image, or it piles up at the rim.
    margin = max(math.ceil(_object_radius(views.mean(axis=0), center) - size / 2), 0)
    side = size + 2 * margin
    projector, support = Projector(angles, views.shape[1], center, side), disc(side)
    lengths = np.maximum(projector.project(support.astype(np.float32)), _SHORTEST_RAY)
    weights = view_weights(angles)[:, None]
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
    return np.asarray(image[margin : margin + size, margin : margin + size] * disc(size))


def _object_radius(profile: Floats, center: float) -> float:
    """How far from the axis the object goes, on the detector and beyond it."""
    width, in_object = len(profile), np.flatnonzero(profile > _OBJECT_LEVEL * profile.max())
    if not in_object.size:
        return 0
    first = in_object[0] or -overhang(profile, width // 2)
    last = in_object[-1]
    if last == width - 1:
        last += overhang(profile[::-1], width // 2)
    return float(max(center - first, last - center))


def _noise_variance(views: Floats) -> float:
    """The mean over short runs of columns, since noise grows with attenuation."""
    differences = abs(np.diff(views, 3, axis=1)).ravel() / math.sqrt(20)
    runs = differences[: len(differences) // _NOISE_RUN * _NOISE_RUN].reshape(-1, _NOISE_RUN)
    if not runs.size:
        return 0.0
    return float(np.mean(np.median(runs, axis=1) ** 2)) / _MAD_OF_NORMAL**2 / _RUN_BIAS
