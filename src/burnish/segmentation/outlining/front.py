"""A front that spreads from seeds, by Dijkstra's algorithm on the eight neighbours of a pixel."""

import math

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles, Floats, Indices, Mask
from burnish.simd.compiler import kernel, subroutine

_UNSEEN, _PASSED = -1, -2  # A pixel in the queue has its place there instead.


def spread(cost: Floats, seeds: Mask, most: int) -> tuple[Indices, Doubles]:
    """The flat indices of the first `most` pixels that the front reaches, and when it arrives.

    Crossing a pixel takes the time `cost`, which may be infinite.

    Examples
    --------
    >>> order, arrival = spread(np.float32([[5, 1, 1, 1]]), np.array([[0, 1, 0, 0]]) > 0, 4)
    >>> order.tolist(), arrival.tolist()
    ([1, 2, 3, 0], [[3.0, 0.0, 1.0, 2.0]])
    """
    arrival, order = np.full(cost.size, np.inf), np.empty(min(most, cost.size), np.int32)
    queue, places = np.empty(cost.size, np.int32), np.full(cost.size, _UNSEEN, np.int32)
    first = np.flatnonzero(seeds)
    queue[: len(first)], places[first], arrival[first] = first, np.arange(len(first)), 0
    costs = np.ascontiguousarray(cost, np.float32)
    count = _march(costs, arrival, queue, places, len(first), order)
    return order[:count], arrival.reshape(cost.shape)


@kernel
def _march(
    cost: NDArray[np.float32],
    arrival: Doubles,
    queue: Indices,
    places: Indices,
    waiting: int,
    order: Indices,
) -> int:
    rows, columns = cost.shape
    count = 0
    while waiting and count < len(order):
        pixel = queue[0]
        waiting -= 1
        _sink(arrival, queue, places, queue[waiting], waiting)
        places[pixel], order[count] = _PASSED, pixel
        count += 1
        row, column = pixel // columns, pixel % columns
        for y in range(max(row - 1, 0), min(row + 2, rows)):
            for x in range(max(column - 1, 0), min(column + 2, columns)):
                other = y * columns + x
                step = math.sqrt(2) if y != row and x != column else 1.0
                time = arrival[pixel] + step * (cost[row, column] + cost[y, x]) / 2
                if time < arrival[other]:
                    arrival[other] = time
                    if places[other] == _UNSEEN:
                        places[other] = waiting
                        waiting += 1
                    _rise(arrival, queue, places, other)
    return count


@subroutine
def _rise(arrival: Doubles, queue: Indices, places: Indices, pixel: int) -> None:
    """Move a pixel up the binary heap, after its time has fallen."""
    at = places[pixel]
    while at > 0:
        parent = queue[(at - 1) // 2]
        if arrival[parent] <= arrival[pixel]:
            break
        queue[at], places[parent] = parent, at
        at = (at - 1) // 2
    queue[at], places[pixel] = pixel, at


@subroutine
def _sink(arrival: Doubles, queue: Indices, places: Indices, pixel: int, waiting: int) -> None:
    """Put a pixel at the top of the binary heap, and move it down to its place."""
    at = 0
    while 2 * at + 1 < waiting:
        child = 2 * at + 1
        if child + 1 < waiting and arrival[queue[child + 1]] < arrival[queue[child]]:
            child += 1
        if arrival[queue[child]] >= arrival[pixel]:
            break
        queue[at], places[queue[child]] = queue[child], at
        at = child
    queue[at], places[pixel] = pixel, at
