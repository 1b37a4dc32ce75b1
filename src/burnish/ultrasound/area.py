"""Finding the scanned area: the large patches of texture on a plain background."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from burnish.arrays import Floats, Mask
from burnish.ultrasound.screen import Frame, Screen, brightness

_FAINT = 0.006  # of the screen's range: what lossy compression leaves on the background
_LEAST_PANE = 0.12  # of the largest


def find_area(frames: Sequence[Frame], screen: Screen) -> Mask:
    """Where any frame shows echoes, in one pane or several."""
    greys, faint = [brightness(frame) for frame in frames], _FAINT * (screen.white - screen.black)
    background = _background(greys[0], faint)
    if background is None:
        return np.ones(greys[0].shape, bool)
    lit = np.any([np.abs(grey - background) > faint for grey in greys], 0)
    varied = np.any([ndimage.maximum_filter(g, 7) > ndimage.minimum_filter(g, 7) for g in greys], 0)
    strokes, colours = screen.strokes(frames[0]), screen.colours(frames[0])
    # What is drawn over tissue belongs to the area, and what is drawn on the background does not.
    in_margin = (strokes | colours) & ndimage.maximum_filter(~(lit & varied), 7)
    echoes = lit & varied & ~ndimage.maximum_filter(in_margin, 5)
    size = max(min(lit.shape) // 24, 5) | 1
    # Text is too thin, and too far from other text, to fill a window.
    panes = _large_parts(ndimage.uniform_filter(echoes.astype(np.float32), size) > 0.6)
    if not panes.any():  # There is no scanner's screen to be seen, so all of it is the scan.
        return np.ones(lit.shape, bool)
    rim = ndimage.binary_dilation(panes, np.ones((3, 3)), size, mask=echoes | panes)
    rim |= ndimage.maximum_filter(rim, 7) & lit & ~strokes
    area = _closed(_spanned(rim), size)
    flow = colours & _spanned(area.T).T  # Doppler may reach the edge of the scan.
    return np.asarray(ndimage.binary_fill_holes(_closed(_spanned(area | flow), size)))


def _background(grey: Floats, faint: float) -> float | None:
    """The level that much of the border has, if the image has not been cropped to the scan."""
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    values, counts = np.unique(border, return_counts=True)
    common = values[np.argsort(-counts, kind="stable")[:3]]
    plain = [value for value in common if (np.abs(border - value) <= faint).mean() > 0.2]
    return float(min(plain)) if plain else None


def _large_parts(marked: Mask) -> Mask:
    labels, _ = ndimage.label(marked)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return np.asarray((sizes > _LEAST_PANE * sizes.max())[labels])


def _spanned(marked: Mask) -> Mask:
    """Everything that lies between marked pixels of its column, as a vessel does between walls."""
    downward: Any = np.maximum.accumulate(marked, 0)
    return np.asarray(downward & np.maximum.accumulate(marked[::-1], 0)[::-1])


def _closed(marked: Mask, size: int) -> Mask:
    padded = np.pad(marked, size)
    closed = ndimage.minimum_filter(ndimage.maximum_filter(padded, size), size)
    return np.asarray(closed[size:-size, size:-size])
