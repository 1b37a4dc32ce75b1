"""Small blocks of an image in the cosine domain, where noise and structure can be told apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from burnish.arrays import Doubles, Floats, Mask

_BUDGET = 2**20  # coefficients
_MOST_CLIPPED = 0.1  # of a block's pixels
_LEAST_KEPT = 0.1  # of the blocks, or else the "clipping" is the zeros of a photon count


class Plane(NamedTuple):
    """Pixels to measure, and which of them count."""

    pixels: NDArray[Any]
    usable: Mask


@dataclass(frozen=True)
class Blocks:
    """Square blocks, free of holes, padding and clipping."""

    means: Doubles
    coefficients: Floats
    """`(blocks, planes, side, side)`, in multiples of `unit`, with the mean's own set to zero."""
    unit: float

    def __len__(self) -> int:
        return len(self.means)

    @property
    def side(self) -> int:
        """Pixels along each side."""
        return int(self.coefficients.shape[-1])

    def mixed(self, *weights: float) -> "Blocks":
        """The blocks of a weighted sum of the planes."""
        mixture = np.einsum("bpij,p->bij", self.coefficients, np.array(weights, np.float32))
        return Blocks(self.means, mixture[:, None], self.unit)

    def within(self, low: float, high: float) -> "Blocks":
        """The blocks whose mean lies in a range."""
        inside = (self.means >= low) & (self.means <= high)
        return Blocks(self.means[inside], self.coefficients[inside], self.unit)

    def pixels(self, which: NDArray[np.intp]) -> Floats:
        """Some blocks of the first plane, less their means."""
        basis = _cosines(self.side)
        return np.asarray(basis.T @ self.coefficients[which, 0] @ basis)

    def power(self) -> Floats:
        """The squared coefficients of the first plane, as `(blocks, side * side)`."""
        return np.square(self.coefficients[:, 0]).reshape(len(self), self.side**2)


@cache
def frequencies(side: int) -> Doubles:
    """Each coefficient's distance from zero frequency, where 1 is Nyquist's along an axis."""
    distances: Doubles = np.hypot(*np.indices((side, side))).ravel() / side
    return distances


def band_power(power: Floats, band: Mask | Doubles) -> Floats:
    """Each block's mean power in a band of coefficients, which may be weighted."""
    # einsum, because BLAS would start threads of its own.
    return np.asarray(np.einsum("bk,k->b", power, (band / (band.sum() or 1)).astype(np.float32)))


def cut_blocks(stacks: Sequence[Plane], side: int) -> Blocks:
    """Cut a bounded number of blocks, each through all planes of a `(planes, rows, columns)`."""
    depth = len(stacks[0].pixels) if stacks else 1
    stacks = [stack for stack in stacks if min(stack.pixels.shape[1:]) >= side]
    stride = max(math.ceil(side * math.sqrt(sum(s.usable.sum() for s in stacks) / _BUDGET)), 2)
    found = [np.zeros((0, depth, side, side))]
    for pixels, usable in stacks:
        whole = ~_any_within(np.asarray((~usable | _padding(pixels)).any(0)), side)[
            ::stride, ::stride
        ]
        windows = sliding_window_view(pixels, (side, side), (1, 2))[:, ::stride, ::stride]
        found.append(np.moveaxis(windows, 0, 2)[whole])
    blocks = _unclipped(np.concatenate(found))
    means = blocks.mean((2, 3), keepdims=True)
    blocks -= means
    # Squares of the pixels' own values could overflow float32, or vanish.
    spans = np.abs(blocks[:, 0, 0, 0])
    unit = float(np.median(spans[spans > 0])) if spans.any() else 1.0
    scaled = np.clip(blocks / unit, -1e12, 1e12).astype(np.float32)
    basis = _cosines(side)
    return Blocks(means.mean((1, 2, 3)), basis @ scaled @ basis.T, unit)


@cache
def _cosines(side: int) -> Floats:
    frequency, position = np.indices((side, side))
    basis = np.cos(np.pi * frequency * (position + 0.5) / side)
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True), np.float32)


def _any_within(marked: Mask, side: int) -> Mask:
    """For each `side` x `side` window of the last two axes, whether any of it is marked."""
    for _ in range(2):
        covered = 1
        while covered < side:
            step = min(covered, side - covered)
            marked, covered = marked[..., step:] | marked[..., :-step], covered + step
        marked = marked.swapaxes(-1, -2)
    return marked


def _padding(pixels: NDArray[Any]) -> Mask:
    """The centres of constant 5 x 5 squares, which noise does not leave."""
    flat = np.zeros(pixels.shape, bool)
    if min(pixels.shape[1:]) > 4:
        corner = pixels[:, :-1, :-1]
        steps = (corner != pixels[:, 1:, :-1]) | (corner != pixels[:, :-1, 1:])
        flat[:, 2:-2, 2:-2] = ~_any_within(steps, 4)
    return flat


def _unclipped(blocks: Doubles) -> Doubles:
    if not len(blocks):
        return blocks
    clipped = ((blocks == blocks.min()) | (blocks == blocks.max())).mean((1, 2, 3)) > _MOST_CLIPPED
    return blocks[~clipped] if clipped.any() and (~clipped).mean() > _LEAST_KEPT else blocks
