"""Four ways to filter a series, blended at each place by the error that each is forecast to leave.

| Way | Suits |
|---|---|
| Patches, matched in the frames as they are | Tissue that deforms |
| Patches, matched in the frames less their mean | Things that move over a still background |
| Principal components in time, each filtered in space | Changes that the scene shares, as in MRI |
| Local low rank | Cells that each have a time course of their own |

All but the first take the mean of the frames, filtered in space, and estimate the changes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser
from burnish.denoising.lowrank import LowRank
from burnish.denoising.scales import denoise_scales
from burnish.denoising.series.drift import Drift
from burnish.denoising.series.heights import (
    lost_from_events,
    lost_from_regions,
    lost_from_time_courses,
)
from burnish.denoising.series.risks import LEAST_SIDE, Risks
from burnish.denoising.series.windows import local_low_rank, shrink_windows
from burnish.noise.colour import OPPONENT, mix
from burnish.noise.model import NoiseModel
from burnish.noise.sharing import SharedNoise

# These were tuned on the same ten series as the forecasts in `risks.py`.
_SHARPNESS = 6  # A way's weight falls with this power of its risk.
_USUAL_WEIGHTS = (0.35, 0.35, 0.15, 0.1)  # A way is run if it has this much, since some are slow,
_LEADING_WEIGHT = 0.8  # or if it has this much in any one place.
_FLICKER = 0.15  # the share of the error that is noise which low rank can still remove
_COARSER_SCALES = 2


@dataclass(frozen=True, kw_only=True)
class Blend(Denoiser):
    """Denoises frames together. The planes that it is given are each frame's slices in turn."""

    name: ClassVar[str] = LowRank.name

    spatial: LowRank
    slices: int
    slice_spacing: float = 1.0
    shared: Mapping[int, SharedNoise] = field(default_factory=dict)
    """By axis, where neighbouring frames or slices share noise."""

    def denoise(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Denoise every colour component, with the same weights."""
        series = noisy.reshape(len(noisy), -1, self.slices, *noisy.shape[2:])
        for axis, shared in self.shared.items():
            series = shared.whitened(series, axis)
        estimate = self._estimate(series, progress)
        for axis, shared in self.shared.items():
            estimate = shared.coloured(estimate, axis)
        return estimate.reshape(noisy.shape)

    def _estimate(self, series: Floats, progress: Progress) -> Floats:
        if series.shape[1] == 1:
            return _filtered(self.spatial, series[:, 0], progress, self.slice_spacing)[:, None]
        if min(series.shape[3:]) < LEAST_SIDE:
            return _matched(self.spatial, series, progress)
        ways, drift = _Ways(self, series), Drift.of(series[0], progress.part(0, 0.02))
        if drift.corners.any() and min(drift.size) >= LEAST_SIDE:
            steady = _Ways(self, drift.steadied(series))
            if steady.saving > ways.saving:
                result = _matched(steady.for_motion, series, progress.part(0.02, 0.4))
                drift.put_back(
                    steady.blended(drift.steadied(result), progress.part(0.4, 1)), result
                )
                return result
        if not ways.weights[0].any():
            return ways.blended(series, progress.part(0.02, 1))
        moving = _matched(ways.for_motion, series, progress.part(0.02, 0.5))
        return ways.blended(moving, progress.part(0.5, 1))


class _Ways:
    """The forecasts and the estimates for one series with unit noise."""

    def __init__(self, blend: Blend, series: Floats) -> None:
        spatial = blend.spatial
        self._series, self._spatial, self._spacing = series, spatial, blend.slice_spacing
        # Changes have little signal, and on that a quicker filter does as well.
        self._quick = replace(spatial, quality="balanced" if spatial.quality == "best" else "fast")
        self._risks = Risks(series)

    @cached_property
    def weights(self) -> Floats:
        """Each way's, in each block. A way that is not worth its time has none."""
        weights = (self._risks.least / self._risks.of_ways) ** _SHARPNESS
        weights /= weights.sum(0)
        shares = weights.reshape(len(weights), -1)
        is_run = (shares.mean(1) > _USUAL_WEIGHTS) | (shares.max(1) > _LEADING_WEIGHT)
        weights[~is_run] = 0
        return np.asarray(weights / weights.sum(0))

    @property
    def saving(self) -> float:
        """How much less error the best way leaves than the one that needs no still scene."""
        return float((self._risks.of_ways[0] - self._risks.least).mean()) * self._series.size

    @property
    def for_motion(self) -> LowRank:
        """The filter for the first way. It is the slower one only where that way leads."""
        return self._spatial if self.weights.mean((1, 2, 3)).argmax() == 0 else self._quick

    def blended(self, moving: Floats, progress: Progress) -> Floats:
        """The weighted mean of the first way's result and of the others."""
        if not self.weights[1:].any():
            return moving
        is_still = self._risks.at_pixels(1 - self.weights[0])
        total = (1 - is_still) * moving + is_still * self._mean(progress.part(0, 0.1))
        ways = zip(
            (self._moving_changes, self._components, self._windows), self.weights[1:], strict=True
        )
        run = [(way, weight) for way, weight in ways if weight.any()]
        for done, (way, weight) in enumerate(run):
            changes = way(progress.part(0.1, 0.9).step(done, len(run)))
            total += self._risks.at_pixels(weight) * _changes(changes)
        error = float(self._risks.least.mean()) ** 0.5
        total += is_still * (
            shrink_windows(total, progress.part(0.9, 0.97), _FLICKER**0.5 * error) - total
        )
        total += is_still * lost_from_time_courses(
            self._series - total, total, error, progress.part(0.97, 1)
        )
        total += is_still * lost_from_events(self._series - total)
        return total + is_still * lost_from_regions(self._series - total)

    def _mean(self, progress: Progress) -> Floats:
        root = np.float32(self._series.shape[1] ** 0.5)
        mean = _filtered(self._spatial, self._series.mean(1) * root, progress, self._spacing)
        return mean[:, None] / root

    def _moving_changes(self, progress: Progress) -> Floats:
        return _matched(self._quick, _changes(self._series), progress)

    def _components(self, progress: Progress) -> Floats:
        courses = self._risks.time_courses
        images = np.einsum("kt,ct...->ck...", courses, _changes(self._series))
        for index in range(len(courses)):
            part = progress.step(index, len(courses))
            images[:, index] = _filtered(self._quick, images[:, index], part, self._spacing)
        return np.asarray(np.einsum("kt,ck...->ct...", courses, images))

    def _windows(self, progress: Progress) -> Floats:
        return local_low_rank(_changes(self._series), progress)


def _changes(series: Floats) -> Floats:
    return np.asarray(series - series.mean(1, keepdims=True))


def _matched(denoiser: LowRank, series: Floats, progress: Progress) -> Floats:
    """Each slice, with patches from the neighbouring frames."""
    movies = np.moveaxis(series, 2, 0)
    parts = (progress.step(index, len(movies)) for index in range(len(movies)))
    return np.stack([_filtered(denoiser, each, next(parts), None) for each in movies], 2)


def _filtered(
    denoiser: LowRank, stack: Floats, progress: Progress, spacing: float | None
) -> Floats:
    """The patch filter, on `(colours, planes, rows, columns)` with unit noise.

    The planes are slices at this `spacing`, or else frames.
    """
    # The colours are opponent already, and the filter expects red, green and blue.
    colours = OPPONENT if len(stack) == 3 else np.ones((1, 1), np.float32)
    noise = NoiseModel.white(1)
    conditions, scales = (
        Conditions(noise, is_volume=spacing is not None, slice_spacing=spacing or 1),
        _COARSER_SCALES,
    )
    return mix(
        colours, denoise_scales(denoiser, mix(colours.T, stack), conditions, scales, progress)
    )
