"""The centreline of a mask, one pixel wide."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage import morphology

from burnish.core.arrays import Mask
from burnish.simd.compiler import kernel, subroutine

# A voxel's 3 x 3 x 3 neighbourhood is 27 bits, in row-major order.
_CUBE = list(itertools.product((-1, 0, 1), repeat=3))
_FACES, _FACES_AND_EDGES = (
    sum(1 << bit for bit, place in enumerate(_CUBE) if 0 < np.count_nonzero(place) <= most)
    for most in (1, 2)
)
_BEFORE_LAST, _AFTER_FIRST = (
    tuple(sum(1 << bit for bit, at in enumerate(_CUBE) if at[axis] != end) for axis in range(3))
    for end in (1, -1)
)
_CENTRE = 1 << 13


def centreline(mask: Mask) -> Mask:
    """Thin a mask that has a blank margin.

    In 3D, scikit-image's `skeletonize` erases straight tubes of even width from end to end, as it
    peels in raster order. Here each face is peeled in eight interleaved subfields instead.
    """
    if mask.ndim == 2:
        return np.asarray(morphology.skeletonize(mask))
    thin = np.array(mask, order="C")
    flat, offsets = thin.ravel(), np.array(_CUBE) @ thin.strides
    left = np.flatnonzero(flat)
    left = left[np.argsort(np.argwhere(thin) % 2 @ (4, 2, 1), kind="stable")]
    count = 0
    while count != len(left):
        count = len(left)
        for stride, sign in itertools.product(thin.strides, (1, -1)):
            _peel(flat, left[~flat[left + sign * stride]], offsets)
            left = left[flat[left]]
    return thin


@kernel
def _peel(flat: Mask, voxels: NDArray[Any], offsets: NDArray[Any]) -> None:
    """Remove the voxels that end no line, and without which the topology stays as it is."""
    for voxel in voxels:
        around = 0
        for bit in range(27):
            around |= int(flat[voxel + offsets[bit]]) << bit
        around &= ~_CENTRE
        free = ~around & _FACES_AND_EDGES
        is_end = around & (around - 1) == 0
        if is_end or _connected(around, around, True) != around:
            continue
        if _connected(free, free & _FACES, False) & _FACES == free & _FACES:
            flat[voxel] = False


@subroutine
def _connected(bits: int, seeds: int, diagonally: bool) -> int:
    """The bits that can be reached from the lowest of the seeds."""
    reached, before = seeds & -seeds, 0
    while reached != before:
        before = reached
        for axis in range(3):
            source, by = reached if diagonally else before, 3 ** (2 - axis)
            reached |= (source & _BEFORE_LAST[axis]) << by | (source & _AFTER_FIRST[axis]) >> by
        reached &= bits
    return reached
