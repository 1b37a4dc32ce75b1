"""Block matching: for each reference patch, the patches nearby that are most similar to it."""

import math
from dataclasses import dataclass

import numpy as np

from burnish.core.arrays import Floats, Indices
from burnish.patches.canvas import Canvas, aligned
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.lanes import LANES, Lanes, below, count_bits, load, lowest_bit, splat, store

_WORD = 64  # candidates whose comparisons fit in one integer's bits
_BISECTIONS = 40  # at most: tied distances may never give the exact count


@dataclass(frozen=True)
class Search:
    """How groups of similar patches are found."""

    patch: int
    """The side of a patch."""
    group: int
    """Patches in a group, the reference included."""
    window: int
    """Candidate positions along each side of the search window, at least 8."""
    stride: int
    """Pixels between references, at most `patch`."""
    skip: int = 1
    """Distances use every `skip`-th row and column of a patch, which suits a smooth guide."""
    distance_penalty: float = 0.0
    """A penalty on displacement: added to the mean squared difference, per squared pixel."""
    reach: int = 0
    """Frames searched on either side of the reference's own."""
    depth: int = 1
    """Frames that a patch spans."""
    phase: int = 0
    """Shifts the grid of references, so that successive passes do not share one."""

    @property
    def least_side(self) -> int:
        """The smallest image that holds one window."""
        return self.patch + self.window - 1


def references(canvas: Canvas, search: Search) -> Indices:
    """`(frame, row, column)` of patches that cover every pixel, as `(batches, LANES, 3)`."""

    def positions(last: int, stride: int) -> Indices:
        grid = np.arange(-(search.phase % stride), last, stride)
        return np.unique(np.append(np.maximum(grid, 0), last)).astype(np.int32)

    frames = positions(canvas.frames - search.depth, search.depth)
    rows, columns = (
        positions(n - search.patch, search.stride) for n in (canvas.height, canvas.width)
    )
    count = len(frames) * len(rows) * len(columns)
    found = np.empty((math.ceil(count / LANES) * LANES, 3), np.int32)
    grid = found[:count].reshape(len(frames), len(rows), len(columns), 3)
    grid[..., 0] = frames[:, None, None]
    grid[..., 1], grid[..., 2] = rows[:, None], columns
    found[count:] = found[count - 1]
    return found.reshape(-1, LANES, 3)


def match(guide: Floats, canvas: Canvas, search: Search, wanted: Indices) -> Indices:
    """The groups of the `wanted` references, as `(batches, group, LANES)` offsets on the canvas.

    A group starts with its reference; the rest are in no order. A window that would cross the
    border moves inward, since mirrored patches would repeat their noise.
    """
    if min(canvas.height, canvas.width) < search.least_side:
        raise ValueError(f"The search needs an image of {search.least_side} pixels a side.")
    if canvas.frames < search.depth:
        raise ValueError(f"The search needs {search.depth} frames.")
    if search.window < LANES or search.group > search.window**2:
        raise ValueError(f"The window must be at least {LANES} wide and hold a whole group.")
    frames = min(2 * search.reach + 1, canvas.frames - search.depth + 1)
    candidates = np.indices((frames, search.window, search.window)).reshape(3, -1)
    offsets = (candidates[0] * canvas.height + candidates[1]) * canvas.pitch + candidates[2]
    distances = aligned(math.ceil(len(offsets) / _WORD) * _WORD)
    distances[:] = np.inf
    compared = np.arange((search.patch - 1) % search.skip // 2, search.patch, search.skip)
    rows = canvas.rows_of(search.depth, search.patch).reshape(search.depth, -1)
    pixels = np.ravel(rows[:, compared, None] + compared)
    steps = np.arange(-search.window, search.window + 1)
    penalty = (search.distance_penalty * len(pixels) * steps**2).astype(np.float32)
    groups = np.empty((len(wanted), search.group, LANES), np.int32)
    last = (
        canvas.frames - search.depth + 1 - frames,
        *(n - search.least_side for n in (canvas.height, canvas.width)),
    )
    layout = (canvas.height, canvas.pitch)
    _match(guide, layout, last, frames, wanted, pixels, penalty, offsets, distances, groups)
    return groups


@subroutine
def _add_square(total: Lanes, guide: Floats, at: int, own: Lanes) -> Lanes:
    difference = load(guide, at) - own
    return total + difference * difference


@subroutine
def _block_distances(guide: Floats, pitch: int, own: int, corner: int, pixels: Indices) -> Lanes:
    """Distances to 8 x 8 candidates. Each lane is one candidate, so no sum crosses lanes."""
    a = b = c = d = e = f = g = h = splat(0.0)
    for index in range(len(pixels)):
        value, at = splat(guide[np.uintp(own + pixels[index])]), corner + pixels[index]
        a = _add_square(a, guide, at, value)
        b = _add_square(b, guide, at + pitch, value)
        c = _add_square(c, guide, at + 2 * pitch, value)
        d = _add_square(d, guide, at + 3 * pitch, value)
        e = _add_square(e, guide, at + 4 * pitch, value)
        f = _add_square(f, guide, at + 5 * pitch, value)
        g = _add_square(g, guide, at + 6 * pitch, value)
        h = _add_square(h, guide, at + 7 * pitch, value)
    return a, b, c, d, e, f, g, h


@subroutine
def _bits_below(distances: Floats, start: int, limit: Lanes) -> int:
    bits = 0
    for at in range(0, _WORD, LANES):
        bits |= below(load(distances, start + at), limit) << at
    return bits


@subroutine
def _distance_threshold(distances: Floats, wanted: int, guess: float) -> float:
    """A distance with `wanted` candidates below it, or more where they tie.

    Bisecting with vector counts is cheaper than keeping a heap. It starts from the neighbouring
    reference's answer and widens its steps until it has a bracket.
    """
    low, high, limit, step = 0.0, np.inf, guess, 1.1
    for _ in range(_BISECTIONS):
        count = 0
        for start in range(0, len(distances), _WORD):
            count += count_bits(_bits_below(distances, start, splat(limit)))
        if count == wanted:
            return limit
        low, high = (low, limit) if count > wanted else (limit, high)
        if low > 0 and high < np.inf:
            limit = math.sqrt(low * high)
        else:
            limit = max(limit / step, 1e-30) if count > wanted else min(limit * step, 1e38)
            step *= step
    return high


@kernel
def _match(
    guide: Floats,
    layout: tuple[int, int],
    last: tuple[int, ...],
    frames: int,
    wanted: Indices,
    pixels: Indices,
    penalty: Floats,
    offsets: Indices,
    distances: Floats,
    groups: Indices,
) -> None:
    (height, pitch), window, size = layout, len(penalty) // 2, groups.shape[1]
    for batch in range(len(wanted)):
        limit = float(len(pixels))
        for lane in range(LANES):
            z, y, x = wanted[batch, lane, 0], wanted[batch, lane, 1], wanted[batch, lane, 2]
            front = min(max(z - frames // 2, 0), last[0])
            top = min(max(y - window // 2, 0), last[1])
            left = min(max(x - window // 2, 0), last[2])
            own, corner = (z * height + y) * pitch + x, (front * height + top) * pitch + left
            for frame in range(frames):
                for block_row in range(0, window, LANES):
                    for block_column in range(0, window, LANES):
                        i, j = min(block_row, window - LANES), min(block_column, window - LANES)
                        at = (frame * window + i) * window + j
                        block = _block_distances(guide, pitch, own, corner + offsets[at], pixels)
                        across = load(penalty, window + left + j - x)
                        for row in range(LANES):
                            down = splat(penalty[np.uintp(window + top + i + row - y)])
                            store(distances, at + row * window, block[row] + across + down)
            distances[((z - front) * window + y - top) * window + x - left] = np.inf
            limit = _distance_threshold(distances, size - 1, min(limit, 1e38))
            groups[batch, 0, lane], found = own, 1
            for start in range(0, len(distances), _WORD):
                bits = _bits_below(distances, start, splat(limit))
                while bits and found < size:
                    groups[batch, found, lane] = corner + offsets[start + lowest_bit(bits)]
                    bits, found = bits & (bits - 1), found + 1
            for spare in range(found, size):  # Only where distances overflow float32.
                groups[batch, spare, lane] = own
