"""Despeckling as a method for the runner: survey a loop once, then filter its tissue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask, float_type
from burnish.core.contract import Footprint, Sample, Tile
from burnish.core.progress import Progress
from burnish.denoising.acquired import filter_acquired
from burnish.denoising.local import box_mean, lowest
from burnish.denoising.pipeline import Denoising
from burnish.denoising.volumes import as_volume
from burnish.noise.estimation import Crop, measure_speckle
from burnish.noise.model import NoiseModel
from burnish.ultrasound.area import Area, Box, find_area
from burnish.ultrasound.screen import Frame, Screen, brightness

_MOST_FRAMES = 6
_COARSE_HALO = 40
_DEEPEST = 1.5  # sigmas
# These two were tuned on four fetal scans, for the texture removed and the edges kept. The margin
# was then eased for the error on simulated B-mode.
_MARGIN = 1.27  # Real speckle has patches that are coarser than its grain.
_WALL = (3.5, 8.0)  # sigmas of rise over one grain, from which an edge is partly and wholly kept


class SpeckleEstimate(NamedTuple):
    """What is known of a loop."""

    screen: Screen
    area: Area | None
    """None where the user's mask stands for it."""
    noise: NoiseModel


@dataclass(frozen=True)
class SpeckleEstimator:
    """Finds the screen's style, the scanned area and the speckle's grain."""

    axes: str
    stated: Sequence[NoiseModel] = ()
    """One for each channel, or none to have it measured."""
    boxes: Sequence[Box] = ()
    """Where a header says that the echoes are."""

    @property
    def footprint(self) -> Footprint:
        """Whole frames."""
        return Footprint(self.axes, whole=self.axes)

    def fit(self, sample: Sample) -> SpeckleEstimate:
        """Measure a few frames."""
        tiles = sample[:_MOST_FRAMES]
        if not tiles:  # The mask marks nothing.
            return SpeckleEstimate(Screen(0, 0, (1,), 0, 0), None, NoiseModel.white(0))
        frames = [_finite(as_volume(tile.pixels, self.axes)[:, 0]) for tile in tiles]
        screen = Screen.of(frames)
        area = find_area(frames, screen, self.boxes) if tiles[0].mask is None else None
        if self.stated:
            return SpeckleEstimate(screen, area, self.stated[sample.channel])
        planes = []
        for tile, frame in zip(tiles[:3], frames, strict=False):
            tissue = as_volume(tile.usable(), self.axes)[:, 0].all(0) & ~screen.graphics(frame)
            planes.append(
                Crop(
                    brightness(frame)[None],
                    (tissue if area is None else tissue & area.pixels)[None],
                )
            )
        return SpeckleEstimate(screen, area, measure_speckle(planes))


@dataclass(frozen=True)
class Despeckling:
    """Denoises the brightness of the echoes within the tile's mask."""

    denoising: Denoising
    blank_outside: bool

    @property
    def footprint(self) -> Footprint:
        """Speckle is coarse, so it takes a wider halo than other noise."""
        inner = self.denoising.footprint
        halo = {axis: n if axis in "TZ" else max(n, _COARSE_HALO) for axis, n in inner.halo.items()}
        return replace(inner, halo=halo)

    def apply(self, tile: Tile, state: SpeckleEstimate, progress: Progress) -> NDArray[Any]:
        """Despeckle one tile."""
        axes, result = self.denoising.axes, tile.pixels.astype(float_type(tile.pixels))
        volume = as_volume(result, axes)
        tissue = np.asarray(as_volume(tile.usable(), axes).all(0))
        if self.denoising.strength and tissue.any():
            box = np.s_[..., _span(tissue.any((0, 2))), _span(tissue.any((0, 1)))]
            volume[box] += self._change(volume[box], tissue[box], state, progress)
        if self.blank_outside and tile.mask is not None:
            volume[~as_volume(tile.mask, axes)] = state.screen.black
        return result

    def _change(
        self, volume: NDArray[Any], area: Mask, scan: SpeckleEstimate, progress: Progress
    ) -> NDArray[Any]:
        frames = [_finite(frame) for frame in volume.swapaxes(0, 1)]
        tissue = area & ~np.array([scan.screen.graphics(frame, scan.noise) for frame in frames])
        grey = np.array([brightness(frame) for frame in frames])
        smooth, strength = grey.copy(), self.denoising.strength
        boost = max(strength, 1)
        stronger = replace(
            self.denoising, strength=boost * _MARGIN**self.denoising.denoiser.wants_margin
        )

        def despeckled(echoes: NDArray[Any]) -> NDArray[Any]:
            estimate = stronger.estimate(_without_nulls(echoes, scan.noise), scan.noise, progress)
            if scan.noise.sigma and not stronger.denoiser.is_fixed:
                estimate = estimate + _reflections(estimate, scan.noise, boost) * (
                    echoes - estimate
                )
            return np.asarray(np.maximum(estimate, min(scan.screen.black, echoes.min())))

        filter_acquired(
            smooth[None], tissue[None], despeckled, drops_repeats=not stronger.denoiser.is_fixed
        )
        change = (smooth - grey) * np.float32(min(strength, 1))
        return np.asarray(np.multiply.outer(np.array(scan.screen.tint, np.float32), change))


def _span(marked: Any) -> slice:
    """What is marked and a margin, from a multiple of 4, so that coarser scales line up."""
    places = np.flatnonzero(marked)
    return slice(max(places[0] - 8, 0) // 4 * 4, places[-1] + 9)


def _without_nulls(frames: Floats, noise: NoiseModel) -> Floats:
    """Where echoes cancel, the logarithm digs deep pits, which a filter would take for structure.

    They are filled, and their depth is shared out among their surroundings, so means stay.
    """
    nearby = lowest(box_mean(box_mean(frames)), 3)
    depth = np.maximum(nearby - _DEEPEST * noise.sigma - frames, 0)
    return np.asarray(frames + depth - ndimage.uniform_filter(depth, 15, axes=(-2, -1)))


def _reflections(smooth: Floats, noise: NoiseModel, boost: float) -> Floats:
    """From 0 to 1: how far the echo is that of a wall, which reflects and has little speckle."""

    def blurred(values: Any) -> Floats:
        """Two box filters stand in for a Gaussian."""
        return np.asarray(
            ndimage.uniform_filter(
                ndimage.uniform_filter(values, 7, axes=(-2, -1)), 7, axes=(-2, -1)
            )
        )

    if min(smooth.shape[-2:]) < 2:
        return np.zeros_like(smooth)
    down, across = np.gradient(blurred(smooth), axis=(-2, -1))
    unit = float(noise.sigma * boost**2 / np.sqrt(np.prod(noise.grain)))
    rise = np.sqrt(np.maximum(blurred((down / unit) ** 2 + (across / unit) ** 2), 0))
    return np.clip((rise - _WALL[0]) / (_WALL[1] - _WALL[0]), 0, 1)


def _finite(frame: Frame) -> Frame:
    values, known = frame.astype(float_type(frame)), np.isfinite(frame)
    return values if known.all() else np.where(known, values, values[known].min(initial=0))
