"""Despeckling as a method for the runner: survey a loop once, then filter its tissue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.arrays import Floats, Mask, Tick, float_type
from burnish.contract import Footprint, Sample, Tile
from burnish.denoising.holes import fill_holes
from burnish.denoising.local import box_mean, lowest
from burnish.denoising.pipeline import Denoising
from burnish.denoising.volumes import as_volume
from burnish.noise.blocks import Plane
from burnish.noise.estimation import measure_speckle
from burnish.noise.model import NoiseModel
from burnish.ultrasound.area import find_area
from burnish.ultrasound.screen import Frame, Screen, brightness

_MOST_FRAMES = 6
_COARSE_HALO = 40
_DEEPEST = 1.5  # sigmas
_STRONG_EDGE = (
    0.27,
    0.52,
)  # slopes, in sigmas a pixel, from which an edge is partly and wholly kept


class Scan(NamedTuple):
    """What is known of a loop."""

    screen: Screen
    area: Mask | None
    """None where the user's mask stands for it."""
    noise: NoiseModel


@dataclass(frozen=True)
class ScanSurvey:
    """Finds the screen's style, the scanned area and the speckle's grain."""

    axes: str
    stated: Sequence[NoiseModel] = ()
    """One for each channel, or none to have it measured."""

    @property
    def footprint(self) -> Footprint:
        """Whole frames."""
        return Footprint(self.axes, whole=self.axes)

    def fit(self, sample: Sample) -> Scan:
        """Measure a few frames."""
        tiles = sample[:_MOST_FRAMES]
        if not tiles:  # The mask marks nothing.
            return Scan(Screen(0, 0, (1,), 0, 0), None, NoiseModel.white(0))
        frames = [_finite(as_volume(tile.pixels, self.axes)[:, 0]) for tile in tiles]
        screen = Screen.of(frames)
        area = find_area(frames, screen) if tiles[0].mask is None else None
        if self.stated:
            return Scan(screen, area, self.stated[sample.channel])
        planes = []
        for tile, frame in zip(tiles[:3], frames, strict=False):
            tissue = as_volume(tile.usable(), self.axes)[:, 0].all(0) & ~screen.graphics(frame)
            planes.append(
                Plane(brightness(frame)[None], (tissue if area is None else tissue & area)[None])
            )
        return Scan(screen, area, measure_speckle(planes))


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

    def apply(self, tile: Tile, state: Scan, tick: Tick) -> NDArray[Any]:
        """Despeckle one tile."""
        axes, result = self.denoising.axes, tile.pixels.astype(float_type(tile.pixels))
        volume = as_volume(result, axes)
        tissue = np.asarray(as_volume(tile.usable(), axes).all(0))
        if self.denoising.strength and tissue.any():
            box = np.s_[..., _span(tissue.any((0, 2))), _span(tissue.any((0, 1)))]
            volume[box] += self._change(volume[box], tissue[box], state, tick)
        if self.blank_outside and tile.mask is not None:
            volume[~as_volume(tile.mask, axes)] = state.screen.black
        return result

    def _change(self, volume: NDArray[Any], area: Mask, scan: Scan, tick: Tick) -> NDArray[Any]:
        frames = [_finite(frame) for frame in volume.swapaxes(0, 1)]
        tissue = area & ~np.array([scan.screen.graphics(frame, scan.noise) for frame in frames])
        grey = np.array([fill_holes(brightness(f), t) for f, t in zip(frames, tissue, strict=True)])
        change = self._estimate(grey, scan, tick) - grey
        change *= tissue * np.float32(min(self.denoising.strength, 1))
        return np.asarray(np.multiply.outer(np.array(scan.screen.tint, np.float32), change))

    def _estimate(self, grey: Floats, scan: Scan, tick: Tick) -> NDArray[Any]:
        """Scanners smooth and magnify their speckle until its grain is as wide as an edge.

        Much of it then lies too low in frequency to be measured, so the filter must be stronger;
        and that would blur strong edges, which are reflections and not speckle, so they are kept.
        """
        grain, strength = scan.noise.grain, max(self.denoising.strength, 1)
        stronger = replace(
            self.denoising, strength=strength * float(np.interp(min(grain), (4.8, 6.5), (1, 2.3)))
        )
        estimate = stronger.estimate(_without_nulls(grey, scan.noise)[None], scan.noise, tick)[0]
        if kept := np.interp(np.sqrt(np.prod(grain)), (3.3, 5), (0, 1)):
            most = 0.06 * (scan.screen.white - scan.screen.black)
            for frame, smooth in zip(grey, estimate, strict=True):
                level = np.clip(scan.noise.level(smooth), most / 3, most) * strength**2
                edges = np.interp(_edge_height(smooth) / level, _STRONG_EDGE, (0, kept))
                smooth[...] += edges * (frame - smooth)
        return np.asarray(np.maximum(estimate, min(scan.screen.black, grey.min())))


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
    return np.asarray(frames + depth - ndimage.uniform_filter(depth, (1, 15, 15)))


def _edge_height(plane: Floats) -> Floats:
    """The root mean square slope around each pixel. Two box filters stand in for a Gaussian."""

    def blurred(values: Any) -> Floats:
        return np.asarray(ndimage.uniform_filter(ndimage.uniform_filter(values, 7), 7))

    if min(plane.shape) < 2:
        return np.zeros_like(plane)
    down, across = np.gradient(blurred(plane))
    return np.sqrt(np.maximum(blurred(down**2 + across**2), 0))


def _finite(frame: Frame) -> Frame:
    values, known = frame.astype(float_type(frame)), np.isfinite(frame)
    return values if known.all() else np.where(known, values, values[known].min(initial=0))
