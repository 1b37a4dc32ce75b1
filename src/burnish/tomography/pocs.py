"""Projection onto convex sets: the rays' constraints, non-negativity and the support."""

import math

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.progress import Progress
from burnish.tomography.angles import view_weights
from burnish.tomography.fbp import disc, overhang
from burnish.tomography.projector import Projector

_SHORTEST_RAY = 4  # pixels; a ray that grazes the support must not take a huge step
_OVERRUN = 1.3  # The error is least a little after the misfit has fallen to the noise.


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
    margin = max(math.ceil(_reach(views.mean(axis=0), center) - size / 2), 0)
    side = size + 2 * margin
    projector, support = Projector(angles, views.shape[1], center, side), disc(side)
    lengths = np.maximum(projector.project(support.astype(np.float32)), _SHORTEST_RAY)
    weights = view_weights(angles)[:, None]
    steps = (weights / weights.sum() / lengths).astype(np.float32)
    noise = -1.0 if iterations else _noise_variance(views)
    done, last = 0, iterations or math.ceil(2.5 * math.sqrt(max(side, 100)))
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


def _reach(profile: Floats, center: float) -> float:
    """How far from the axis the object goes, on the detector and beyond it."""
    width, solid = len(profile), np.flatnonzero(profile > 0.05 * profile.max())
    if not solid.size:
        return 0
    first = solid[0] or -overhang(profile, width // 2)
    last = solid[-1] + (solid[-1] == width - 1) * overhang(profile[::-1], width // 2)
    return float(max(center - first, last - center))


def _noise_variance(views: Floats) -> float:
    """The mean over short runs of columns, since noise grows with attenuation."""
    bends = abs(np.diff(views, 3, axis=1)).ravel() / math.sqrt(20)
    runs = bends[: len(bends) // 25 * 25].reshape(-1, 25)
    return float(np.mean(np.median(runs, axis=1) ** 2)) / 0.6745**2 / 1.05 if runs.size else 0.0
