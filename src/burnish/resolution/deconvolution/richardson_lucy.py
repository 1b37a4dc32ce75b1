"""Richardson-Lucy deconvolution, accelerated, and stopped before it starts to fit the noise."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.resolution.deconvolution.blur import Blur
from burnish.resolution.deconvolution.deconvolver import Deconvolver, Observation

_MOST_FOUND = 100  # iterations. Accelerated, they do the work of about a thousand.
_PATIENCE = 3  # iterations without a better prediction
_SPLIT = 0.5  # The sigma of the noise that is added for validation, over the image's own.
# A part of the scene that sends less of its light into the image takes shorter steps, since it is
# known from few photons.
_LEAST_SEEN = 0.2
_SIGNED_GROUND = -5.0  # sigmas below the darkest area, in an image that has negative values
_TINY = 1e-6  # of the noise's sigma, against division by zero


@dataclass(frozen=True)
class RichardsonLucy(Deconvolver):
    """The classic method, which reviewers know. Quicker, but it leaves noise and sharpens it.

    The iteration is that of [1]_ and [2]_, accelerated as in [3]_.

    References
    ----------
    .. [1] Richardson, W. H. (1972). Bayesian-based iterative method of image restoration. Journal
       of the Optical Society of America 62, 55-59.
    .. [2] Lucy, L. B. (1974). An iterative technique for the rectification of observed
       distributions. The Astronomical Journal 79, 745-754.
    .. [3] Biggs, D. S. C. and Andrews, M. (1997). Acceleration of iterative image restoration
       algorithms. Applied Optics 36, 1766-1775.
    """

    name: ClassVar[str] = "richardson-lucy"
    group: ClassVar[str] = "Baseline"

    iterations: Annotated[
        int | None, Control("Left out, it stops where it would start to fit the noise.", (1, 1000))
    ] = None

    @property
    def needs_noise(self) -> bool:
        """Only to know when to stop."""
        return self.iterations is None

    def iterations_for(self, crop: Observation) -> int:
        """As stated, or else by cross-validation."""
        return self.iterations or best_iterations(crop, _MOST_FOUND)

    def deconvolve(self, seen: Observation, iterations: int, progress: Progress) -> NDArray[Any]:
        """Iterate."""
        scene = richardson_lucy(seen, iterations, progress)[seen.blur.window]
        return seen.exposure.restored(scene, seen.pixels.dtype)


def richardson_lucy(seen: Observation, iterations: int, progress: Progress) -> Floats:
    """The scene with its margins, on the exposure's scale."""
    counts, ground = _counts(seen)
    scenes = _iterations(counts, seen.blur)
    for done in range(iterations):
        progress(done / iterations)
        scene = next(scenes)
    return scene + ground


def best_iterations(seen: Observation, most: int) -> int:
    """When to stop, by cross-validation.

    Noise that is added to one copy and taken from another makes their errors independent. The
    iteration on the first is stopped where it best predicts the second.
    """
    (counts, ground), blur = _counts(seen), seen.blur
    sigmas = np.sqrt(seen.exposure.variance(blur(blur.scene_from(counts)) + ground))
    added = sigmas * np.random.default_rng(0).standard_normal(counts.shape, np.float32)
    fitted, kept_back = np.maximum(counts + _SPLIT * added, 0), counts - added / _SPLIT
    errors: list[float] = []
    for scene in itertools.islice(_iterations(fitted, blur), most):
        errors.append(np.square((blur(scene) - kept_back * blur.known) / sigmas).sum(dtype=float))
        if len(errors) - np.argmin(errors) > _PATIENCE:
            break
    return int(np.argmin(errors)) + 1


def _counts(seen: Observation) -> tuple[Floats, float]:
    """Values of 0 or more, and what they count from on the exposure's scale."""
    least = seen.exposure.least
    ground = float(seen.exposure.scaled(least)) if np.isfinite(least) else _SIGNED_GROUND
    return np.maximum(seen.exposure.scaled(seen.pixels) - ground, 0), ground


def _iterations(observed: Floats, blur: Blur) -> Iterator[Floats]:
    """The scene after each iteration, without end."""
    seen = blur.adjoint(np.ones_like(observed))
    per_seen = 1 / np.maximum(seen, _LEAST_SEEN)
    # This is what the first iteration makes of an even scene, but with mirrored margins.
    smoothed = np.where(blur.known, blur(blur.scene_from(observed)), observed)
    scene = predicted = np.maximum(blur.scene_from(smoothed), _TINY)
    last_step = None
    while True:
        step = blur.adjoint(observed / np.maximum(blur(predicted), _TINY) - 1)
        step *= per_seen
        np.maximum(step, -1, out=step)
        step *= predicted
        previous, scene = scene, predicted + step
        yield scene
        # Steps that keep their direction can be run ahead of.
        speed = (
            0 if last_step is None else _dot(step, last_step) / (_dot(last_step, last_step) or 1)
        )
        predicted, last_step = scene - previous, step
        predicted *= min(max(speed, 0), 1)
        predicted += scene
        np.maximum(predicted, scene / 2, out=predicted)


def _dot(one: Floats, other: Floats) -> float:
    return float(np.einsum("...i,...i", one, other).sum(dtype=float))
