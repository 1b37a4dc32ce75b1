"""The parameters of a channel's decomposition, estimated once from a sample of its tiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.contract import Footprint, Sample, Tile
from burnish.core.progress import Progress
from burnish.segmentation.background import (
    MAD_TO_SIGMA,
    Background,
    bin_plane,
    deviation_below,
    fit_background,
    typical_height,
    without_crowds,
)
from burnish.segmentation.field_of_view import find_surround, surround_of
from burnish.segmentation.scale import FINEST, find_structures
from burnish.segmentation.smoothing import blurred
from burnish.segmentation.splines import BinnedPlane, MaskedPlane
from burnish.segmentation.structures import Structure, guess_structures

_BAND_GAIN = 0.189  # the sigma of unit white noise, between Gaussians of 1 and 2 pixels

# The others were chosen by trial.
_DEFAULT_SIZE = 32.0  # pixels, where no structure shows
# For the background:
_SPACINGS = (6, 4, 2.5, 1.6, 1.1)  # between knots, in structure sizes, stiffest first
_BLOB_SPACINGS = (3,)  # A finer background would rise into clumps of blobs.
_MAX_SPACING = 112  # pixels, unless the structures need more. It sets the tiles' halo.
_MIN_STIFFEST_SPACING = 2.5  # structure sizes, which is what large structures need
_MISFIT_QUANTILE = 0.35  # of the absolute residuals. It is low, so that the foreground is left out.
_TOLERANCE = 1.12  # how much larger the misfit of a stiffer background may be than the best
# For the blur before thresholding:
_TARGET_CONTRAST = 8  # sigmas of the noise, after the blur
_MIN_BLUR = 0.4  # pixels
_MOST_SMALL_BLUR = 0.7  # pixels, for the smallest structures
_BLOB_BLUR = 0.9  # pixels: the least for blobs, whose outlines are compared,
_BLOB_BLUR_SHARE = 0.03  # or this share of their width, which evens out chromatin
# For the growth of contrast with illumination:
_GAIN_SHRINKAGE = 0.7  # Only this share of the measured growth is corrected.
_MIN_GAIN_BINS = 800  # With fewer bins it is not measured,
_MIN_GAIN_RANGE = 0.05  # nor where the background varies by less of the image's range.


@dataclass(frozen=True)
class BackgroundModel:
    """A channel's background, structures and noise. Intensities are in the units of `plane`."""

    offset: float
    unit: float
    """The sample's range, negative for dark structures."""
    size: float = _DEFAULT_SIZE
    is_sparse: bool = False
    """The structures are sparse, and clearly distinct from noise."""
    spacing: float = _DEFAULT_SIZE
    """Pixels between the background's knots."""
    blur: float = _MIN_BLUR
    noise: float = 0.0
    """A lower bound on the noise's sigma after the blur."""
    illumination: float = 0.0
    """The background's median level."""
    gain: float = 0.0
    """How contrast grows with the background, as it does under uneven illumination."""
    surround: float | None = None
    """The level of the dark area around the field of view, if there is one."""
    structure: Structure = "blobs"
    is_evident: bool = False
    """Blobs make up so many of the edges that they cannot be noise, however crowded."""

    def record(self) -> dict[str, Any]:
        """The arguments of `segment` that would give this model, for provenance."""
        return {"polarity": "bright" if self.unit > 0 else "dark", "size": self.size}

    def bins(self, plane: MaskedPlane) -> BinnedPlane:
        """What the background is fitted to."""
        bins = bin_plane(plane, self.size)
        return without_crowds(bins) if self.is_evident else bins

    def enlarged(self, stride: int) -> BackgroundModel:
        """The model at full size, if this one was fitted to every `stride`-th row and column."""
        return replace(self, size=self.size * stride, spacing=self.spacing * stride)

    def plane(self, tile: Tile, corner: tuple[int, int] = (0, 0)) -> MaskedPlane:
        """A tile of about unit range, in which the structures are bright."""
        usable = tile.usable()
        if self.surround is not None:
            usable &= ~surround_of(tile, self.surround)
        values = (np.where(usable, tile.pixels, np.float64(self.offset)) - self.offset) / self.unit
        return MaskedPlane(values.clip(-1e6, 1e6).astype(np.float32), usable, corner)


@dataclass(frozen=True)
class BackgroundEstimator:
    """Estimates a `BackgroundModel`. The polarity, size and structure may be given."""

    footprint: Footprint
    sign: int | None
    size: float | None
    progress: Progress
    structure: Structure | None = None
    surround: float | None = None
    """As found in an overview, where the sample has only crops of a plane."""

    def fit(self, sample: Sample) -> BackgroundModel:
        """Measure one channel."""
        tiles = [tile for tile in sample if tile.usable().any()]
        if not tiles:
            return BackgroundModel(0.0, self.sign or 1, self.size or _DEFAULT_SIZE)
        surround = find_surround(tiles[0]) if self.surround is None else self.surround
        if surround is not None:
            masked = (t._replace(mask=t.usable() & ~surround_of(t, surround)) for t in tiles)
            tiles = [tile for tile in masked if tile.usable().any()] or tiles
        model = BackgroundModel(*level_and_range(tiles))
        planes, half = [model.plane(tile) for tile in tiles], self.progress.part(0, 0.5)
        guess = guess_structures(planes, self.structure, self.sign, self.size, half)
        sign, size, sparse = find_structures(planes, guess.sign, guess.size, half)
        size = size or min(max(min(tiles[0].pixels.shape) / 4, FINEST), _DEFAULT_SIZE)
        planes = [plane._replace(values=sign * plane.values) for plane in planes]
        model = replace(
            model,
            unit=sign * model.unit,
            size=size,
            is_sparse=sparse,
            surround=surround,
            structure=guess.structure,
            is_evident=guess.is_evident,
        )
        return _fit_remaining_fields(model, planes, self.progress.part(0.5, 1))


def level_and_range(tiles: Sequence[Tile]) -> tuple[float, float]:
    """The median of the usable pixels, and a range that is never zero and ignores stray values."""
    values = np.concatenate([tile.pixels[tile.usable()] for tile in tiles])
    low, middle, high = np.quantile(
        values[:: _sampling_stride(values.size)].astype(float), (0.001, 0.5, 0.999)
    )
    return float(middle), float(high - low) or float(values.max()) - float(values.min()) or 1.0


def _fit_remaining_fields(
    model: BackgroundModel, planes: Sequence[MaskedPlane], progress: Progress
) -> BackgroundModel:
    bins = [bin_plane(plane, model.size) for plane in planes]
    spacings = _SPACINGS if model.structure == "tubes" else _BLOB_SPACINGS
    spacing, backgrounds = _choose_spacing(
        list(map(model.bins, planes)), model.size, spacings, progress
    )
    pairs = list(zip(bins, backgrounds, strict=True))
    illuminations = np.concatenate([fitted.at_bins()[each.known] for each, fitted in pairs])
    residuals = np.concatenate([each.means[each.known] for each in bins]) - illuminations
    height, white = typical_height(residuals, 4 * deviation_below(residuals)), _white_noise(planes)
    # A Gaussian of s pixels leaves 1 / (2 sqrt(pi) s) of white noise.
    wanted = _TARGET_CONTRAST * white / (2 * math.sqrt(math.pi) * height) if height else math.inf
    blur = min(max(wanted, _MIN_BLUR), max(model.size / 8, _MOST_SMALL_BLUR))
    if model.structure == "blobs":
        blur = max(blur, min(_BLOB_BLUR, model.size / 8), model.size * _BLOB_BLUR_SHARE)
    noise = white / (2 * math.sqrt(math.pi) * math.sqrt(blur * math.hypot(blur, 3)))
    illumination = float(np.median(illuminations))
    gain = 0.0  # Each blob has a threshold of its own, and needs no such correction.
    if model.structure == "tubes":
        gain = _GAIN_SHRINKAGE * _contrast_gain(illuminations - illumination, residuals)
    return replace(
        model, spacing=spacing, blur=blur, noise=noise, illumination=illumination, gain=gain
    )


def _choose_spacing(
    bins: Sequence[BinnedPlane], size: float, in_sizes: Sequence[float], progress: Progress
) -> tuple[float, list[Background]]:
    """The widest knot spacing that fits about as well as the best, and its backgrounds."""
    widest = max(_MAX_SPACING, _MIN_STIFFEST_SPACING * size)
    spacings = sorted({min(sizes * size, widest) for sizes in in_sizes}, reverse=True)
    fits, misfits = [], []
    for done, spacing in enumerate(spacings):
        fits.append(
            [fit_background(each, spacing, progress.step(done, len(spacings))) for each in bins]
        )
        residuals = [
            (each.means - fit.at_bins())[each.known]
            for each, fit in zip(bins, fits[-1], strict=True)
        ]
        misfits.append(np.quantile(np.abs(np.concatenate(residuals)), _MISFIT_QUANTILE) + 1e-4)
    chosen = int(np.argmax(np.array(misfits) <= _TOLERANCE * min(misfits)))
    return spacings[chosen], fits[chosen]


def _white_noise(planes: Sequence[MaskedPlane]) -> float:
    """The sigma of white noise that is as strong as this noise, at a few pixels' scale."""
    bands = [(blurred(p.values, 1) - blurred(p.values, 2))[p.usable] for p in planes]
    values = np.concatenate(bands)
    sampled = values[:: _sampling_stride(values.size)]
    return MAD_TO_SIGMA * float(np.median(np.abs(sampled))) / _BAND_GAIN


def _contrast_gain(illuminations: Floats, residuals: Floats) -> float:
    """The relative growth of contrast with the background, if noise and structures both show it."""
    if illuminations.size < _MIN_GAIN_BINS or np.ptp(illuminations) < _MIN_GAIN_RANGE:
        return 0.0
    groups = np.array_split(np.argsort(illuminations), 8)
    levels = np.array([np.median(illuminations[group]) for group in groups])
    # Two spreads at each level: a low one that is the noise's, and a high one that is the objects'.
    spreads = np.array(
        [np.diff(np.quantile(residuals[group], (0.1, 0.4, 0.97))) for group in groups]
    )
    usual, offsets = np.median(spreads, 0) + 1e-4, levels - levels.mean()
    return float(np.median([0, *(offsets @ (spreads / usual) / (offsets @ offsets + 1e-6))]))


def _sampling_stride(count: int) -> int:
    """An odd stride that leaves about 100,000 of `count` values."""
    return count // 100_000 | 1
