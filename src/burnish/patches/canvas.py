"""The memory layout that the kernels share."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from burnish.core.arrays import Floats, Indices
from burnish.simd.lanes import LANES

_CACHE_LINE = 16  # float32 values


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + _CACHE_LINE, np.float32)
    start = -(buffer.ctypes.data // buffer.itemsize) % _CACHE_LINE
    return buffer[start : start + size].reshape(shape)


@dataclass(frozen=True)
class Canvas:
    """Frames laid out in one flat array, where a patch is the offset of its top left pixel."""

    frames: int
    height: int
    width: int

    @cached_property
    def pitch(self) -> int:
        """Values from one row to the next.

        A spare vector of padding lets a patch's last load run past its row. An odd number of cache
        lines keeps the rows of a window from evicting each other.
        """
        return (math.ceil((self.width + LANES) / _CACHE_LINE) | 1) * _CACHE_LINE

    def rows_of(self, depth: int, side: int) -> Indices:
        """The offset of each row of a patch from its corner."""
        starts = range(0, depth * self.height, self.height)
        return np.array([(z + y) * self.pitch for z in starts for y in range(side)], np.int32)

    def blank(self) -> Floats:
        """A flat array of zeros."""
        return aligned(self.frames * self.height * self.pitch)

    def view(self, flat: Floats) -> Floats:
        """The `(frames, height, width)` pixels of a flat array."""
        return flat.reshape(self.frames, self.height, self.pitch)[..., : self.width]

    def flatten(self, frames: Floats | float) -> Floats:
        """A flat copy."""
        flat = self.blank()
        self.view(flat)[...] = frames
        return flat
