"""Looking at a sample of a channel, once, for all that the decomposition needs to know."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.core.contract import Footprint, Sample, Tile
from burnish.core.progress import Progress
from burnish.segmentation.background import (
    Background,
    cells_for,
    deviation_below,
    fit_background,
    typical_height,
)
from burnish.segmentation.scale import FINEST, find_structures
from burnish.segmentation.smoothing import blurred
from burnish.segmentation.splines import Cells, Plane

_USUAL_SIZE = 32.0
_SPACINGS = (6, 4, 2.5, 1.6, 1.1)  # sizes between knots, stiffest first
_WIDEST_SPACING = 112  # pixels, unless the structures need more. It sets the tiles' halo.
_TOLERANCE = 1.12  # how much more a stiffer background may leave over than the best
_WANTED_CONTRAST = 8  # deviations of the noise, after the blur
_LEAST_BLUR = 0.4
_BAND_GAIN = 0.189  # of white noise, between Gaussians of 1 and 2 pixels
_GAIN_TRUST = 0.7


@dataclass(frozen=True)
class BackgroundModel:
    """How a channel models. Thresholds are in the units of `plane`."""

    offset: float
    unit: float
    """The sample's range, negative for dark structures."""
    size: float = _USUAL_SIZE
    is_sparse: bool = False
    """The structures are clearly no noise."""
    spacing: float = _USUAL_SIZE
    """Pixels between the background's knots."""
    blur: float = _LEAST_BLUR
    noise: float = 0.0
    """The least deviation that the blur can have left."""
    light: float = 0.0
    """The background's usual level."""
    gain: float = 0.0
    """How contrast grows with the background, as it does under uneven light."""
    padding: float | None = None
    """The value around the field of view, as around an ultrasound sector."""

    @property
    def least_object(self) -> int:
        """The fewest pixels that an object is expected to have."""
        return int(min(max((self.size / 5) ** 2, 3), 50))

    def record(self) -> dict[str, Any]:
        """The arguments that stand for it."""
        return {"polarity": "bright" if self.unit > 0 else "dark", "size": self.size}

    def enlarged(self, stride: int) -> "BackgroundModel":
        """The model of the image of which this one saw every `stride`-th row and column."""
        return replace(self, size=self.size * stride, spacing=self.spacing * stride)

    def plane(self, tile: Tile, corner: tuple[int, int] = (0, 0)) -> Plane:
        """A tile of about unit range, in which the structures are bright."""
        usable = tile.usable()
        if self.padding is not None:
            usable &= ~_filled_with(tile, self.padding)
        values = (np.where(usable, tile.pixels, np.float64(self.offset)) - self.offset) / self.unit
        return Plane(values.clip(-1e6, 1e6).astype(np.float32), usable, corner)


@dataclass(frozen=True)
class BackgroundEstimator:
    """Finds whatever of a `BackgroundModel` is not given."""

    footprint: Footprint
    sign: int | None
    size: float | None
    progress: Progress

    def fit(self, sample: Sample) -> BackgroundModel:
        """Measure one channel."""
        tiles = [tile for tile in sample if tile.usable().any()]
        if not tiles:
            return BackgroundModel(0.0, self.sign or 1, self.size or _USUAL_SIZE)
        model = BackgroundModel(*level_and_range(tiles), padding=_padding(tiles[0]))
        planes = [model.plane(tile) for tile in tiles]
        sign, size, sparse = find_structures(
            planes, self.sign, self.size, self.progress.part(0, 0.5)
        )
        size = size or min(max(min(tiles[0].pixels.shape) / 4, FINEST), _USUAL_SIZE)
        planes = [plane._replace(values=sign * plane.values) for plane in planes]
        model = replace(model, unit=sign * model.unit, size=size, is_sparse=sparse)
        return _completed(model, planes, self.progress.part(0.5, 1))


def level_and_range(tiles: Sequence[Tile]) -> tuple[float, float]:
    """The median of the usable pixels, and a range that is never zero and ignores stray values."""
    values = np.concatenate([tile.pixels[tile.usable()] for tile in tiles])
    low, middle, high = np.quantile(
        values[:: _step(values.size)].astype(float), (0.001, 0.5, 0.999)
    )
    return float(middle), float(high - low) or float(values.max()) - float(values.min()) or 1.0


def _filled_with(tile: Tile, value: float) -> Mask:
    """Broad areas of exactly one value, and their blurred rim."""
    broad = ndimage.minimum_filter(tile.pixels == value, 9)
    return np.asarray(ndimage.maximum_filter(broad, 13))


def _padding(tile: Tile) -> float | None:
    """The least value, if it surrounds one large, textured field that has a sharp rim."""
    if tile.pixels.dtype == bool:  # Its background is no margin around a field of view.
        return None
    least = tile.pixels[tile.usable()].min()
    if tile.mask is not None or not 0.03 < np.mean(tile.pixels == least) < 0.72:
        return None
    field = ~_filled_with(tile, least)
    sizes = np.bincount(ndimage.label(field)[0].ravel(), minlength=2)
    is_one = sizes[0] and sizes[1:].max() > max(0.8 * field.sum(), 0.25 * field.size)
    is_textured = is_one and (tile.pixels[1:] != tile.pixels[:-1])[field[1:]].mean() > 0.3
    rim = tile.pixels[field & ~ndimage.minimum_filter(field, 5)] if is_textured else [least]
    span = float(np.quantile(tile.pixels[tile.usable()], 0.99)) - float(least)
    return float(least) if np.quantile(rim, 0.7) - least > 0.1 * span else None


def _completed(
    model: BackgroundModel, planes: Sequence[Plane], progress: Progress
) -> BackgroundModel:
    cells = [cells_for(plane, model.size) for plane in planes]
    spacing, backgrounds = _stiffest(cells, model.size, progress)
    pairs = list(zip(cells, backgrounds, strict=True))
    lights = np.concatenate([fitted.at_cells()[each.known] for each, fitted in pairs])
    rests = np.concatenate([each.means[each.known] for each in cells]) - lights
    height, white = typical_height(rests, 4 * deviation_below(rests)), _white_noise(planes)
    # A Gaussian of s pixels leaves 1 / (2 sqrt(pi) s) of white noise.
    wanted = _WANTED_CONTRAST * white / (2 * math.sqrt(math.pi) * height) if height else math.inf
    blur = min(max(wanted, _LEAST_BLUR), max(model.size / 8, 1))
    noise = white / (2 * math.sqrt(math.pi) * math.sqrt(blur * math.hypot(blur, 3)))
    light = float(np.median(lights))
    gain = _GAIN_TRUST * _gain(lights - light, rests)
    return replace(model, spacing=spacing, blur=blur, noise=noise, light=light, gain=gain)


def _stiffest(
    cells: Sequence[Cells], size: float, progress: Progress
) -> tuple[float, list[Background]]:
    """The fewest bases that follow the background about as well as many do."""
    widest = max(_WIDEST_SPACING, 2.5 * size)
    spacings = sorted({min(sizes * size, widest) for sizes in _SPACINGS}, reverse=True)
    fits, misfits = [], []
    for done, spacing in enumerate(spacings):
        fits.append([fit_background(c, spacing, progress.step(done, len(spacings))) for c in cells])
        rests = [
            (c.means - fit.at_cells())[c.known] for c, fit in zip(cells, fits[-1], strict=True)
        ]
        misfits.append(np.quantile(np.abs(np.concatenate(rests)), 0.35) + 1e-4)
    chosen = int(np.argmax(np.array(misfits) <= _TOLERANCE * min(misfits)))
    return spacings[chosen], fits[chosen]


def _white_noise(planes: Sequence[Plane]) -> float:
    """The deviation of white noise that is as strong as this noise, at a few pixels' scale."""
    bands = [(blurred(p.values, 1) - blurred(p.values, 2))[p.usable] for p in planes]
    values = np.concatenate(bands)
    return 1.4826 * float(np.median(np.abs(values[:: _step(values.size)]))) / _BAND_GAIN


def _gain(lights: Floats, rests: Floats) -> float:
    """The relative growth with light that both the clutter and the structures show."""
    if lights.size < 800 or np.ptp(lights) < 0.05:
        return 0.0
    groups = np.array_split(np.argsort(lights), 8)
    levels = np.array([np.median(lights[group]) for group in groups])
    spreads = np.array([np.diff(np.quantile(rests[group], (0.1, 0.4, 0.97))) for group in groups])
    usual, away = np.median(spreads, 0) + 1e-4, levels - levels.mean()
    return float(np.median([0, *(away @ (spreads / usual) / (away @ away + 1e-6))]))


def _step(count: int) -> int:
    return count // 100_000 | 1
