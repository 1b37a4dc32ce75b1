"""Perimeter and surface by Crofton's formula, from how often lines of pixels cross an outline.

For square pixels this is scikit-image's `perimeter_crofton`. Unlike that, it takes any pixel
shape and volumes, and adds up over tiles.
"""

import itertools
import math
from functools import cache

import numpy as np

from burnish.core.arrays import Doubles
from burnish.segmentation.objects import LabelledTile

_DIRECTIONS = 7200  # that sample the circle or the sphere; a multiple of 8, for equal octants


def boundaries(tile: LabelledTile, steps: tuple[float, ...]) -> Doubles:
    """Each label's perimeter or surface in a tile. Holes and the image's edge count."""
    padded, own = np.pad(tile.labels, 1), tile.labels[tile.inner]
    crossed = np.zeros(own.shape, np.float32)
    for offset, weight in zip(*_weights(steps), strict=True):
        moved = zip(tile.inner, offset + 1, strict=True)
        beside = padded[tuple(slice(part.start + by, part.stop + by) for part, by in moved)]
        crossed += (own != beside) * np.float32(weight)
    return tile.total(crossed) * steps[-1] ** (len(steps) - 1)


@cache
def _weights(steps: tuple[float, ...]) -> tuple[Doubles, Doubles]:
    """The offsets to a pixel's neighbours, and what a crossing adds, in the last axis's steps."""
    sizes = np.divide(steps, steps[-1])
    offsets = np.array([o for o in itertools.product((-1, 0, 1), repeat=len(steps)) if any(o)])
    lengths = np.linalg.norm(offsets * sizes, axis=1)
    # Each direction stands for all those that are nearer to it than to another.
    nearest = (_even_directions(len(steps)) @ (offsets * sizes / lengths[:, None]).T).argmax(1)
    shares = np.bincount(nearest, minlength=len(offsets)) / _DIRECTIONS
    return offsets, (math.pi if len(steps) == 2 else 4) * shares * sizes.prod() / lengths


def _even_directions(dimensions: int) -> Doubles:
    share = (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS
    if dimensions == 2:
        return np.stack([np.sin(2 * np.pi * share), np.cos(2 * np.pi * share)], 1)
    height, turn = 2 * share - 1, np.pi * (3 - math.sqrt(5)) * np.arange(_DIRECTIONS)  # Fibonacci
    radius = np.sqrt(1 - height**2)
    return np.stack([height, radius * np.sin(turn), radius * np.cos(turn)], 1)
