"""Inpainting: damaged pixels are estimated from the intact ones, with a denoiser as the prior."""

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

# These, and each method's schedule and search, were chosen by trial.
_CONTEXT = 32  # pixels around the damage that are used
_TENSION = 0.1  # of the thin plate that gives the first estimate. It damps overshoot.
_SOLVER_STEPS = 25  # at each scale of that plate
# Multiplies the number of rounds.
_EFFORT: dict[Quality, float] = {"fast": 0.35, "balanced": 1, "best": 2}


@dataclass(frozen=True)
class LowRankFill:
    """The best for most damage. Continues edges and texture from similar patches nearby.

    The iteration follows [1]_, with the low-rank filter of [2]_ as its denoiser.

    References
    ----------
    .. [1] Tirer, T. and Giryes, R. (2019). Image restoration by iterative denoising and backward
       projections. IEEE Transactions on Image Processing 28, 1220-1234.
    .. [2] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
       splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
    """

    name: ClassVar[str] = "lowrank"

    def plan(self, effort: float) -> tuple[Schedule, Prior]:
        """The rounds, and the denoiser."""
        schedule = Schedule(
            rounds=round(30 * effort), sigmas=(22, 2), overshoot=1.5, momentum=0.6, feedback=0.5
        )
        search = Search(patch=7, group=36, window=40, stride=6, distance_penalty=0.01)
        return schedule, LowRankPrior(search, blur=0.7)


@dataclass(frozen=True)
class MixtureFill:
    """For thin scratches and scattered pixels. Fills under the Gaussian scale mixture prior.

    The iteration follows [1]_, with the denoiser of [2]_, which [3]_ describes.

    References
    ----------
    .. [1] Tirer, T. and Giryes, R. (2019). Image restoration by iterative denoising and backward
       projections. IEEE Transactions on Image Processing 28, 1220-1234.
    .. [2] Portilla, J., Strela, V., Wainwright, M. J. and Simoncelli, E. P. (2003). Image denoising
       using scale mixtures of Gaussians in the wavelet domain. IEEE Transactions on Image
       Processing 12, 1338-1351.
    .. [3] Arun Kumar, K., Nandhini, R., Dhivya, S. and Logeshwari, M. (n.d.). A survey on image
       denoising using different denoising methods.
    """

    name: ClassVar[str] = "gsm"

    def plan(self, effort: float) -> tuple[Schedule, Prior]:
        """The rounds, and the denoiser."""

        def prior(planes: Floats, round_index: int, remaining: float, progress: Progress) -> Floats:
            unit = Conditions(NoiseModel.white(1))
            return ScaleMixture().denoise(planes[:, None], unit, progress)[:, 0]

        schedule = Schedule(
            rounds=round(14 * effort), sigmas=(25, 4), overshoot=1.5, momentum=0.6, feedback=0.5
        )
        return schedule, prior


METHODS: dict[str, type] = {"auto": LowRankFill, "lowrank": LowRankFill, "gsm": MixtureFill}


@dataclass(frozen=True)
class Inpainting:
    """Inpaints tiles for the executor. A tile's mask marks the intact pixels."""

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
        planes, intact = (as_volume(each, self.axes)[:, 0] for each in (result, tile.mask))
        places = np.nonzero(~intact.all(0))
        if not places[0].size:  # Only alpha is marked.
            return result
        box = (
            slice(None),
            *(slice(max(p.min() - _CONTEXT, 0), p.max() + _CONTEXT + 1) for p in places),
        )
        known = np.asarray(as_volume(tile.usable(), self.axes)[:, 0][box].all(0))
        given = state.components(np.where(known, planes[box], state.middle))
        start = np.array([_thin_plate(plane, known, progress.part(0, 0)) for plane in given])
        schedule, prior = self.fill.plan(_EFFORT[self.quality])
        filled = schedule.solve(
            start, lambda each, _: np.where(known, given, each), prior, progress
        )
        np.copyto(planes[box], state.values(filled, result.dtype), where=~intact[box])
        return result


def _thin_plate(plane: Floats, known: Mask, progress: Progress) -> Floats:
    """A thin-plate surface through the known pixels. Each scale starts from the next coarser."""
    from scipy import ndimage

    if known.all() or not known.any():
        return plane
    odd = [(0, side % 2) for side in plane.shape]
    sums, counts = (
        np.pad(each, odd).reshape((len(plane) + 1) // 2, 2, -1, 2).astype(np.float32).sum((1, 3))
        for each in (plane * known, known)
    )
    coarse = _thin_plate(sums / np.maximum(counts, 1), counts > 0, progress)
    start = np.where(known, plane, coarse.repeat(2, 0).repeat(2, 1)[: len(plane), : plane.shape[1]])

    def bending(surface: Floats) -> Floats:
        curvature = ndimage.laplace(surface)
        return np.asarray((ndimage.laplace(curvature) - _TENSION * curvature) * ~known)

    return conjugate_gradients(bending, np.zeros_like(start), start, _SOLVER_STEPS, progress)
