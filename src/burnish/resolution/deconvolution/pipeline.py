"""The steps around any deconvolver: what is settled once for a channel, and what for each tile."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Floats, Mask, float_type
from burnish.core.contract import Footprint, Sample, Tile
from burnish.core.cores import OWN_CORES
from burnish.core.progress import Progress
from burnish.denoising.local import box_mean
from burnish.denoising.volumes import as_volume
from burnish.noise.holes import fill_holes
from burnish.noise.model import NoiseModel
from burnish.noise.padding import find_padding
from burnish.resolution.deconvolution.blur import Blur
from burnish.resolution.deconvolution.deconvolver import Deconvolver, Observation
from burnish.resolution.deconvolution.exposure import Exposure, background_of

# The longest sides of a tile's core, and of a crop to fit on, by the number of axes. A tile of a
# volume then takes about 0.6 GB.
_TILES = {2: (512, 512), 3: (64, 192, 192)}
_CROPS = {2: (256, 256), 3: (32, 128, 128)}
_DEEP_TILE = (40, 160, 160)  # where a stack is cut in depth too, since halos then add more
_QUANTILE_STEP = 7  # One pixel in this many is enough for a crop's quantiles.
# A halo spans twice the radius that holds this share of the PSF's light, and some pixels for the
# patches. In a volume it is cut to half, which showed no seam with a widefield PSF.
_HALO_LIGHT, _LEAST_HALO = 0.9, 8


class ChannelFit(NamedTuple):
    """All that the tiles of one channel share."""

    psf: Floats
    noise: NoiseModel
    exposure: Exposure
    iterations: int


@dataclass(frozen=True)
class DeconvolutionFit:
    """Finds a channel's `Exposure`, and where the method stops."""

    method: Deconvolver
    axes: str
    psfs: Sequence[Floats]
    noises: Sequence[NoiseModel]

    @property
    def footprint(self) -> Footprint:
        """Crops with depth enough to iterate on."""
        return Footprint(self.axes, longest=_by_axis(self.axes, _CROPS[self.psfs[0].ndim]))

    def fit(self, sample: Sample) -> ChannelFit:
        """The method is tried on the crop with the most contrast, where errors weigh most."""
        psf, noise = self.psfs[sample.channel], self.noises[sample.channel]
        colours = (each for tile in sample for each in _colours(tile, self.axes, noise))
        blank = np.zeros((1,) * psf.ndim), np.ones((1,) * psf.ndim, bool)
        crops = [(pixels, known) for pixels, known in colours if known.any()] or [blank]
        smoothed = [box_mean(pixels)[known][::_QUANTILE_STEP] for pixels, known in crops]
        least = 0 if min(pixels.min() for pixels, _ in crops) >= 0 else -math.inf
        exposure = Exposure.of(np.concatenate(smoothed, dtype=float), noise, least)
        if self.method.keeps_background:
            exposure = exposure._replace(background=min(background_of(p, noise) for p, _ in crops))
        pixels, known = crops[np.argmax([each.var() * each.size for each in smoothed])]
        crop = Observation(pixels, Blur(psf, known), noise, exposure)
        return ChannelFit(psf, noise, exposure, self.method.iterations_for(crop))


@dataclass(frozen=True)
class Deconvolution:
    """Deconvolves tiles. Holes, padding and alpha stay as they are, and count as not measured."""

    method: Deconvolver
    axes: str
    halo: tuple[int, ...]
    slices: int = 1

    @property
    def footprint(self) -> Footprint:
        """Large tiles, since their halos are wide."""
        sides = _TILES[len(self.halo)]
        longest = _by_axis(self.axes, _DEEP_TILE if self.slices > sides[0] else sides)
        return Footprint(self.axes, _by_axis(self.axes, self.halo), longest=longest)

    def apply(self, tile: Tile, state: ChannelFit, progress: Progress) -> NDArray[Any]:
        """Deconvolve one tile."""
        result = tile.pixels.astype(float_type(tile.pixels))
        colours = as_volume(result, self.axes)
        for done, (pixels, known) in enumerate(_colours(tile, self.axes, state.noise)):
            if not (known.any() and np.ptp(pixels)):
                continue
            exposure = state.exposure
            # The sample may have missed every negative pixel, and the darkest area.
            if pixels.min() < exposure.least:
                exposure = exposure._replace(least=-math.inf)
            if exposure.background > exposure.least:
                background = min(exposure.background, background_of(pixels, state.noise))
                exposure = exposure._replace(background=background)
            seen = Observation(pixels, Blur(state.psf, known), state.noise, exposure)
            with scipy.fft.set_workers(OWN_CORES.get()):
                share = progress.step(done, len(colours))
                sharp = self.method.deconvolve(seen, state.iterations, share)
            np.copyto(colours[done], sharp, where=known)
        return result


def halo_for(psfs: Sequence[Floats]) -> tuple[int, ...]:
    """The context that tiles need along each axis, so that no seam shows."""

    def along(psf: Floats, axis: int) -> int:
        light = np.moveaxis(psf, axis, 0).reshape(psf.shape[axis], -1).sum(1)
        radius = len(light) // 2
        within = np.bincount(abs(np.arange(len(light)) - radius), light).cumsum()
        reach = min(2 * int(np.searchsorted(within, _HALO_LIGHT)), radius)
        return (reach // 2 if psf.ndim == 3 else reach) + _LEAST_HALO

    return tuple(max(along(psf, axis) for psf in psfs) for axis in range(psfs[0].ndim))


def _by_axis(axes: str, values: Sequence[int]) -> dict[str, int]:
    return dict(zip(axes.removesuffix("S"), values, strict=True))


def _colours(tile: Tile, axes: str, noise: NoiseModel) -> Iterator[tuple[NDArray[Any], Mask]]:
    """Each colour's plane or volume with its holes filled, and where it was measured."""
    volumes = as_volume(tile.pixels.astype(float_type(tile.pixels), copy=False), axes)
    usable = as_volume(tile.usable(), axes)
    if not noise.is_silent:  # Without noise, an even area is as true as any other.
        usable = usable & ~np.array([find_padding(frame) for frame in volumes.swapaxes(0, 1)])
    shape = tile.pixels.shape[: len(axes.removesuffix("S"))]
    for volume, known in zip(volumes, usable, strict=True):
        yield fill_holes(volume.reshape(shape), known.reshape(shape)), known.reshape(shape)
