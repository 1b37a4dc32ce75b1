"""The splice of low-rank filtering and PCA (Kushwaha and Singh, 2018).

The PCA of a centred group of similar patches is its singular value decomposition, so the splice
is one shrinkage of the group's components. A first pass takes them from the noisy patches. Each
later round takes them from the estimate so far, and feeds some of the noise back (equation 5).
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control, Quality
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.noise.model import NoiseModel
from burnish.patches.canvas import Canvas
from burnish.patches.engine import Channel, filter_groups
from burnish.patches.matching import Search
from burnish.patches.shrinkage import Shrinkage


class Round(NamedTuple):
    """One pass over the image."""

    search: Search
    shrinkage: Shrinkage
    kept: float = 0.0
    """The share of the noise's amplitude that is fed back for the next round."""


# Noise alone spreads a small group's components over a wide range of powers. This gain dips just
# below zero across that range, so it removes them all and forgives a sigma that is too high.
_SELF_GUIDED = Shrinkage("patches", 1.7, (1.0, 0.5, -8.1, 6.7), taper=0.3)
_BEST_CYCLE = (
    (Search(8, 40, 64, 6, nearness=1e-4), Shrinkage("pixels")),
    (Search(5, 48, 64, 5, nearness=1e-4), Shrinkage("patches")),
    (Search(6, 40, 64, 6, nearness=1e-4), Shrinkage("pixels")),
    (Search(7, 32, 64, 6, nearness=1e-4), Shrinkage("patches")),
)
_SCHEDULES: dict[Quality, tuple[Round, ...]] = {
    "fast": (
        Round(Search(8, 16, 16, 7, nearness=8e-4), _SELF_GUIDED, 1.0),
        Round(Search(5, 28, 16, 5, skip=2, nearness=1e-3), Shrinkage("pixels", 0.5, taper=1.3)),
    ),
    "balanced": (
        Round(Search(8, 16, 24, 7, nearness=5e-4), _SELF_GUIDED, 1.0),
        Round(Search(6, 32, 32, 6, skip=2, nearness=2.5e-4), Shrinkage("pixels", 0.42), 0.5),
        Round(Search(7, 32, 32, 7, nearness=2.5e-4), Shrinkage("patches", 1.33), 0.22),
        Round(Search(5, 32, 32, 5, nearness=2.5e-4), Shrinkage("pixels", 2.4)),
    ),
    "best": (
        Round(Search(9, 16, 48, 5, nearness=2e-4), _SELF_GUIDED, 1.0),
        *(Round(*_BEST_CYCLE[i % 4], 0.82 * (7 - i) / 8) for i in range(8)),
    ),
}
_HALOS: dict[Quality, int] = {"fast": 12, "balanced": 20, "best": 32}
_AT_COARSER_SCALES: dict[Quality, Quality] = {
    "fast": "fast",
    "balanced": "fast",
    "best": "balanced",
}
_RESIDUAL_WINDOW = 25


@dataclass(frozen=True)
class LowRank(Denoiser):
    """The best for most images. Groups similar patches and shrinks their principal components."""

    name: ClassVar[str] = "lowrank"
    group: ClassVar[str] = "Recommended"
    matches_across: ClassVar[bool] = True
    wants_margin: ClassVar[bool] = True

    patch: Annotated[int | None, Control("The side of a patch, in pixels.", (4, 16))] = None
    window: Annotated[int | None, Control("The side of the search window.", (8, 128))] = None

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        extra = max((self.window or 0) // 2, self.patch or 0)
        return max(_HALOS[self.quality or "balanced"], extra + 4)

    @property
    def dims_spots(self) -> bool:
        """It does, but `fast` has no time to spare for that."""
        return self.quality != "fast"

    def coarser_scales(self, noise: NoiseModel) -> int:
        """Patches are too small to see the low frequencies of strong noise."""
        return 0 if self.quality == "fast" and noise.is_white else 2

    def denoise(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Estimate every component from groups that are matched on the first."""
        quality = self.quality or "balanced"
        quality = _AT_COARSER_SCALES[quality] if conditions.scale else quality
        rounds = self._rounds(quality, conditions, noisy.shape[1])
        height, width = noisy.shape[2:]
        least = max(step.search.least_side for step in rounds)
        if min(height, width) < least:
            short = [(0, 0)] * 2 + [(0, max(least - side, 0)) for side in (height, width)]
            noisy = np.pad(noisy, short, "symmetric")
        canvas = Canvas(*noisy.shape[1:])
        parts = [_Component(canvas, canvas.flatten(frames)) for frames in noisy]
        for index, (search, shrinkage, kept) in enumerate(rounds):
            if index > 1 and quality == "best":
                for part in parts:
                    part.remeasure(kept)
            matched_on = parts[0].estimate if index == 1 else parts[0].fed_back
            channels = [part.channel(search.patch) for part in parts]
            share = progress.step(index, len(rounds))
            estimates = filter_groups(canvas, matched_on, channels, search, shrinkage, share)
            for part, estimate in zip(parts, estimates, strict=True):
                part.feed_back(estimate, kept)
        return np.array([canvas.view(part.estimate)[:, :height, :width] for part in parts])

    def _rounds(self, quality: Quality, conditions: Conditions, frames: int) -> list[Round]:
        rounds = []
        for index, step in enumerate(_SCHEDULES[quality]):
            search = replace(step.search, phase=index)
            if frames > 1:
                search = _across_frames(search, frames if conditions.is_volume else 1)
            if conditions.scale:
                search = replace(search, group=search.group * 3 // 2)
            search = _resized(search, self.patch or search.patch)
            rounds.append(
                step._replace(search=replace(search, window=self.window or search.window))
            )
        return rounds


def _across_frames(search: Search, deepest: int) -> Search:
    """The window grows into neighbouring frames, and in a volume so do the patches."""
    depth = min(3, deepest)
    search = _resized(search, max(round(search.patch / depth**0.4), 3))
    search = replace(search, window=max(search.window // 2, 16), reach=2, depth=depth, skip=1)
    if depth == 1:
        return search
    return replace(search, group=search.group * 5 // 4, stride=max(search.stride - 1, 3))


def _resized(search: Search, patch: int) -> Search:
    return replace(search, patch=patch, stride=max(round(search.stride * patch / search.patch), 1))


class _Component:
    """The state of one colour component between rounds."""

    def __init__(self, canvas: Canvas, observed: Floats) -> None:
        self._canvas, self._observed = canvas, observed
        self.estimate = self.fed_back = observed
        self._noise_left: Floats | float = 1.0

    def channel(self, patch: int) -> Channel:
        variance = self._canvas.blank()
        variance[:] = np.square(self._noise_left)
        if np.ndim(self._noise_left):  # The engine reads a patch's noise at its corner.
            variance = np.roll(variance, -(patch // 2) * (self._canvas.pitch + 1))
        return Channel(self.fed_back, self.estimate, variance)

    def feed_back(self, estimate: Floats, kept: float) -> None:
        self.estimate = estimate
        if 0 < kept < 1:
            self.fed_back = estimate + kept / self._noise_left * (self.fed_back - estimate)
            self._noise_left = kept

    def remeasure(self, next_kept: float) -> None:
        """Find the noise that remains around each pixel, from how much was taken away there."""
        from scipy import ndimage

        removed = self._canvas.view(self._observed - self.fed_back)
        power = ndimage.uniform_filter(removed**2, _RESIDUAL_WINDOW, axes=(1, 2))
        left = self._canvas.flatten(1 - np.sqrt(np.maximum(power, 0)))
        self._noise_left = np.maximum(left, next_kept + 0.01)
