"""Looking at a sample of a channel, once, for all that denoising needs to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from burnish.core.contract import Footprint, Sample
from burnish.denoising.impulses import without_impulses
from burnish.denoising.volumes import as_volume
from burnish.noise.estimation import Crop, measure_noise
from burnish.noise.holes import fill_holes
from burnish.noise.model import NoiseModel
from burnish.noise.stacks import can_lend_patches, refined_by_time


class NoiseEstimate(NamedTuple):
    """What is known of one channel."""

    noise: NoiseModel
    extremes: tuple[float, float] | None = None
    """The values of pepper and salt, if impulses are to be removed."""


@dataclass(frozen=True)
class NoiseEstimator:
    """Reads the sample only for what is not known already."""

    footprint: Footprint
    """A plane's two axes, after T and before S, where there are such."""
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
            volumes = [_mended(volume, extremes) for volume in volumes]
        if self.stated:
            return NoiseEstimate(self.stated[sample.channel], extremes)
        pictures = [
            Crop(v.pixels[:, i], v.usable[:, i]) for v in volumes for i in range(v.pixels.shape[1])
        ]
        noise = measure_noise(pictures)
        is_grey_movie = axes[0] == "T" and not axes.endswith("S")
        return NoiseEstimate(
            refined_by_time(noise, _pairs(volumes)) if is_grey_movie else noise, extremes
        )


@dataclass(frozen=True)
class SliceComparison:
    """Finds whether a stack's slices look alike enough to be denoised in 3D."""

    footprint: Footprint

    def fit(self, sample: Sample) -> bool:
        """Compare neighbours in one channel."""
        return can_lend_patches(_pairs(_volumes(sample, self.footprint.axes)))


def _volumes(sample: Sample, axes: str) -> list[Crop]:
    return [Crop(as_volume(tile.pixels, axes), as_volume(tile.usable(), axes)) for tile in sample]


def _pairs(volumes: list[Crop]) -> list[Crop]:
    return [Crop(volume.pixels[0, :2], volume.usable[0, :2]) for volume in volumes]


def _extremes(volumes: list[Crop]) -> tuple[float, float]:
    values = [volume.pixels[volume.usable] for volume in volumes if volume.usable.any()]
    return float(min(map(np.min, values), default=0)), float(max(map(np.max, values), default=0))


def _mended(volume: Crop, extremes: tuple[float, float]) -> Crop:
    pixels = volume.pixels.astype(float)
    for index in np.ndindex(pixels.shape[:2]):
        pixels[index] = without_impulses(fill_holes(pixels[index], volume.usable[index]), extremes)
    return Crop(pixels, volume.usable)
