"""Copies patches between a canvas and a matrix with one patch per row and one group per lane.

Patch rows are copied eight pixels at a time, so a matrix needs `LANES` spare columns.
"""

from burnish.core.arrays import Floats, Indices
from burnish.simd.compiler import subroutine
from burnish.simd.lanes import LANES, Lanes, load, splat, store, transpose


@subroutine
def _origins(groups: Indices, batch: int, member: int) -> tuple[int, ...]:
    return (
        groups[batch, member, 0],
        groups[batch, member, 1],
        groups[batch, member, 2],
        groups[batch, member, 3],
        groups[batch, member, 4],
        groups[batch, member, 5],
        groups[batch, member, 6],
        groups[batch, member, 7],
    )


@subroutine
def gather_centred(
    image: Floats,
    rows: Indices,
    patch: int,
    groups: Indices,
    batch: int,
    matrix: Floats,
    mean: Floats,
) -> None:
    """Fill `matrix` with a batch's patches less their `mean` patch."""
    members = len(matrix)
    for member in range(members):
        a, b, c, d, e, f, g, h = _origins(groups, batch, member)
        for x in range((patch - 1) // LANES * LANES, -1, -LANES):  # Overruns are overwritten.
            for y in range(len(rows)):
                at = rows[y] + x
                pixels = transpose((
                    load(image, a + at), load(image, b + at), load(image, c + at),
                    load(image, d + at), load(image, e + at), load(image, f + at),
                    load(image, g + at), load(image, h + at),
                ))  # fmt: skip
                for i in range(LANES):
                    store(matrix, (member, y * patch + x + i), pixels[i])
    for column in range(0, len(rows) * patch, 4):
        s = t = u = v = splat(0.0)
        for member in range(members):
            s += load(matrix, (member, column))
            t += load(matrix, (member, column + 1))
            u += load(matrix, (member, column + 2))
            v += load(matrix, (member, column + 3))
        share = splat(1 / members)
        means = (s * share, t * share, u * share, v * share)
        for i in range(4):
            store(mean, (column + i,), means[i])
        for member in range(members):
            for i in range(4):
                store(matrix, (member, column + i), load(matrix, (member, column + i)) - means[i])


@subroutine
def _restored(row: Floats, mean: Floats, column: int, weight: Lanes) -> Lanes:
    return (load(row, (column,)) + load(mean, (column,))) * weight


@subroutine
def scatter(
    matrix: Floats,
    mean: Floats,
    weights: Floats,
    taper: Floats,
    groups: Indices,
    batch: int,
    rows: Indices,
    patch: int,
    total: Floats,
    corners: Floats,
) -> None:
    """Add weighted patches to `total`, and each weight to its patch's corner in `corners`.

    `taper` weighs the pixels of a patch, and is zero in the columns past its side.
    """
    for member in range(len(matrix)):
        origins, row, w = _origins(groups, batch, member), matrix[member], load(weights, (member,))
        for lane in range(LANES):
            corners[origins[lane]] += weights[member, lane]
        for x in range(0, patch, LANES):
            for y in range(len(rows)):
                j, window = y * patch + x, load(taper, (y, x))
                pixels = transpose((
                    _restored(row, mean, j, w), _restored(row, mean, j + 1, w),
                    _restored(row, mean, j + 2, w), _restored(row, mean, j + 3, w),
                    _restored(row, mean, j + 4, w), _restored(row, mean, j + 5, w),
                    _restored(row, mean, j + 6, w), _restored(row, mean, j + 7, w),
                ))  # fmt: skip
                for lane in range(LANES):
                    at = origins[lane] + rows[y] + x
                    store(total, at, load(total, at) + pixels[lane] * window)
