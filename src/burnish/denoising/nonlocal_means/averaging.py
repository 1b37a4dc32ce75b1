"""The weighted average that every non-local means shares.

It takes one offset of the search window at a time over a strip of rows, and uses each weight for
both pixels of its pair.
"""

import itertools
from typing import NamedTuple

import numpy as np

from burnish.core.arrays import Floats, Indices
from burnish.core.progress import Progress
from burnish.denoising.nonlocal_means.distances import Features, measure
from burnish.patches.canvas import aligned
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.elementary import decay
from burnish.simd.lanes import LANES, load, maximum, splat, store

_STRIP_ROWS = 56
# A pixel weighs as much as its best match, but no less than this: one that has no look-alikes
# keeps its own value.
_LEAST_OWN_WEIGHT = 0.1
_FALLOFF = 0.3  # Weights fall by exp(-0.3) from the middle of the window to its side.


class Window(NamedTuple):
    """Where look-alikes are sought. Both are radii."""

    patch: int
    search: int

    def pad(self, frames: Floats) -> Floats:
        """Mirror `(frames, rows, columns)` as far as any patch reads."""
        return np.pad(frames, [(0, 0), *((side, side) for side in self.margins)], "symmetric")

    @property
    def margins(self) -> tuple[int, int]:
        """The rows and columns that `pad` adds on each side."""
        return 2 * self.search + self.patch + 4, self.search + self.patch + 2

    def crop(self, padded: Floats) -> Floats:
        """Undo `pad`."""
        rows, columns = self.margins
        return padded[..., rows:-rows, columns:-columns]


def average(
    values: Floats,
    features: Features,
    sharpness: Floats,
    allowed: float,
    window: Window,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """The means of padded frames, and the share of the noise's variance that each keeps.

    Two pixels whose patches lie a mean distance D apart weigh `exp(-max(D s - allowed, 0))`, where
    s is the mean of their `sharpness`. The window reaches one frame to either side.
    """
    frames, height, pitch = values.shape
    reach, margin = window.search, window.margins[0]
    maps = features.maps.reshape(len(features.maps), -1)
    pixels = (values.ravel(), sharpness.ravel() / np.float32(2 * (2 * window.patch + 1) ** 2))
    sums = aligned(4, -(-values.size // LANES) * LANES)
    scratch = aligned(2, (_STRIP_ROWS + 2 * window.patch + 1) * pitch + 8 * LANES)
    pairs = [(frame, lag) for frame in range(frames) for lag in (0, 1) if frame + lag < frames]
    for done, (frame, lag) in enumerate(pairs):
        offsets, penalties = _offsets(reach, lag, height, pitch)
        end = height - margin + reach * lag
        for top in range(margin - reach, end, _STRIP_ROWS):
            progress((done + top / end) / len(pairs))
            rows = (frame * height + top, frame * height + min(top + _STRIP_ROWS, end))
            start, stop = (row * pitch // LANES * LANES for row in rows)
            strip = (start, stop - start, pitch, window.patch)
            form = int(features.form)
            _add_strip(form, maps, pixels, strip, offsets, penalties, float(allowed), sums, scratch)
    total, weight, squares, best = window.crop(sums[:, : values.size].reshape(4, *values.shape))
    own = np.maximum(best, np.float32(_LEAST_OWN_WEIGHT))
    weight = weight + own
    return (total + own * window.crop(values)) / weight, (squares + own * own) / (weight * weight)


def _offsets(reach: int, lag: int, height: int, pitch: int) -> tuple[Indices, Floats]:
    """Half of the window in a pixel's own frame, or all of it in the next; and their penalties."""
    steps = itertools.product([lag], *[range(-reach, reach + 1)] * 2)
    ahead = np.array([step for step in steps if step > (0, 0, 0)])
    penalties = _FALLOFF * np.square(ahead).sum(1) / reach**2
    return (ahead @ (height * pitch, pitch, 1)).astype(np.int32), penalties.astype(np.float32)


@kernel
def _add_strip(
    form: int,
    maps: Floats,
    pixels: tuple[Floats, Floats],
    strip: tuple[int, int, int, int],
    offsets: Indices,
    penalties: Floats,
    allowed: float,
    sums: Floats,
    scratch: Floats,
) -> None:
    (values, sharpness), (start, count, pitch, radius) = pixels, strip
    near, far, side = scratch[0], scratch[1], 2 * radius + 1
    for index in range(len(offsets)):
        offset, corner = offsets[index], start - radius * (pitch + 1)
        measure(form, maps, corner, offset, count + 2 * radius * (pitch + 1) + LANES, near)
        _add_up(near, pitch, side, count + 2 * radius, far)
        _add_up(far, 1, side, count, near)
        for step in range(0, count, LANES):
            scale = load(sharpness, start + step) + load(sharpness, start + step + offset)
            excess = maximum(load(near, step) * scale - splat(allowed), splat(0.0))
            store(near, step, decay(excess + splat(penalties[index])))
        _lend(near, count, values, start + offset, sums, start)
        _lend(near, count, values, start, sums, start + offset)


@subroutine
def _add_up(source: Floats, stride: int, terms: int, count: int, out: Floats) -> None:
    """Four vectors at a time. A running sum would lose the small distances after a large one."""
    for step in range(0, count, 4 * LANES):
        a = b = c = d = splat(0.0)
        for term in range(terms):
            at = step + term * stride
            a, b = a + load(source, at), b + load(source, at + LANES)
            c, d = c + load(source, at + 2 * LANES), d + load(source, at + 3 * LANES)
        store(out, step, a)
        store(out, step + LANES, b)
        store(out, step + 2 * LANES, c)
        store(out, step + 3 * LANES, d)


@subroutine
def _lend(
    weights: Floats, count: int, values: Floats, giver: int, sums: Floats, taker: int
) -> None:
    for step in range(0, count, LANES):
        weight, at = load(weights, step), taker + step
        store(sums, (0, at), load(sums, (0, at)) + weight * load(values, giver + step))
        store(sums, (1, at), load(sums, (1, at)) + weight)
        store(sums, (2, at), load(sums, (2, at)) + weight * weight)
        store(sums, (3, at), maximum(load(sums, (3, at)), weight))
