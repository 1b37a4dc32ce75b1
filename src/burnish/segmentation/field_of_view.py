"""The dark surround of a fundus photograph, an endoscope's image or an ultrasound sector."""

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Mask
from burnish.core.contract import Tile

# Chosen by trial on fundus photographs and ultrasound screens.
_ENOUGH_SIDE = 600  # pixels. A larger image is subsampled to find its field.
_NARROWEST = 9  # pixels. Darker structures inside the field are narrower than a surround.
_RIM = 4  # pixels of the field that are left out too, since its edge is blurred
_LEVEL = 0.25  # of the way from the surround up to the field's median
_LEAST_SURROUND = 0.03  # of the image
_LEAST_FIELD = 0.25  # of the image, where the surround has one exact value
_LEAST_SPAN = 0.9  # Otherwise the field must span this share of a side, unlike a large nucleus.
_LEAST_CONNECTED = 0.8  # the share of the field that its largest part must hold
_MOST_INSIDE = 0.1  # of the dark area may lie in holes and bays, unlike among stained cells
_MOST_DARK = 0.3  # of the field may be as dark as the surround, unlike between small objects
_LEAST_TEXTURE = 0.3  # the share of the field's pixels that differ from their neighbour
_LEAST_RIM_STEP = 0.1  # of the range, by which the field's rim stands above the surround


def surround_of(tile: Tile, level: float) -> Mask:
    """Broad areas that are no brighter than `level`, and the rim beside them."""
    # It goes on beyond the image, so it counts also where the field comes close to a side.
    reach = _NARROWEST // 2
    broad = ndimage.minimum_filter(np.pad(tile.pixels <= level, reach, "edge"), _NARROWEST)
    return np.asarray(
        ndimage.maximum_filter(broad, _NARROWEST + 2 * _RIM)[reach:-reach, reach:-reach]
    )


def find_surround(tile: Tile) -> float | None:
    """The level of a dark surround, if it is around one large, textured, sharp-rimmed field."""
    if tile.mask is not None:
        return None
    stride = max(max(tile.pixels.shape) // _ENOUGH_SIDE, 1)
    tile = Tile(tile.pixels[::stride, ::stride])
    if not (values := tile.pixels[tile.usable()]).size:
        return None
    least, values = float(values.min()), values[:: values.size // 100_000 | 1].astype(float)
    dark, top = np.quantile(values, (_LEAST_SURROUND / 2, 0.99))
    dim = float(dark + _LEVEL * (np.median(values[values >= values.mean()]) - dark))
    for level, span in ((least, 0), (dim, _LEAST_SPAN)):
        is_broad = _LEAST_SURROUND < np.mean(values <= level) < 1 - _LEAST_FIELD
        if is_broad and _is_field(tile, level, span, least, top):
            return level
    return None


def _is_field(tile: Tile, level: float, span: float, least: float, top: float) -> bool:
    field = ~surround_of(tile, level)
    parts = ndimage.label(field)[0]
    sizes = np.bincount(parts.ravel(), minlength=2)
    if not sizes[0] or sizes[1:].max() <= max(
        _LEAST_CONNECTED * field.sum(), _LEAST_FIELD * field.size
    ):
        return False
    main = parts == sizes[1:].argmax() + 1
    between = np.maximum.accumulate(main, 1) & np.maximum.accumulate(main[:, ::-1], 1)[:, ::-1]
    spans = max(main.any(0).mean(), main.any(1).mean()) >= span
    is_solid = not span or (between & ~field).sum() < _MOST_INSIDE * (~field).sum()
    is_textured = (tile.pixels[1:] != tile.pixels[:-1])[main[1:]].mean() > _LEAST_TEXTURE
    is_lit = np.mean(tile.pixels[main] <= level) < _MOST_DARK
    if not (spans and is_solid and is_textured and is_lit):
        return False
    # A field ends in a step. Uneven light fades, and so is hardly brighter just inside.
    near = ndimage.maximum_filter(~main, 5)
    outside = tile.pixels[
        ~ndimage.maximum_filter(main, 2 * _RIM + 5) & ndimage.maximum_filter(main, 4 * _RIM + 5)
    ]
    below = np.nanmedian(outside) if outside.size else least
    return bool(
        np.nanquantile(tile.pixels[main & near].astype(float), 0.7) - below
        > _LEAST_RIM_STEP * (top - least)
    )
