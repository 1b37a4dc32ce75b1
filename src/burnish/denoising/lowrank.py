"""Low-rank filtering combined with PCA, on groups of similar patches.

The PCA of a centred group is its singular value decomposition, so the paper's two stages are one
shrinkage of the group's components. The first round computes the components from the noisy patches.
Each later round computes them from the current estimate, and feeds some of the noise back (equation
5 of Kushwaha and Singh, 2018).
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
import scipy

from burnish.core.arrays import Floats
from burnish.core.parameters import Control, Quality
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.schedules import COARSE, PLANES, VOLUMES, Round
from burnish.noise.model import NoiseModel
from burnish.patches.canvas import Canvas
from burnish.patches.engine import GuidedImage, filter_groups
from burnish.patches.matching import Search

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
        for index, (search, shrinkage, feedback, for_colour) in enumerate(rounds):
            if index > 1 and quality == "best":
                for part in parts:
                    part.remeasure(feedback)
            matched_on = parts[0].estimate if index == 1 else parts[0].fed_back
            active = parts if for_colour else parts[:1]
            images = [
                part.guided(search.patch, for_colour if i else 1) for i, part in enumerate(active)
            ]
            share = progress.step(index, len(rounds))
            estimates = filter_groups(canvas, matched_on, images, search, shrinkage, share)
            for part, estimate in zip(active, estimates, strict=True):
                part.feed_back(estimate, feedback)
        return np.array([canvas.view(part.estimate)[:, :height, :width] for part in parts])

    def _rounds(self, quality: Quality, conditions: Conditions, frames: int) -> list[Round]:
        is_volume = conditions.is_volume and frames > 1
        is_coarse = conditions.scale and quality == "fast" and not is_volume
        schedule = COARSE if is_coarse else (VOLUMES if is_volume else PLANES)[quality]
        is_thick, rounds = conditions.slice_spacing > _THICK_SLICES, []
        for index, step in enumerate(schedule):
            search = step.search
            if is_volume and (is_thick or frames <= 2 * search.depth):
                search = _flattened(search)
            elif frames > 1 and not is_volume:
                search = replace(search, window=max(search.window // 2, 16), reach=2, skip=1)
            search, window = _resized(search, self.patch), self.window or search.window
            group = search.group * 3 // 2 if conditions.scale and not is_coarse else search.group
            search = replace(search, window=window, group=min(group, window**2), phase=index)
            rounds.append(step._replace(search=search))
        return rounds


def _flattened(search: Search) -> Search:
    """For thick slices, or few: as near to cubes as the voxels allow."""
    wider, penalty = _resized(search, search.patch + 1), search.distance_penalty / 12
    return replace(wider, depth=2, window=16, reach=2, skip=1, distance_penalty=penalty)


def _resized(search: Search, patch: int | None) -> Search:
    if not patch:
        return search
    return replace(search, patch=patch, stride=max(round(search.stride * patch / search.patch), 1))


class _Component:
    """The state of one colour component between rounds."""

    def __init__(self, canvas: Canvas, observed: Floats) -> None:
        self._canvas, self._observed = canvas, observed
        self.estimate = self.fed_back = observed
        self._noise_left: Floats | float = 1.0

    def guided(self, patch: int, ridge_factor: float) -> GuidedImage:
        variance = self._canvas.blank()
        variance[:] = ridge_factor * np.square(self._noise_left)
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
