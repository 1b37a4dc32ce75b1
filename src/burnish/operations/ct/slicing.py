"""From a scan's slabs to its slices: the work that `reconstruct` and `process` share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import fft

from burnish.core.arrays import Array, Doubles, Floats, float_type
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.parameters import build_method
from burnish.core.progress import Progress, ProgressCallback
from burnish.execution.grid import Block
from burnish.execution.slabs import SlabWork, run_slabs, threads_in_slab
from burnish.execution.threads import available_cores
from burnish.noise.model import NoiseModel
from burnish.operations.ct.sinograms import Sinograms
from burnish.operations.ct.survey import Survey
from burnish.operations.shared.noise import fit_noise
from burnish.tomography.angles import directions_in
from burnish.tomography.gaps import bridged
from burnish.tomography.geometry import Rays
from burnish.tomography.methods import FBP, METHODS, AutoReconstruction, LowRankReconstruction
from burnish.tomography.screening import Screening
from burnish.tomography.weighting import bounded_by_photons, weighed_integrals

PRIOR_ROWS = 1  # on either side of a slice, in which the iteration looks for similar patches
_ITERATED_PIXELS = 2**23  # of a slab's slices, of which the iteration holds about ten copies
_SECONDS_PER_PIXEL = 3e-7  # for a round of the iteration on one core, from benchmarks/tomography.py
_WEDGE_COST = 4  # times as long, with the rounds at coarser scales

Integrate = Callable[[Any, slice, slice, Progress], Floats]
"""Gives the line integrals of a slab, told which rows it holds and which of those are wanted."""
Weigh = Callable[[Floats, slice], tuple[Floats, Floats]]
"""Gives the line integrals of some rows without bias, and their variance."""


@dataclass(frozen=True)
class Slicing:
    """How a scan's values become line integrals, and those become slices."""

    scan: Sinograms
    survey: Survey
    magnification: float
    method: Any
    integrate: Integrate
    integrating_share: float = 0.0
    """Of the time."""
    integrating_halo: int = 0
    weigh: Weigh | None = None
    """For the iteration, which alone needs it."""
    air: float = 0.0
    """The line integral beside the object. FBP ignores it, but no slice can give it."""

    def run(self, progress: ProgressCallback | None, workers: int | None) -> Image:
        """The slices: now for a NumPy array, and lazily for a dask array."""
        stack, rows, size = self.scan.stack, self.scan.rows, self.scan.stack.shape[2]
        threads, reach = threads_in_slab(stack, rows, workers), PRIOR_ROWS if self.weigh else 0
        pixel = np.float32(self.scan.step("X")[0] / self.magnification)
        # The work travels to a cluster, so it must not hold `self`, and with that the whole scan.
        integrate, method, share = self.integrate, self.method, self.integrating_share
        rays_of = partial(_rays, self.survey, self.scan.heights, self.weigh, self.air)

        def apply(block: Block, progress: Progress, slab: Any) -> Floats:
            held, inner = block.region[0], block.inner[0]
            near = slice(max(inner.start - reach, 0), min(inner.stop + reach, len(slab)))
            views = integrate(slab, held, near, progress.part(0, share))
            rays = rays_of(views, slice(held.start + near.start, held.start + near.stop))
            with fft.set_workers(threads):
                slices = method.invert(rays, size, progress.part(share, 1))
            slices /= pixel
            return np.asarray(slices[inner.start - near.start : inner.stop - near.start])

        work = SlabWork(apply, (size, size), float_type(stack), self.integrating_halo + reach)
        if self.weigh:
            work = replace(work, most_rows=max(_ITERATED_PIXELS // size**2, 1))
        return self._placed(run_slabs(work, stack, rows, progress, workers))

    def _placed(self, slices: Array) -> Image:
        """Each slice lies at the height of its detector row."""
        scan, image = self.scan, self.scan.image
        (pitch, unit), (height, height_unit) = scan.step("X"), scan.step("Y")
        pixel, source = pitch / self.magnification, image.source
        if "Y" not in image.axes:
            return Image(slices[0], "YX", (pixel, pixel), units=(unit, unit), source=source)
        first = image.translate[image.axes.index("Y")] + scan.rows.start * height
        place = ((height, pixel, pixel), (first, 0, 0), (height_unit, unit, unit))
        return Image(slices, "ZYX", *place, source=source)


def _rays(
    survey: Survey, heights: Doubles, weigh: Weigh | None, air: float, views: Floats, rows: slice
) -> Rays:
    """The good views of some rows, with what a method needs to know of them."""
    good = ~survey.screening.bad if survey.screening.bad.any() else slice(None)
    geometries = list(map(survey.geometry.at_height, heights[rows].tolist()))
    if weigh is None:
        return Rays(views[:, good], geometries)
    views, variance = weigh(views, rows)
    return Rays(views[:, good] - air, geometries, variance[:, good])


def chosen_method(
    method: Any, scan: Sinograms, survey: Survey, workers: int | None, *, may_denoise: bool = True
) -> Any:
    """The method that will run. What the views lack, and a slow choice, are said now."""
    built, geometry, width = build_method(method, METHODS), survey.geometry, scan.stack.shape[2]
    if wedge := geometry.wedge(width):
        warn(
            f"Rays are missing over a wedge of {wedge:.0f} degrees. Edges that run along them were "
            "not measured, and may be smeared or lost."
        )
    if not isinstance(built, AutoReconstruction):
        return built
    if geometry.suits_fbp(width):
        return FBP(built.filter)
    lack = (
        "this wedge"
        if wedge
        else f"{directions_in(geometry.angles)} directions for {width} columns"
    )
    if not may_denoise:
        warn(f"FBP leaves streaks with {lack}. Turn `denoise` on for lowrank, which removes them.")
        return FBP(built.filter)
    chosen = LowRankReconstruction()
    pixels = len(scan.rows) * width**2 * chosen.rounds * (_WEDGE_COST if wedge else 1)
    threads = (workers or available_cores()) / threads_in_slab(scan.stack, scan.rows, workers)
    warn(
        f"FBP would leave streaks with {lack}, so the method is lowrank. It takes "
        f"{_roughly(_SECONDS_PER_PIXEL * pixels / threads)}. For a quick look, set `method` to fbp."
    )
    return chosen


def _roughly(seconds: float) -> str:
    length, unit = (3600, "h") if seconds > 5400 else (60, "min") if seconds > 90 else (1, "s")
    return f"roughly {max(float(f'{seconds / length:.1g}'), 1):g} {unit}"


def as_they_are(screening: Screening) -> Integrate:
    """For a scan whose values are line integrals already."""

    def integrate(slab: Any, held: slice, wanted: slice, progress: Progress) -> Floats:
        return screening.mended_integrals(bridged(slab[wanted].astype(np.float32, copy=False)))

    return integrate


def noise_of(values: Floats, noise: Any, *, are_counts: bool) -> NoiseModel:
    """The noise in the sampled rows, as stated or else as measured."""
    model = fit_noise(Image(values, "QYX"), None, noise)[0].noise
    return bounded_by_photons(model, values, are_counts) if noise is None else model


def weighing_integrals(model: NoiseModel) -> Weigh:
    """For a scan whose values are line integrals already, and have this noise."""
    return lambda views, rows: weighed_integrals(views, model)
