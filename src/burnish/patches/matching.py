"""Block matching: for each reference patch, the patches nearby that are most similar to it."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats, Indices
from burnish.patches.algebra import Four, Three
from burnish.patches.canvas import Canvas, aligned
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.lanes import (
    LANES,
    Lanes,
    below,
    count_bits,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
)

_WORD = 64  # candidates whose comparisons fit in one integer's bits
_FIRST_BOUND = 10.0  # Any distance will do: a search only starts there.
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
    """At 2, distances use every other row and column of a patch, which suits a smooth guide."""
    distance_penalty: float = 0.0
    """A penalty on displacement: added to the mean squared difference, per squared pixel."""
    reach: int = 0
    """Frames searched on either side of the reference's own."""
    depth: int = 1
    """Frames that a patch spans."""
    cover: int = 0
    """A reference is passed over if each quarter of it lies in this many earlier groups' patches.
    That spares even areas, whose patches are in many groups. At 0, none is passed over."""
    phase: int = 0
    """Shifts the grid of references, so that successive passes do not share one."""

    @property
    def least_side(self) -> int:
        """The smallest image that holds one window."""
        return self.patch + self.window - 1


@lru_cache(32)
def references(canvas: Canvas, search: Search) -> Indices:
    """`(frame, row, column)` of patches that cover every pixel, as `(batches, LANES, 3)`."""

    def positions(last: int, stride: int) -> NDArray[np.intp]:
        grid = np.arange(-(search.phase % stride), last + stride, stride)
        return grid.clip(0, last) if last else np.zeros(1, int)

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


class _Tables(NamedTuple):
    """What a search on a canvas needs, whatever the pixels. Offsets are on the canvas."""

    layout: tuple[int, int]
    """The canvas's height and pitch."""
    last: tuple[int, int, int]
    """Where the last window starts."""
    frames: int
    """That a window spans."""
    offsets: Indices
    """Of the candidates, from their window's corner."""
    triples: Indices
    """Of the compared pixels, from their patch's corner: the top of each three in a column."""
    singles: Indices
    """Of the rest."""
    skip: int
    penalty: Floats
    """For each displacement along an axis."""
    quarters: Indices
    """For each quarter of a patch, or eighth in 3D, the corners of the patches that hold it."""


class _Scratch(NamedTuple):
    """One reference's candidates."""

    distances: Floats
    minima: Floats
    """The least distance at each place in a block of 8 x 8, over all the window's blocks."""
    shortlist: Floats
    """The distances that may be among the least."""
    places: Indices
    """Their offsets from the window's corner."""


class Matcher:
    """Finds groups on one guide, and remembers which patches they hold."""

    def __init__(self, guide: Floats, canvas: Canvas, search: Search) -> None:
        if min(canvas.height, canvas.width) < search.least_side:
            raise ValueError(f"The search needs an image of {search.least_side} pixels a side.")
        if canvas.frames < search.depth:
            raise ValueError(f"The search needs {search.depth} frames.")
        if search.window < LANES or search.group > search.window**2:
            raise ValueError(f"The window must be at least {LANES} wide and hold a whole group.")
        self._guide, self._search = guide, search
        self._tables = tables = _tables(canvas, replace(search, phase=0))
        size = math.ceil(len(tables.offsets) / _WORD) * _WORD
        self._scratch = _Scratch(
            aligned(size), aligned(_WORD), aligned(size), np.empty(size, np.int32)
        )
        self._scratch.distances[:] = np.inf
        self._uses = np.zeros(len(guide) + int(tables.quarters.max()), np.uint16)

    def __call__(self, wanted: Indices) -> Indices:
        """The groups of the `wanted` references, as `(batches, group, LANES)` offsets.

        A group starts with its reference; the rest are in no order. A window that would cross the
        border moves inward, since mirrored patches would repeat their noise.
        """
        groups = np.empty((len(wanted), self._search.group, LANES), np.int32)
        state = (self._scratch, self._uses, self._search.cover)
        batches = _match(self._guide, wanted.reshape(-1, 3), self._tables, state, groups)
        return groups[:batches]


@lru_cache(256)
def _tables(canvas: Canvas, search: Search) -> _Tables:
    steps = np.array([canvas.height * canvas.pitch, canvas.pitch, 1])
    frames = min(2 * search.reach + 1, canvas.frames - search.depth + 1)
    offsets = steps @ np.indices((frames, search.window, search.window)).reshape(3, -1)
    compared = np.arange((search.patch - 1) % search.skip // 2, search.patch, search.skip)
    rows = canvas.rows_of(search.depth, search.patch).reshape(search.depth, -1)
    pixels, grouped = rows[:, compared, None] + compared, len(compared) // 3 * 3
    displacements = np.arange(-search.window, search.window + 1)
    penalty = search.distance_penalty * pixels.size * displacements**2
    halves = np.array([search.depth, search.patch, search.patch]) // 2
    near = steps @ np.indices(halves + 1).reshape(3, -1)
    starts = np.unique(list(itertools.product(*zip((0, 0, 0), halves, strict=True))) @ steps)
    return _Tables(
        layout=(canvas.height, canvas.pitch),
        last=(
            canvas.frames - search.depth + 1 - frames,
            canvas.height - search.least_side,
            canvas.width - search.least_side,
        ),
        frames=frames,
        offsets=offsets.astype(np.int32),
        triples=pixels[:, :grouped:3].astype(np.int32).ravel(),
        singles=pixels[:, grouped:].astype(np.int32).ravel(),
        skip=search.skip,
        penalty=penalty.astype(np.float32),
        quarters=(starts[:, None] + near).astype(np.int32),
    )


@subroutine
def _add_squares(total: Four, values: Four, own: Lanes) -> Four:
    a, b, c, d = values[0] - own, values[1] - own, values[2] - own, values[3] - own
    return total[0] + a * a, total[1] + b * b, total[2] + c * c, total[3] + d * d


@subroutine
def _four_rows(guide: Floats, at: int, step: int) -> Four:
    return (
        load(guide, at),
        load(guide, at + step),
        load(guide, at + 2 * step),
        load(guide, at + 3 * step),
    )


@subroutine
def _add_triple(total: Four, guide: Floats, at: int, step: int, own: Three) -> Four:
    """Three pixels of a column, for four rows of candidates, need only six rows of the guide."""
    a, b, c, d = _four_rows(guide, at, step)
    total = _add_squares(total, (a, b, c, d), own[0])
    e = load(guide, at + 4 * step)
    total = _add_squares(total, (b, c, d, e), own[1])
    return _add_squares(total, (c, d, e, load(guide, at + 5 * step)), own[2])


@subroutine
def _half_block(guide: Floats, own: int, corner: int, tables: _Tables) -> Four:
    """Distances to 4 rows of 8 candidates, `skip` apart. A lane is one, so no sum crosses lanes."""
    zero, step = splat(0.0), tables.skip * tables.layout[1]
    total = (zero, zero, zero, zero)
    for pixel in tables.triples:
        top, middle, bottom = (
            np.uintp(own + pixel),
            np.uintp(own + pixel + step),
            np.uintp(own + pixel + 2 * step),
        )
        values = splat(guide[top]), splat(guide[middle]), splat(guide[bottom])
        total = _add_triple(total, guide, corner + pixel, step, values)
    for pixel in tables.singles:
        rows = _four_rows(guide, corner + pixel, step)
        total = _add_squares(total, rows, splat(guide[np.uintp(own + pixel)]))
    return total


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


@subroutine
def _is_covered(uses: NDArray[np.uint16], own: int, quarters: Indices, cover: int) -> bool:
    for quarter in range(len(quarters)):
        count = 0
        for index in range(quarters.shape[1]):
            count += uses[np.uintp(own + quarters[quarter, index])]
        if count < cover:
            return False
    return True


@subroutine
def _measure(guide: Floats, at: Indices, own: int, tables: _Tables, scratch: _Scratch) -> int:
    """Fill `distances` for the reference at `(z, y, x)`, and return its window's corner."""
    (height, pitch), penalty, frames = tables.layout, tables.penalty, tables.frames
    z, y, x, window = at[0], at[1], at[2], len(penalty) // 2
    front = min(max(z - frames // 2, 0), tables.last[0])
    top = min(max(y - window // 2, 0), tables.last[1])
    left = min(max(x - window // 2, 0), tables.last[2])
    corner, (distances, minima, _, _) = (front * height + top) * pitch + left, scratch
    for row in range(LANES):
        store(minima, row * LANES, splat(np.inf))
    for frame in range(frames):
        for block_row in range(0, window, LANES):
            for block_column in range(0, window, LANES):
                i, j = min(block_row, window - LANES), min(block_column, window - LANES)
                across = load(penalty, window + left + j - x)
                for half in range(2):  # The upper and lower rows, or the even and odd ones.
                    row = i + half * (4 if tables.skip == 1 else 1)
                    start = corner + (frame * height + row) * pitch + j
                    for sums in _half_block(guide, own, start, tables):
                        total = sums + across + splat(penalty[np.uintp(window + top + row - y)])
                        store(distances, (frame * window + row) * window + j, total)
                        place = (row - i) * LANES
                        store(minima, place, minimum(total, load(minima, place)))
                        row += tables.skip
    distances[((z - front) * window + y - top) * window + x - left] = np.inf
    return int(corner)


@subroutine
def _shortlist(scratch: _Scratch, offsets: Indices, bound: float, wanted: int) -> int:
    """List the distances below a bound, padded with infinity to whole words. Return how many.

    Overlapping blocks can put one candidate among the minima twice. If too few remain, all do.
    """
    count = 0
    for limit in (bound, np.inf):
        count = 0
        for start in range(0, len(scratch.distances), _WORD):
            bits = _bits_below(scratch.distances, start, splat(limit))
            while bits:
                at, to = np.uintp(start + lowest_bit(bits)), np.uintp(count)
                scratch.shortlist[to], scratch.places[to] = scratch.distances[at], offsets[at]
                bits, count = bits & (bits - 1), count + 1
        if count >= wanted:
            break
    padded = -(-count // _WORD) * _WORD
    for spare in range(count, padded):
        scratch.shortlist[np.uintp(spare)] = np.inf
    return padded


@kernel
def _match(
    guide: Floats,
    wanted: Indices,
    tables: _Tables,
    state: tuple[_Scratch, NDArray[np.uint16], int],
    groups: Indices,
) -> int:
    """Return how many batches were filled. The last is filled up with copies."""
    (height, pitch), (scratch, uses, cover), size = tables.layout, state, groups.shape[1]
    centre = tables.quarters[-1, 0]  # `uses` is shifted by this, so that no index is negative.
    count, bound = 0, _FIRST_BOUND
    for at in wanted:
        own = (at[0] * height + at[1]) * pitch + at[2]
        if cover and _is_covered(uses, own, tables.quarters, cover):
            continue
        corner = _measure(guide, at, own, tables, scratch)
        # At least as many candidates lie below a bound as minima do, and seldom many more.
        bound = _distance_threshold(scratch.minima, size, min(bound, 1e38))
        shortlist = scratch.shortlist[: _shortlist(scratch, tables.offsets, bound, size - 1)]
        limit = _distance_threshold(shortlist, size - 1, min(0.9 * bound, 1e38))
        group, found = groups[count // LANES, :, count % LANES], 1
        for member in range(size):  # Copies stay only where distances overflow float32.
            group[member] = own
        for start in range(0, len(shortlist), _WORD):
            bits = _bits_below(shortlist, start, splat(limit))
            while bits and found < size:
                group[found] = corner + scratch.places[np.uintp(start + lowest_bit(bits))]
                bits, found = bits & (bits - 1), found + 1
        for member in range(found):
            uses[np.uintp(centre + group[member])] += 1
        count += 1
    for spare in range(count, -(-count // LANES) * LANES):
        for member in range(size):
            groups[spare // LANES, member, spare % LANES] = groups[spare // LANES, member, 0]
    return -(-count // LANES)
