"""A denoiser as the prior of an inverse problem.

What the measurements leave open is wrong in a way that looks like noise. So denoising and
restoring the measurements alternate, at a falling noise level (Tirer and Giryes, 2019).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.canvas import Canvas
from burnish.patches.engine import Channel, filter_groups
from burnish.patches.matching import Search
from burnish.patches.shrinkage import Shrinkage

RANGE = 200.0
"""What an image's range of values is scaled to. Noise levels and thresholds are on this scale."""

Prior = Callable[[Floats, int, float, Progress], Floats]
"""Denoises planes of unit noise, given the round's number and the share of rounds still to come."""

_PLAIN_ROUNDS = 3  # at the end, so that nothing is left overshot


@dataclass(frozen=True)
class Schedule:
    """How the rounds go. Without the last three fields they would need to be several times more."""

    rounds: int
    sigmas: tuple[float, float]
    """The first and the last."""
    overshoot: float = 1.0
    """Multiplies what the denoiser changes."""
    momentum: float = 0.0
    memory: float = 0.0
    """The share of the running disagreement with the measurements that is fed back, as in ADMM."""

    def solve(
        self,
        start: Floats,
        project: Callable[[Floats, float], Floats],
        prior: Prior,
        progress: Progress,
    ) -> Floats:
        """Planes that fit the measurements, which `project` restores at a given noise level."""
        estimate = ahead = start
        residual = np.zeros_like(start)
        for done, sigma in enumerate(np.geomspace(*self.sigmas, self.rounds).tolist()):
            left, share = 1 - done / (self.rounds - 1), progress.step(done, self.rounds)
            denoised = sigma * prior((ahead + residual) / sigma, done, left, share)
            if done < self.rounds - _PLAIN_ROUNDS:
                denoised = ahead + self.overshoot * (denoised - ahead)
            previous, estimate = estimate, project(denoised, sigma)
            residual = self.memory * (residual + estimate - denoised)
            ahead = estimate + self.momentum * (estimate - previous)
        return estimate


@dataclass(frozen=True)
class LowRankPrior:
    """Groups of similar patches have few components."""

    search: Search
    blur: float = 1.0
    """Of the image on which the first round matches, since aliasing misleads. It falls to zero."""

    def __call__(self, planes: Floats, number: int, left: float, progress: Progress) -> Floats:
        """One pass of the patch engine, with groups from the first plane."""
        from scipy import ndimage

        height, width = planes.shape[1:]
        short = [(0, max(self.search.least_side - side, 0)) for side in (height, width)]
        padded = np.pad(planes, [(0, 0), *short], "symmetric")
        canvas = Canvas(1, *padded.shape[1:])
        unit, flats = canvas.flatten(1), map(canvas.flatten, padded)
        guide = canvas.flatten(ndimage.gaussian_filter(padded[0], self.blur * left, truncate=3))
        channels = [Channel(flat, flat, unit) for flat in flats]
        search = replace(self.search, phase=number)
        results = filter_groups(canvas, guide, channels, search, Shrinkage("pixels"), progress)
        return np.array([canvas.view(result)[0, :height, :width] for result in results])
