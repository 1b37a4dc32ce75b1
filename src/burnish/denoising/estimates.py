"""Estimates that denoising makes once for each channel, from a sample of its tiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from burnish.core.contract import Footprint, Sample
from burnish.denoising.impulses import without_impulses
from burnish.denoising.volumes import as_volume
from burnish.noise.estimation import MaskedPixels, measure_noise
from burnish.noise.holes import fill_holes
from burnish.noise.model import NoiseModel
from burnish.noise.stacks import refined_by_time, show_one_scene, suits_3d_denoising


class NoiseEstimate(NamedTuple):
    """The noise of one channel."""

    noise: NoiseModel
    extremes: tuple[float, float] | None = None
    """The values of pepper and salt, if impulses are to be removed."""


@dataclass(frozen=True)
class NoiseEstimator:
    """Measures the noise model, unless it is stated, and the values of impulses if asked."""

    footprint: Footprint
    """Its axes are a plane's two, with an optional T before them and S (colour) after."""
    stated: Sequence[NoiseModel] = ()
    """One for each channel, or none to have it measured."""
    impulses: bool = False

    def fit(self, sample: Sample) -> NoiseEstimate:
        """Measure one channel."""
        if self.stated and not self.impulses:
            return NoiseEstimate(self.stated[sample.channel])
        axes = self.footprint.axes
        volumes = _volumes(sample, axes)
        extremes = _extremes(volumes) if self.impulses else None
        if extremes is not None:
            volumes = [_without_impulses(volume, extremes) for volume in volumes]
        if self.stated:
            return NoiseEstimate(self.stated[sample.channel], extremes)
        frames = [
            MaskedPixels(v.pixels[:, i], v.usable[:, i])
            for v in volumes
            for i in range(v.pixels.shape[1])
        ]
        noise = measure_noise(frames)
        if axes[0] == "T" and not axes.endswith("S"):  # a greyscale movie
            noise = refined_by_time(noise, _first_two_frames(volumes))
        return NoiseEstimate(noise, extremes)


@dataclass(frozen=True)
class SliceComparison:
    """Decides whether a stack's slices are similar enough to be denoised in 3D."""

    footprint: Footprint

    def fit(self, sample: Sample) -> bool:
        """Compare adjacent slices of one channel."""
        return suits_3d_denoising(_first_two_frames(_volumes(sample, self.footprint.axes)))


@dataclass(frozen=True)
class FrameComparison:
    """Decides whether a series' frames are similar enough to be denoised along time."""

    footprint: Footprint

    def fit(self, sample: Sample) -> bool:
        """Compare adjacent frames of one channel."""
        return show_one_scene(_first_two_frames(_volumes(sample, self.footprint.axes)))


def _volumes(sample: Sample, axes: str) -> list[MaskedPixels]:
    return [
        MaskedPixels(as_volume(tile.pixels, axes), as_volume(tile.usable(), axes))
        for tile in sample
    ]


def _first_two_frames(volumes: list[MaskedPixels]) -> list[MaskedPixels]:
    return [MaskedPixels(volume.pixels[0, :2], volume.usable[0, :2]) for volume in volumes]


def _extremes(volumes: list[MaskedPixels]) -> tuple[float, float]:
    values = [volume.pixels[volume.usable] for volume in volumes if volume.usable.any()]
    return float(min(map(np.min, values), default=0)), float(max(map(np.max, values), default=0))


def _without_impulses(volume: MaskedPixels, extremes: tuple[float, float]) -> MaskedPixels:
    pixels = volume.pixels.astype(float)
    for index in np.ndindex(pixels.shape[:2]):
        pixels[index] = without_impulses(fill_holes(pixels[index], volume.usable[index]), extremes)
    return MaskedPixels(pixels, volume.usable)
