"""Despeckling, for the executor: measure a cine loop once, then filter the tissue of each frame."""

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
from burnish.denoising.local import box_mean
from burnish.denoising.pipeline import Denoising
from burnish.denoising.volumes import as_volume
from burnish.noise.estimation import MaskedPixels, measure_speckle
from burnish.noise.model import NoiseModel
from burnish.simd.stencils import doubled, halved, lowest
from burnish.ultrasound.area import Area, Box, find_area
from burnish.ultrasound.screen import Screen, ScreenFrame, brightness

# Chosen by trial.
_MAX_FRAMES = 6  # that are measured, of a whole cine loop
_MIN_HALO = 40  # pixels of context around a tile
_FRAME_SIDE = 768  # of a tile, so that a usual frame is not split
_NULL_DEPTH = 1.5  # sigmas below its surroundings, from which a pixel is a null of the speckle

# These were tuned on four fetal scans, for the texture removed and the edges kept. The margin was
# then lowered, to reduce the error on simulated B-mode.
_STRENGTH_MARGIN = 1.27  # Real speckle has patches that are coarser than its grain.
_WALL_ONSET = 3.5  # sigmas of rise over one grain, from which an edge is partly left unfiltered
_WALL_FULL = 8.0  # and from which it is wholly left unfiltered


class SpeckleEstimate(NamedTuple):
    """What was measured of one channel of a scan, and holds for all its frames."""

    screen: Screen
    area: Area | None
    """None if the user gave a mask."""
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
        tiles = sample[:_MAX_FRAMES]
        if not tiles:  # The mask marks nothing.
            blank = Screen(black=0, white=0, tint=(1,), stroke_step=0, stroke_height=0)
            return SpeckleEstimate(blank, None, NoiseModel.white(0))
        frames = [_finite(as_volume(tile.pixels, self.axes)[:, 0]) for tile in tiles]
        screen = Screen.of(frames)
        area = find_area(frames, screen, self.boxes) if tiles[0].mask is None else None
        if self.stated:
            return SpeckleEstimate(screen, area, self.stated[sample.channel])
        crops = []
        for tile, frame in zip(tiles[:3], frames, strict=False):
            tissue = as_volume(tile.usable(), self.axes)[:, 0].all(0) & ~screen.graphics(frame)
            if area is not None:
                tissue &= area.pixels
            crops.append(MaskedPixels(brightness(frame)[None], tissue[None]))
        return SpeckleEstimate(screen, area, measure_speckle(crops))


@dataclass(frozen=True)
class Despeckling:
    """Denoises the brightness of the echoes within the tile's mask."""

    denoising: Denoising
    blank_outside: bool

    @property
    def footprint(self) -> Footprint:
        """Speckle is coarse, so it takes a wider halo than other noise, and larger tiles."""
        inner = self.denoising.footprint
        halo = {axis: n if axis in "TZ" else max(n, _MIN_HALO) for axis, n in inner.halo.items()}
        longest = dict.fromkeys(halo, _FRAME_SIDE) if len(halo) == 2 else {}
        return replace(inner, halo=halo, longest=longest)

    def apply(self, tile: Tile, state: SpeckleEstimate, progress: Progress) -> NDArray[Any]:
        """Despeckle one tile."""
        axes, result = self.denoising.axes, tile.pixels.astype(float_type(tile.pixels))
        volume = as_volume(result, axes)
        tissue = np.asarray(as_volume(tile.usable(), axes).all(0))
        if self.denoising.strength and tissue.any():
            box = np.s_[..., _marked_range(tissue.any((0, 2))), _marked_range(tissue.any((0, 1)))]
            volume[box] += self._correction(volume[box], tissue[box], state, progress)
        if self.blank_outside and tile.mask is not None:
            volume[~as_volume(tile.mask, axes)] = state.screen.black
        return result

    def _correction(
        self, volume: NDArray[Any], area: Mask, speckle: SpeckleEstimate, progress: Progress
    ) -> NDArray[Any]:
        frames = [_finite(frame) for frame in volume.swapaxes(0, 1)]
        screen, noise = speckle.screen, speckle.noise
        tissue = area & ~np.array([screen.graphics(frame, noise) for frame in frames])
        grey = np.array([brightness(frame) for frame in frames])
        smooth, strength = grey.copy(), self.denoising.strength
        boost = max(strength, 1)
        margin = _STRENGTH_MARGIN if self.denoising.denoiser.wants_margin else 1.0
        stronger = replace(self.denoising, strength=boost * margin)

        def despeckled(echoes: NDArray[Any]) -> NDArray[Any]:
            estimate = stronger.estimate(_without_nulls(echoes, noise), noise, progress)
            if noise.sigma and not stronger.denoiser.ignores_noise:
                walls = _wall_weights(estimate, noise, boost)
                estimate = estimate + walls * (echoes - estimate)
            return np.asarray(np.maximum(estimate, min(screen.black, echoes.min())))

        filter_acquired(
            smooth[None],
            tissue[None],
            despeckled,
            drops_repeats=not stronger.denoiser.ignores_noise,
        )
        change = (smooth - grey) * np.float32(min(strength, 1))
        return np.asarray(np.multiply.outer(np.array(screen.tint, np.float32), change))


def _marked_range(marked: Any) -> slice:
    """The marked range with a margin. It starts at a multiple of 4, so coarser scales line up."""
    places = np.flatnonzero(marked)
    return slice(max(places[0] - 8, 0) // 4 * 4, places[-1] + 9)


def _without_nulls(frames: Floats, noise: NoiseModel) -> Floats:
    """Fill the nulls where echoes cancel, which a filter would take for structure.

    Log compression makes them deep. What is added is taken from their surroundings, so that the
    local mean stays.
    """
    nearby = lowest(box_mean(box_mean(frames)), 3)
    depth = np.maximum(nearby - _NULL_DEPTH * noise.sigma - frames, 0)
    return np.asarray(frames + depth - ndimage.uniform_filter(depth, 15, axes=(-2, -1)))


def _wall_weights(smooth: Floats, noise: NoiseModel, boost: float) -> Floats:
    """From 0 to 1: how much of the echo is a wall's specular reflection, with little speckle."""

    def blurred(values: Any) -> Floats:
        """At half size, this is a Gaussian of about three pixels."""
        return box_mean(box_mean(box_mean(values)))

    if min(smooth.shape[-2:]) < 3:
        return np.zeros_like(smooth)
    down, across = np.gradient(blurred(halved(smooth)), 2, axis=(-2, -1))
    unit = float(noise.sigma * boost**2 / np.sqrt(np.prod(noise.grain)))
    rise = np.sqrt(np.maximum(blurred((down / unit) ** 2 + (across / unit) ** 2), 0))
    return doubled(np.clip((rise - _WALL_ONSET) / (_WALL_FULL - _WALL_ONSET), 0, 1), smooth.shape)


def _finite(frame: ScreenFrame) -> ScreenFrame:
    values, known = frame.astype(float_type(frame)), np.isfinite(frame)
    return values if known.all() else np.where(known, values, values[known].min(initial=0))
