"""Low-rank filtering combined with PCA, on groups of similar patches.

The PCA of a centred group is its singular value decomposition, so the paper's two stages are one
shrinkage of the group's components. The first round computes the components from the noisy patches.
Each later round computes them from the current estimate, and feeds some of the noise back (equation
5 of Kushwaha and Singh, 2018).
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import scipy

from burnish.core.arrays import Floats
from burnish.core.parameters import Control, Quality
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.noise.model import NoiseModel
from burnish.patches.canvas import Canvas
from burnish.patches.engine import GuidedImage, filter_groups
from burnish.patches.matching import Search
from burnish.patches.shrinkage import Shrinkage


class Round(NamedTuple):
    """One pass over the image."""

    search: Search
    shrinkage: Shrinkage
    feedback: float = 1.0
    """The share of the noise's amplitude that is fed back into the next round's input."""


# The first round's shrinkage. Noise alone spreads a small group's components over a wide range of
# powers. This gain dips just below zero across that range, so it removes them all and tolerates a
# sigma that is too high.
_FIRST = Shrinkage("patches", ridge=1.7, gain=(1.0, 0.5, -8.1, 6.7), taper=0.3)
# The schedules were chosen by trial. docs/figures.md has their scores and times.
_BEST_CYCLE = (
    (Search(patch=8, group=40, window=64, stride=6, distance_penalty=1e-4), Shrinkage("pixels")),
    (Search(patch=5, group=48, window=64, stride=5, distance_penalty=1e-4), Shrinkage("patches")),
    (Search(patch=6, group=40, window=64, stride=6, distance_penalty=1e-4), Shrinkage("pixels")),
    (Search(patch=7, group=32, window=64, stride=6, distance_penalty=1e-4), Shrinkage("patches")),
)
_SCHEDULES: dict[Quality, tuple[Round, ...]] = {
    "fast": (
        Round(
            Search(8, 16, 16, stride=7, distance_penalty=1.4e-3, cover=2),
            replace(_FIRST, taper=0.6),
        ),
        Round(
            Search(5, 36, 32, stride=5, skip=2, distance_penalty=1e-4, cover=2),
            Shrinkage("pixels", ridge=0.7, taper=0.7),
            0,
        ),
    ),
    "balanced": (
        Round(
            Search(8, 16, 24, stride=7, distance_penalty=5e-4, cover=2), replace(_FIRST, taper=0.9)
        ),
        Round(
            Search(6, 28, 32, stride=6, skip=2, distance_penalty=1.4e-4, cover=1),
            Shrinkage("pixels", ridge=0.42, taper=1.6),
            0.43,
        ),
        Round(
            Search(7, 28, 32, stride=7, distance_penalty=2.5e-4, cover=2),
            Shrinkage("patches", ridge=2.57),
            0.22,
        ),
        Round(
            Search(5, 36, 48, stride=5, skip=2, distance_penalty=8e-5, cover=2),
            Shrinkage("pixels", ridge=3.34, taper=1.6),
            0,
        ),
    ),
    "best": (
        Round(Search(patch=9, group=16, window=48, stride=5, distance_penalty=2e-4), _FIRST),
        *(Round(*_BEST_CYCLE[i % 4], feedback=0.82 * (7 - i) / 8) for i in range(8)),
    ),
}
# In a volume, this takes the place of the shrinkage in the third of the balanced rounds.
_THIRD_IN_VOLUME = Shrinkage("pixels", ridge=2.0)
_HALOS: dict[Quality, int] = {"fast": 12, "balanced": 20, "best": 32}
_COARSE_QUALITY: dict[Quality, Quality] = {"fast": "fast", "balanced": "fast", "best": "balanced"}
_THICK_SLICES = 1.6  # the spacing, in pixels, beyond which two slices in a patch beat three
_RESIDUAL_WINDOW = 25  # pixels over which the remaining noise is measured; chosen by trial


@dataclass(frozen=True)
class LowRank(Denoiser):
    """The best for most images. Groups similar patches and shrinks their principal components.

    References
    ----------
    .. [1] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
           splicing of low rank filter and principal component analysis. Biomedical Research
           29(18).
    """

    name: ClassVar[str] = "lowrank"
    group: ClassVar[str] = "Recommended"
    uses_neighbour_frames: ClassVar[bool] = True
    wants_margin: ClassVar[bool] = True

    patch: Annotated[int | None, Control("Patch width, in pixels.", (4, 16))] = None
    window: Annotated[int | None, Control("Search window width, in pixels.", (8, 128))] = None

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        extra = max((self.window or 0) // 2, self.patch or 0)
        return max(_HALOS[self.quality or "balanced"], extra + 4)

    @property
    def dims_spots(self) -> bool:
        """It does, but `fast` skips the correction to save time."""
        return self.quality != "fast"

    def coarser_scales(self, noise: NoiseModel) -> int:
        """Patches are too small to see the low frequencies of strong noise."""
        return 0 if self.quality == "fast" and noise.is_white else 2

    def denoise(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Denoise every colour component, with patches matched on the first."""
        quality = self.quality or "balanced"
        quality = _COARSE_QUALITY[quality] if conditions.scale else quality
        rounds = self._rounds(quality, conditions, noisy.shape[1])
        height, width = noisy.shape[2:]
        least = max(step.search.least_side for step in rounds)
        if min(height, width) < least:
            short = [(0, 0)] * 2 + [(0, max(least - side, 0)) for side in (height, width)]
            noisy = np.pad(noisy, short, "symmetric")
        canvas = Canvas(*noisy.shape[1:])
        parts = [_Component(canvas, canvas.flatten(frames)) for frames in noisy]
        for index, (search, shrinkage, feedback) in enumerate(rounds):
            if index > 1 and quality == "best":
                for part in parts:
                    part.remeasure(feedback)
            matched_on = parts[0].estimate if index == 1 else parts[0].fed_back
            images = [part.guided(search.patch) for part in parts]
            share = progress.step(index, len(rounds))
            estimates = filter_groups(canvas, matched_on, images, search, shrinkage, share)
            for part, estimate in zip(parts, estimates, strict=True):
                part.feed_back(estimate, feedback)
        return np.array([canvas.view(part.estimate)[:, :height, :width] for part in parts])

    def _rounds(self, quality: Quality, conditions: Conditions, frames: int) -> list[Round]:
        rounds = []
        for index, step in enumerate(_SCHEDULES[quality]):
            search = replace(step.search, phase=index)
            if frames > 1:
                search = _search_in_stack(search, frames, conditions)
            if conditions.scale:
                search = replace(search, group=search.group * 3 // 2)
            search = _resized(search, self.patch or search.patch)
            search = replace(search, window=self.window or search.window)
            is_third = search.depth == 3 and quality == "balanced" and index == 2
            shrinkage = _THIRD_IN_VOLUME if is_third else step.shrinkage
            rounds.append(Round(search, shrinkage, step.feedback))
        return rounds


def _search_in_stack(search: Search, frames: int, conditions: Conditions) -> Search:
    """Extend the search to neighbouring frames, and in a Z-stack make the patches 3D.

    Patches and windows are as near to cubes as the voxels allow. The sizes were chosen by trial, on
    MRI and confocal volumes with slices from a third of a pixel to five pixels apart.
    """
    spacing = conditions.slice_spacing
    depth = (2 if spacing > _THICK_SLICES else 3) if conditions.is_volume else 1
    is_cubic = depth == 3 and frames > 2 * depth
    depth = min(depth, frames)
    search = _resized(search, max(round(search.patch / depth**0.4), 3))
    if is_cubic:
        window, penalty = max(search.window // 4, 8), 12 * search.distance_penalty
        search = replace(search, window=window, reach=3, distance_penalty=penalty)
    else:
        search = replace(search, window=max(search.window // 2, 16), reach=2)
    search = replace(search, depth=depth, skip=1)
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

    def guided(self, patch: int) -> GuidedImage:
        variance = self._canvas.blank()
        variance[:] = np.square(self._noise_left)
        if np.ndim(self._noise_left):  # The engine reads a patch's noise at its corner.
            variance = np.roll(variance, -(patch // 2) * (self._canvas.pitch + 1))
        return GuidedImage(self.fed_back, self.estimate, variance)

    def feed_back(self, estimate: Floats, feedback: float) -> None:
        self.estimate = estimate
        if 0 < feedback < 1:
            self.fed_back = estimate + feedback / self._noise_left * (self.fed_back - estimate)
            self._noise_left = feedback

    def remeasure(self, next_feedback: float) -> None:
        """Estimate the noise that remains around each pixel, from how much was removed there."""
        removed = self._canvas.view(self._observed - self.fed_back)
        power = scipy.ndimage.uniform_filter(removed**2, _RESIDUAL_WINDOW, axes=(1, 2))
        left = self._canvas.flatten(1 - np.sqrt(np.maximum(power, 0)))
        self._noise_left = np.maximum(left, next_feedback + 0.01)
