"""Filling marked damage with what the prior finds likeliest."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats, Mask, float_type
from burnish.core.contract import Footprint, Tile
from burnish.core.parameters import Quality
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.denoising.denoiser import Conditions
from burnish.denoising.mixtures.local import ScaleMixture
from burnish.denoising.volumes import as_volume
from burnish.noise.model import NoiseModel
from burnish.patches.matching import Search
from burnish.resolution.prior import LowRankPrior, Prior, Schedule
from burnish.resolution.value_scale import ValueScale

_CONTEXT = 32  # pixels
_EFFORT: dict[Quality, float] = {"fast": 0.35, "balanced": 1, "best": 2}


@dataclass(frozen=True)
class LowRankFill:
    """The best for most damage. Continues edges and texture from similar patches nearby."""

    name: ClassVar[str] = "lowrank"

    def plan(self, effort: float) -> tuple[Schedule, Prior]:
        """The rounds, and the denoiser."""
        schedule = Schedule(round(30 * effort), (22, 2), 1.5, 0.6, 0.5)
        return schedule, LowRankPrior(Search(7, 36, 40, 6, nearness=0.01), 0.7)


@dataclass(frozen=True)
class MixtureFill:
    """For thin scratches and scattered pixels. Fills under the Gaussian scale mixture prior."""

    name: ClassVar[str] = "gsm"

    def plan(self, effort: float) -> tuple[Schedule, Prior]:
        """The rounds, and the denoiser."""

        def prior(planes: Floats, number: int, left: float, progress: Progress) -> Floats:
            unit = Conditions(NoiseModel.white(1))
            return ScaleMixture().denoise(planes[:, None], unit, progress)[:, 0]

        return Schedule(round(14 * effort), (25, 4), 1.5, 0.6, 0.5), prior


METHODS: dict[str, type] = {"auto": LowRankFill, "lowrank": LowRankFill, "gsm": MixtureFill}


@dataclass(frozen=True)
class Inpainting:
    """A method for the runner, whose mask marks the pixels that are sound."""

    fill: LowRankFill | MixtureFill
    quality: Quality
    axes: str

    @property
    def footprint(self) -> Footprint:
        """Planes."""
        return Footprint(self.axes, dict.fromkeys(self.axes[:2], _CONTEXT))

    def apply(self, tile: Tile, state: ValueScale, progress: Progress) -> NDArray[Any]:
        """Only the box around the damage is worked on."""
        result = tile.pixels.astype(float_type(tile.pixels))
        if tile.mask is None or tile.mask.all():
            return result
        planes, sound = (as_volume(each, self.axes)[:, 0] for each in (result, tile.mask))
        places = np.nonzero(~sound.all(0))
        if not places[0].size:  # Only alpha is marked.
            return result
        box = (
            slice(None),
            *(slice(max(p.min() - _CONTEXT, 0), p.max() + _CONTEXT + 1) for p in places),
        )
        known = np.asarray(as_volume(tile.usable(), self.axes)[:, 0][box].all(0))
        given = state.components(np.where(known, planes[box], state.middle))
        start = np.array([_smoothest(plane, known, progress.part(0, 0)) for plane in given])
        schedule, prior = self.fill.plan(_EFFORT[self.quality])
        filled = schedule.solve(
            start, lambda each, _: np.where(known, given, each), prior, progress
        )
        np.copyto(planes[box], state.values(filled, result.dtype), where=~sound[box])
        return result


def _smoothest(plane: Floats, known: Mask, progress: Progress) -> Floats:
    """A thin plate through the known pixels. Each scale starts from the next coarser."""
    from scipy import ndimage

    if known.all() or not known.any():
        return plane
    odd = [(0, side % 2) for side in plane.shape]
    sums, counts = (
        np.pad(each, odd).reshape((len(plane) + 1) // 2, 2, -1, 2).sum((1, 3), np.float32)
        for each in (plane * known, known)
    )
    coarse = _smoothest(sums / np.maximum(counts, 1), counts > 0, progress)
    start = np.where(known, plane, coarse.repeat(2, 0).repeat(2, 1)[: len(plane), : plane.shape[1]])

    def bending(surface: Floats) -> Floats:
        curvature = ndimage.laplace(surface)
        return np.asarray((ndimage.laplace(curvature) - 0.1 * curvature) * ~known)

    return conjugate_gradients(bending, np.zeros_like(start), start, 25, progress)
