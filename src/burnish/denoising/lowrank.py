"""The splice of low-rank filtering and PCA (Kushwaha and Singh, 2018).

The PCA of a centred group of similar patches is its singular value decomposition, so the splice
is one shrinkage of the group's components. A first pass takes them from the noisy patches. Each
later round takes them from the estimate so far, and feeds some of the noise back (equation 5).
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from burnish.arrays import Floats, Tick, portion
from burnish.controls import Control, Quality, check_fields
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
_RESIDUAL_WINDOW = 25


@dataclass(frozen=True)
class LowRank:
    """Groups similar patches and shrinks their principal components. The best for most images."""

    name: ClassVar[str] = "lowrank"

    patch: Annotated[int | None, Control("The side of a patch, in pixels.", (4, 16))] = None
    window: Annotated[int | None, Control("The side of the search window.", (8, 128))] = None
    quality: Quality | None = None

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def halo(self) -> int:
        """The context that a tile needs."""
        extra = max((self.window or 0) // 2, self.patch or 0)
        return max(_HALOS[self.quality or "balanced"], extra + 4)

    def denoise(self, noisy: Floats, tick: Tick) -> Floats:
        """Estimate a plane whose noise is white, with unit variance."""
        rounds = self._rounds()
        height, width = noisy.shape
        least = max(step.search.least_side for step in rounds)
        noisy = np.pad(noisy, [(0, max(least - side, 0)) for side in noisy.shape], "symmetric")
        canvas = Canvas(1, *noisy.shape)
        observed = estimate = fed_back = canvas.flatten(noisy)
        left: Floats | float = 1.0
        for index, (search, shrinkage, kept) in enumerate(rounds):
            if index > 1 and self.quality == "best":
                left = _noise_left(canvas, observed - fed_back, kept)
            variance = canvas.blank() + np.square(left, dtype=np.float32)
            variance = np.roll(variance, -(search.patch // 2) * (canvas.pitch + 1))
            (estimate,) = filter_groups(
                canvas,
                estimate if index == 1 else fed_back,
                [Channel(fed_back, estimate, variance)],
                search,
                shrinkage,
                portion(tick, index, len(rounds)),
            )
            if 0 < kept < 1:
                fed_back, left = estimate + kept / left * (fed_back - estimate), kept
        return canvas.view(estimate)[0, :height, :width]

    def _rounds(self) -> list[Round]:
        rounds = []
        for index, step in enumerate(_SCHEDULES[self.quality or "balanced"]):
            patch, window = self.patch or step.search.patch, self.window or step.search.window
            stride = max(step.search.stride * patch // step.search.patch, 1)
            search = replace(step.search, patch=patch, window=window, stride=stride, phase=index)
            rounds.append(step._replace(search=search))
        return rounds


def _noise_left(canvas: Canvas, removed: Floats, next_kept: float) -> Floats:
    """The noise that remains around each pixel, from how much has been taken away there."""
    from scipy import ndimage

    power = ndimage.uniform_filter(canvas.view(removed) ** 2, _RESIDUAL_WINDOW, axes=(1, 2))
    return np.maximum(canvas.flatten(1 - np.sqrt(np.maximum(power, 0))), next_kept + 0.01)
