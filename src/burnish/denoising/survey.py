"""Looking at a sample of a channel, once, for all that denoising needs to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from burnish.contract import Footprint, Sample
from burnish.denoising.holes import fill_holes
from burnish.denoising.impulses import without_impulses
from burnish.denoising.volumes import as_volume
from burnish.noise.blocks import Plane
from burnish.noise.estimation import measure_colour, measure_noise
from burnish.noise.model import NoiseModel
from burnish.noise.stacks import can_lend_patches, refined_by_stack


class Found(NamedTuple):
    """What is known of one channel."""

    noise: NoiseModel
    extremes: tuple[float, float] | None = None
    """The values of pepper and salt, if impulses are to be removed."""
    slices_alike: bool = False


@dataclass(frozen=True)
class Survey:
    """Reads the sample only for what is not known already."""

    footprint: Footprint
    """A plane's two axes, after Z or T and before S, where there are such."""
    stated: Sequence[NoiseModel] = ()
    """One for each channel, or none to have it measured."""
    impulses: bool = False
    compare_slices: bool = False

    def fit(self, sample: Sample) -> Found:
        """Measure one channel."""
        if self.stated and not (self.impulses or self.compare_slices):
            return Found(self.stated[sample.channel])
        axes = self.footprint.axes
        volumes = [Plane(as_volume(t.pixels, axes), as_volume(t.usable(), axes)) for t in sample]
        extremes = _extremes(volumes) if self.impulses else None
        if extremes is not None:
            volumes = [_mended(volume, extremes) for volume in volumes]
        pictures = [
            Plane(v.pixels[:, i], v.usable[:, i]) for v in volumes for i in range(v.pixels.shape[1])
        ]
        pairs = [Plane(v.pixels[0, :2], v.usable[0, :2]) for v in volumes if v.pixels.shape[1] > 1]
        if self.stated:
            noise = self.stated[sample.channel]
        elif axes.endswith("S"):
            noise = measure_colour(pictures)
        else:
            noise = measure_noise(pictures)
            noise = refined_by_stack(noise, pairs, axes[0]) if pairs else noise
        return Found(noise, extremes, self.compare_slices and can_lend_patches(pairs))


def _extremes(volumes: list[Plane]) -> tuple[float, float]:
    values = [volume.pixels[volume.usable] for volume in volumes if volume.usable.any()]
    return float(min(map(np.min, values), default=0)), float(max(map(np.max, values), default=0))


def _mended(volume: Plane, extremes: tuple[float, float]) -> Plane:
    pixels = volume.pixels.astype(float)
    for index in np.ndindex(pixels.shape[:2]):
        pixels[index] = without_impulses(fill_holes(pixels[index], volume.usable[index]), extremes)
    return Plane(pixels, volume.usable)
