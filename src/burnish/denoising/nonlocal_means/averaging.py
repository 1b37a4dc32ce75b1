"""The weighted average that every non-local means shares.

It takes one offset of the search window at a time over a strip of rows, and uses each weight for
both pixels of its pair.
"""

import itertools
from typing import NamedTuple

import numpy as np

from burnish.core.arrays import Floats, Indices
from burnish.core.progress import Progress
from burnish.denoising.nonlocal_means.distances import PixelFeatures, pixel_distances
from burnish.patches.canvas import aligned
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.elementary import decay
from burnish.simd.lanes import LANES, load, maximum, splat, store

_STRIP_ROWS = 56  # rows done at a time, which bounds the scratch memory
# A pixel's own weight is that of its best match, but at least this, so that a pixel with no similar
# patches keeps its value. This and the falloff were chosen by trial.
_LEAST_OWN_WEIGHT = 0.1
_FALLOFF = 0.3  # Weights fall by exp(-0.3) from the centre of the search window to its edge.


class Radii(NamedTuple):
    """The radii of the patch and of the search window, in pixels."""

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
    features: PixelFeatures,
    sharpness: Floats,
    allowed: float,
    radii: Radii,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """The non-local means of padded frames, and the share of the noise variance left in each.

    Two pixels whose patches are a mean distance D apart weigh `exp(-max(D s - allowed, 0))`, where
    s is the mean of their `sharpness`, `1 / h^2`. The search includes the adjacent frames.
    """
    frames, height, pitch = values.shape
    reach, margin = radii.search, radii.margins[0]
    maps = features.maps.reshape(len(features.maps), -1)
    pixels = (values.ravel(), sharpness.ravel() / np.float32(2 * (2 * radii.patch + 1) ** 2))
    sums = aligned(4, -(-values.size // LANES) * LANES)
    scratch = aligned(2, (_STRIP_ROWS + 2 * radii.patch + 1) * pitch + 8 * LANES)
    pairs = [(frame, lag) for frame in range(frames) for lag in (0, 1) if frame + lag < frames]
    for done, (frame, lag) in enumerate(pairs):
        offsets, penalties = _offsets(reach, lag, height, pitch)
        end = height - margin + reach * lag
        for top in range(margin - reach, end, _STRIP_ROWS):
            progress((done + top / end) / len(pairs))
            rows = (frame * height + top, frame * height + min(top + _STRIP_ROWS, end))
            start, stop = (row * pitch // LANES * LANES for row in rows)
            strip = (start, stop - start, pitch, radii.patch)
            form = int(features.form)
            _add_strip(form, maps, pixels, strip, offsets, penalties, float(allowed), sums, scratch)
    total, weight, squares, best = radii.crop(sums[:, : values.size].reshape(4, *values.shape))
    own = np.maximum(best, np.float32(_LEAST_OWN_WEIGHT))
    weight = weight + own
    return (total + own * radii.crop(values)) / weight, (squares + own * own) / (weight * weight)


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
    distances, partial, side = scratch[0], scratch[1], 2 * radius + 1
    span = count + 2 * radius * (pitch + 1) + LANES
    for index in range(len(offsets)):
        offset, corner = offsets[index], start - radius * (pitch + 1)
        pixel_distances(form, maps, corner, offset, span, distances)
        _box_sum(distances, pitch, side, count + 2 * radius, partial)
        _box_sum(partial, 1, side, count, distances)
        for step in range(0, count, LANES):
            scale = load(sharpness, start + step) + load(sharpness, start + step + offset)
            excess = maximum(load(distances, step) * scale - splat(allowed), splat(0.0))
            store(distances, step, decay(excess + splat(penalties[index])))
        _accumulate(distances, count, values, start + offset, sums, start)
        _accumulate(distances, count, values, start, sums, start + offset)


@subroutine
def _box_sum(source: Floats, stride: int, terms: int, count: int, out: Floats) -> None:
    """Sum `terms` values `stride` apart. A running sum would lose small terms after a large one."""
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
def _accumulate(
    weights: Floats, count: int, values: Floats, source: int, sums: Floats, target: int
) -> None:
    for step in range(0, count, LANES):
        weight, at = load(weights, step), target + step
        store(sums, (0, at), load(sums, (0, at)) + weight * load(values, source + step))
        store(sums, (1, at), load(sums, (1, at)) + weight)
        store(sums, (2, at), load(sums, (2, at)) + weight * weight)
        store(sums, (3, at), maximum(load(sums, (3, at)), weight))
