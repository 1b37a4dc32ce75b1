"""Shrinking the principal components of groups of patches, without an eigendecomposition.

For a group with scatter S and white noise n, `M = (S / n + I)^-1` has the principal axes as its
eigenvectors. Its eigenvalues are the noise's share `m = 1 / (1 + power / noise)` of each. So a
polynomial in M applies any smooth gain to the components, for one inverse and a few products.
"""

import math
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from burnish.core.arrays import Floats, Indices
from burnish.patches.algebra import invert, multiply
from burnish.patches.canvas import Canvas, aligned
from burnish.patches.matching import Search
from burnish.patches.transfer import gather_centred, scatter
from burnish.simd.compiler import kernel, subroutine
from burnish.simd.lanes import LANES, Lanes, load, maximum, splat, store

# float32 cannot invert a matrix whose ridge is a smaller share of its trace than this.
_LEAST_RIDGE = 2e-6


@dataclass(frozen=True)
class Shrinkage:
    """The gain that a group's principal components get."""

    mix: Literal["patches", "pixels"] = "patches"
    """Whether the gain matrix combines patches or pixels. Its cost grows with their number."""
    ridge: float = 1.0
    """Scales the noise variance in the share `m`."""
    gain: tuple[float, ...] = (1.0, -1.0)
    """Two or more coefficients, in rising powers of `m`. The default is Wiener's gain."""
    taper: float = 1.0
    """The beta of the Kaiser window under which patches are averaged."""


class _Workspace(NamedTuple):
    """A kernel's working memory. The gain mixes the rows of `rows`, a view of `patches`."""

    patches: Floats
    rows: Floats
    columns: Floats
    result: Floats
    result_rows: Floats
    mean: Floats
    weights: Floats
    share: Floats
    gain: Floats
    spare: Floats
    pivots: Floats


class Aggregate:
    """The weighted mean of filtered patches, built up a few batches of groups at a time."""

    def __init__(self, canvas: Canvas, search: Search, shrinkage: Shrinkage) -> None:
        patch, depth = search.patch, search.depth
        if patch < 2 or search.group < 4:
            raise ValueError(
                "Shrinking needs groups of 4 or more patches, 2 or more pixels a side."
            )
        self._canvas, self._search, self._shrinkage = canvas, search, shrinkage
        self._rows = canvas.rows_of(depth, patch)
        self._total = canvas.blank()
        self._lead = self._rows[-1] + canvas.pitch  # zeros, for windows that reach above the top
        self._corners = aligned(self._lead + len(self._total))
        self._window, self._taper = _kaiser(depth, patch, shrinkage.taper)

    def add(self, groups: Indices, noisy: Floats, guide: Floats, variance: Floats) -> None:
        """Filter groups of `noisy`, with components from `guide`, under noise of `variance`."""
        gain, ridge = np.array(self._shrinkage.gain, np.float32), float(self._shrinkage.ridge)
        images = (noisy, guide, variance, self._total, self._corners[self._lead :])
        flags = (noisy is guide, self._shrinkage.mix == "patches")
        shape = (self._rows, self._search.patch, self._taper)
        sizes = (self._search.depth, self._search.patch, self._search.group)
        matrices = _PER_THREAD.workspace(*sizes, self._shrinkage.mix)
        _shrink(groups, images, shape, flags, ridge, gain, matrices)

    def mean(self) -> Floats:
        """The result, as a flat array. It is computed in place, so call this only once."""
        pitch, level = self._canvas.pitch, np.ones(self._search.depth, np.float32)
        for step, window in (
            (1, self._window),
            (pitch, self._window),
            (pitch * self._canvas.height, level),
        ):
            if len(window) > 1:
                _spread(self._corners, self._lead, step, window)
        weights = self._corners[self._lead :]
        self._total /= np.maximum(weights, 1e-20, out=weights)
        return self._total


@cache
def _kaiser(depth: int, patch: int, beta: float) -> tuple[Floats, Floats]:
    """The window along one side, and over a patch's rows, which are padded to whole vectors."""
    window = np.kaiser(patch, beta).astype(np.float32)
    taper = aligned(depth * patch, math.ceil(patch / LANES) * LANES)
    taper[:, :patch] = np.outer(np.tile(window, depth), window)
    return window, taper


def _allocate(depth: int, patch: int, group: int, mix: str) -> _Workspace:
    pixels = depth * patch**2

    def matrix(rows: int, columns: int) -> Floats:
        # An odd pitch spreads a column over the cache; the gap also gives all views one type.
        return aligned(rows, (columns + 1) | 1, LANES)[:, :columns]

    def rows(patches: Floats) -> Floats:
        return patches[:, :pixels] if mix == "patches" else patches[:, :pixels].swapaxes(0, 1)

    patches, result = matrix(group, pixels + LANES), matrix(group, pixels + LANES)
    size = len(rows(patches))
    return _Workspace(
        patches=patches,
        rows=rows(patches),
        columns=rows(patches).swapaxes(0, 1),
        result=result,
        result_rows=rows(result),
        mean=aligned(pixels + LANES, LANES),
        weights=aligned(group, LANES),
        share=matrix(size, size),
        gain=matrix(size, size),
        spare=matrix(size, size),
        pivots=matrix(5, size),
    )


class _PerThread(threading.local):
    """A thread keeps its workspaces, since a small tile takes little longer than making them."""

    def __init__(self) -> None:
        self.workspace = lru_cache(16)(_allocate)


_PER_THREAD = _PerThread()


@subroutine
def _scale_and_shift(source: Floats, scale: Lanes, shift: Lanes, out: Floats) -> None:
    """`out = scale * source + shift * I`."""
    for i in range(len(out)):
        for j in range(len(out)):
            store(out, (i, j), load(source, (i, j)) * scale)
        store(out, (i, i), load(out, (i, i)) + shift)


@subroutine
def _noise_share(m: _Workspace, noise: Lanes) -> None:
    """Set `m.share` to `(S / noise + I)^-1`."""
    multiply(m.rows, m.columns, m.spare, True)
    trace, one = splat(0.0), splat(1.0)
    for i in range(len(m.spare)):
        trace += load(m.spare, (i, i))
    ridge = maximum(trace * splat(_LEAST_RIDGE) / noise, one)
    _scale_and_shift(m.spare, one / noise, ridge, m.share)
    invert(m.share, m.pivots)


@subroutine
def _polynomial(m: _Workspace, coefficients: Floats) -> None:
    """Set `m.gain` to a polynomial of `m.share`, by Horner's rule."""
    degree = len(coefficients) - 1
    _scale_and_shift(m.share, splat(coefficients[degree]), splat(coefficients[degree - 1]), m.gain)
    for power in range(degree - 2, -1, -1):
        multiply(m.share, m.gain, m.spare, True)
        _scale_and_shift(m.spare, splat(1.0), splat(coefficients[power]), m.gain)


@subroutine
def _patch_weights(m: _Workspace, mixes_patches: bool) -> None:
    """Weigh each patch by the inverse of the noise variance that its estimate keeps."""
    size, one, from_mean = len(m.gain), splat(1.0), splat(1 / len(m.weights))
    total = splat(0.0)
    for i in range(size):
        energy = offset = splat(0.0)
        for j in range(size):
            entry = load(m.gain, (i, j))
            energy, offset = energy + entry * entry, offset + entry
        total += energy
        if mixes_patches:  # Centred patches sum to zero, so a row's mean passes no noise.
            kept = maximum(energy - offset * offset * from_mean, splat(0.0))
            store(m.weights, (i,), one / (kept + from_mean))
    if not mixes_patches:
        for member in range(len(m.weights)):
            store(m.weights, (member,), one / (total * splat(1 / size) + from_mean))


@kernel
def _shrink(
    groups: Indices,
    images: tuple[Floats, ...],
    shape: tuple[Indices, int, Floats],
    flags: tuple[bool, bool],
    ridge: float,
    gain: Floats,
    m: _Workspace,
) -> None:
    (noisy, guide, variance, total, corners), (self_guided, mixes_patches) = images, flags
    (rows, patch, taper), members = shape, groups.shape[1]
    for batch in range(len(groups)):
        for lane in range(LANES):
            level = 0.0
            for member in range(members):
                level += variance[np.uintp(groups[batch, member, lane])]
            m.weights[0, lane] = level / members * ridge * len(m.columns)
        gather_centred(guide, rows, patch, groups, batch, m.patches, m.mean)
        _noise_share(m, load(m.weights, (0,)))
        _polynomial(m, gain)
        _patch_weights(m, mixes_patches)
        if not self_guided:
            gather_centred(noisy, rows, patch, groups, batch, m.patches, m.mean)
        multiply(m.gain, m.rows, m.result_rows, False)
        scatter(m.result, m.mean, m.weights, taper, groups, batch, rows, patch, total, corners)


@kernel
def _spread(weights: Floats, lead: int, step: int, window: Floats) -> None:
    """Spread each weight under a window that starts there, in place, along one axis."""
    for at in range(len(weights) - LANES, lead - 1, -LANES):
        total = splat(0.0)
        for i in range(len(window)):
            total += splat(window[i]) * load(weights, at - i * step)
        store(weights, at, total)
