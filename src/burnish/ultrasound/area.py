"""Finding the scanned area: large panes of echoes on a plain surround.

Sectors, trapezia and rectangles are all convex, but for the probe's own arc at the top. So each
pane is given that shape, which takes in its dark parts and leaves out whatever touches it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.denoising.local import box_mean
from burnish.simd.stencils import lowest
from burnish.ultrasound.screen import Screen, ScreenFrame, brightness, step_down

Box = tuple[slice, slice]

# Shares of the screen's range of grey. Those without a measured reason were chosen by trial.
_FAINT = 0.002  # half a grey level of 8 bits
_DIM = 0.03  # Anechoic tissue is this close to the surround, and a banner is not.
_MAX_SURROUND_NOISE = 0.02  # A frame grabber adds about 0.012, and tissue has several times more.
_TEXT_STEP = 0.1  # a step between neighbours, as at the edge of faint text
_PLAIN = 0.015  # how far the background of a banner strays from its own grey

# Shares of the screen's shorter side.
_TEXT_THICKNESS = 1 / 24  # Text is thinner than this.
_BANNER_THICKNESS = 1 / 6  # Banners and menus are thinner than this.

# Shares of pixels. All were set by eye, on the screens of eight scanners.
_MIN_SURROUND = 0.2  # of the border, or there is no surround
_MIN_PART = 0.02  # of the scan, or a connected part is ignored
_MAX_PLAIN = 0.4  # of a thin part, or it is a banner
_MAX_TEXT = 0.02  # of a thin part, or it is a menu
_MIN_FILLED = 0.8  # of the area, or its shape is not that of a scan
_MAX_AREA = 0.97  # of the screen, or it has no surround to speak of
_MAX_AREA_IN_NOISE = 0.85  # the same, where the surround is noisy

# Chosen by trial.
_MIN_ECHO_DENSITY = 0.6  # the share of a window that echoes fill, and text does not
_TEXTURE_RANGE = 7  # sigmas of the surround's noise that tissue spans within a small window
_TEXT_STEP_SIGMAS = 4  # added to `_TEXT_STEP`, so that noise does not pass for text
_RANSAC_TRIALS = 60

_LOWER_QUARTILE = 0.32  # of the absolute value of a standard normal variable


class Area(NamedTuple):
    """Where the echoes are."""

    pixels: Mask
    doubt: str = ""
    """Why the area may include some of the surround, or empty if there is no such reason."""


def find_area(frames: Sequence[ScreenFrame], screen: Screen, stated: Sequence[Box] = ()) -> Area:
    """Where any frame shows echoes, in one pane or several, within any boxes that were stated."""
    greys, span = [brightness(frame) for frame in frames], screen.white - screen.black
    allowed = np.full(greys[0].shape, not stated)
    for box in stated:
        allowed[box] = True
    doubt = "" if allowed.mean() <= _MAX_AREA else "no plain surround was found"
    if not span or (surround := _fit_surround(greys[0], span)) is None:
        return Area(allowed, doubt)

    level, sigma = surround
    excess: list[Floats] = [grey - level for grey in greys]
    # Two box filters leave a quarter of the noise, so what still exceeds sigma is signal.
    excess = [box_mean(box_mean(each)) for each in excess] if sigma > _FAINT * span else excess
    lit = np.any([np.abs(each) > max(sigma, _FAINT * span) for each in excess], 0)
    is_dim = np.all([np.abs(each) < _DIM * span for each in excess], 0)
    varied = np.any([_local_range(grey) > _TEXTURE_RANGE * sigma for grey in greys], 0)
    tissue = lit & (varied | is_dim)
    strokes, colours = screen.strokes(frames[0]), screen.colours(frames[0])
    # What is drawn over tissue belongs to the area, and what is drawn on the surround does not.
    is_abrupt = step_down(greys[0]) > _TEXT_STEP * span + _TEXT_STEP_SIGMAS * sigma
    drawn = strokes | colours | is_abrupt
    in_margin = drawn & ndimage.maximum_filter(~tissue, 7)
    echoes = tissue & allowed & ~ndimage.maximum_filter(in_margin, 5)

    def is_graphic(part: Mask) -> bool:
        values = excess[0][part]
        is_plain = np.abs(values - np.median(values)) < _PLAIN * span
        return bool(
            (is_plain & ~is_dim[part]).mean() > _MAX_PLAIN or strokes[part].mean() > _MAX_TEXT
        )

    panes = _panes(echoes, is_graphic)
    if not panes:
        return Area(allowed, doubt and "no scan stands out from its surround")
    rims = (
        ndimage.binary_dilation(pane, iterations=5, mask=pane | (lit & ~strokes)) for pane in panes
    )
    area = np.any([_convex_hull(rim) for rim in rims], 0) & allowed
    area &= np.maximum.accumulate(area & (lit | colours), 0)  # Above the first echo lies the probe.
    # Labels stand so close to the scan that they can lie within its shape.
    is_solid = ndimage.grey_opening(np.abs(excess[0]), 7) > _DIM * span
    near_solid = ndimage.maximum_filter(is_solid & area, 17)  # A sector's tips are thin too.
    words = _words_at_edge(drawn & ~near_solid, area) & ~near_solid
    if doubt and ((np.any(panes, 0) | colours | is_dim) & ~words)[area].mean() < _MIN_FILLED:
        return Area(allowed, "the echoes make no sector or rectangle")
    # The dark corners of a cropped scan can pass for a noisy surround, but not for an exact one.
    fills_screen = area.mean() > (_MAX_AREA if sigma == 0 else _MAX_AREA_IN_NOISE)
    return Area(allowed, doubt) if fills_screen else Area(area & ~words)


def _fit_surround(grey: Floats, span: float) -> tuple[Floats, float] | None:
    """The level around the scan, which may slope, and the sigma of its noise. A crop has none."""
    is_border = np.ones(grey.shape, bool)
    is_border[2:-2, 2:-2] = False
    rows, columns = np.nonzero(is_border)
    values = grey[rows, columns].astype(float)
    terms = np.column_stack([np.ones(len(rows)), rows / len(grey), columns / grey.shape[1]])
    # RANSAC: the candidates are level planes through one point and sloping ones through three.
    picks = np.random.default_rng(0).integers(len(values), size=(_RANSAC_TRIALS, 3))
    sloping = np.einsum("nij,nj->ni", np.linalg.pinv(terms[picks]), values[picks])
    planes = np.concatenate([np.outer(np.sort(values[picks[:, 0]]), (1, 0, 0)), sloping])
    levels = np.einsum("nk,pk->np", planes, terms)
    # Weighted so that each side of the border counts alike, whatever its length.
    sides = np.where((rows < 2) | (rows >= len(grey) - 2), len(grey), grey.shape[1])
    disagreement = np.average(np.minimum(np.abs(values - levels) / (_PLAIN * span), 1), 1, sides)
    # Prefer the darker plane, since a banner is lighter than the surround.
    lightness = np.abs(levels - values.min()).mean(1) / span
    plane = planes[(disagreement + lightness).argmin()]
    residuals = values - np.einsum("k,pk->p", plane, terms)
    near = np.abs(residuals) <= 3 * _MAX_SURROUND_NOISE * span
    # A low quantile, so that a second plain grey on the border is not taken for noise.
    sigma = float(np.quantile(np.abs(residuals[near]), 0.25)) / _LOWER_QUARTILE
    if np.abs(plane[1:]).max() > _FAINT * span:
        sigma = max(sigma, 2 * _FAINT * span)  # A gradient is quantised, which acts as noise.
    if sigma > _FAINT * span:
        plane = np.linalg.lstsq(terms[near], values[near])[0]
    if near.mean() < _MIN_SURROUND or sigma > _MAX_SURROUND_NOISE * span:
        return None
    down, across = (np.arange(side) / side for side in grey.shape)
    return (plane[0] + np.add.outer(plane[1] * down, plane[2] * across)).astype(grey.dtype), sigma


def _local_range(grey: Floats) -> Floats:
    return np.asarray(-lowest(-grey, 7) - lowest(grey, 7))


def _panes(echoes: Mask, is_graphic: Callable[[Mask], bool]) -> list[Mask]:
    """The large parts, joined where one lies below another, as the walls of a vessel do.

    Text is too thin, and too far from other text, to fill a window. Banners and menus do fill one,
    so a part that is no thicker than they are must not look like one.
    """
    thin, thick = (
        max(round(min(echoes.shape) * share), 5) | 1
        for share in (_TEXT_THICKNESS, _BANNER_THICKNESS)
    )
    dense = ndimage.uniform_filter(echoes.astype(np.float32), thin) > _MIN_ECHO_DENSITY
    body = ndimage.maximum_filter(_opened(dense, thick), thin) & dense
    parts, graphics = _large_parts(body, body.sum()), np.zeros_like(dense)
    for part in _large_parts(_opened(dense & ~body, thin), body.sum() or dense.sum()):
        if is_graphic(part):
            graphics |= ndimage.maximum_filter(part, thin)
        else:
            parts.append(part)
    if not parts:
        return []
    marked = np.any(parts, 0)
    # Restore the corners that the openings cut off.
    marked = ndimage.binary_dilation(
        marked, iterations=2 * thin, mask=marked | (echoes & ~graphics)
    )
    columns, count = ndimage.label(marked.any(0))
    return [marked & (columns == number) for number in range(1, count + 1)]


def _words_at_edge(text: Mask, area: Mask) -> Mask:
    """The words that touch the edge of an area, or lie beyond it."""
    words = ndimage.maximum_filter(text, (5, max(round(min(text.shape) * _TEXT_THICKNESS), 5) | 1))
    return np.asarray(ndimage.binary_propagation(words & ~area, mask=words))


def _opened(marked: Mask, side: int) -> Mask:
    return np.asarray(
        ndimage.maximum_filter(ndimage.minimum_filter(marked, side, mode="constant"), side)
    )


def _large_parts(marked: Mask, total: int) -> list[Mask]:
    labels, _ = ndimage.label(marked)
    large = np.flatnonzero(np.bincount(labels.ravel())[1:] > _MIN_PART * total) + 1
    return [labels == number for number in large]


def _convex_hull(pane: Mask) -> Mask:
    """The pane's convex hull, from the ends of its rows."""
    from scipy.spatial import ConvexHull  # Slow to import, and a given mask needs no hull.

    rows = np.flatnonzero(pane.any(1))
    left, right = pane[rows].argmax(1), pane.shape[1] - 1 - pane[rows, ::-1].argmax(1)
    corners = np.concatenate(
        [
            np.column_stack([rows + step, ends])
            for step in (-0.01, 0.01)
            for ends in (left - 0.01, right + 0.01)
        ]
    )
    down, across, offset = ConvexHull(corners).equations.T
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = -(np.outer(range(len(pane)), down) + offset) / across
    first, last = crossings[:, across < -1e-9].max(1), crossings[:, across > 1e-9].min(1)
    columns, inside = np.arange(pane.shape[1]), np.zeros(pane.shape, bool)
    span = slice(rows[0], rows[-1] + 1)
    inside[span] = (columns >= first[span, None]) & (columns <= last[span, None])
    return inside
