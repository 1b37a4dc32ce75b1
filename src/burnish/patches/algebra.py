"""Linear algebra on eight small matrices at once, one in each lane.

A matrix is a `(rows, columns, LANES)` array with any strides, so a transpose is only a view and
scalar algorithms run at full vector width whatever the size.
"""

from burnish.core.arrays import Floats
from burnish.simd.compiler import subroutine
from burnish.simd.lanes import Lanes, load, splat, store

Three = tuple[Lanes, Lanes, Lanes]
Four = tuple[Lanes, Lanes, Lanes, Lanes]


@subroutine
def _column_of_four(matrix: Floats, i: int, j: int) -> Four:
    return (
        load(matrix, (i, j)),
        load(matrix, (i + 1, j)),
        load(matrix, (i + 2, j)),
        load(matrix, (i + 3, j)),
    )


@subroutine
def _row_of_four(matrix: Floats, i: int, j: int) -> Four:
    return (
        load(matrix, (i, j)),
        load(matrix, (i, j + 1)),
        load(matrix, (i, j + 2)),
        load(matrix, (i, j + 3)),
    )


@subroutine
def _add_product(total: Three, a: Lanes, b: Three) -> Three:
    return total[0] + a * b[0], total[1] + a * b[1], total[2] + a * b[2]


@subroutine
def _less_product(total: Four, a: Four, b: Lanes) -> Four:
    return total[0] - a[0] * b, total[1] - a[1] * b, total[2] - a[2] * b, total[3] - a[3] * b


@subroutine
def _store_four(matrix: Floats, i: int, j: int, values: Four) -> None:
    store(matrix, (i, j), values[0])
    store(matrix, (i + 1, j), values[1])
    store(matrix, (i + 2, j), values[2])
    store(matrix, (i + 3, j), values[3])


@subroutine
def _mirror_lower(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for j in range(i):
            store(matrix, (j, i), load(matrix, (i, j)))


@subroutine
def multiply(a: Floats, b: Floats, out: Floats, symmetric: bool) -> None:
    """`out = a @ b`, at least 4 x 3. A product known to be symmetric costs half.

    A block of 4 x 3, three values of `b` and one of `a` fill AVX2's sixteen registers exactly. The
    last block in each direction overlaps its neighbour.
    """
    rows, columns, zero = out.shape[0], out.shape[1], splat(0.0)
    for top in range(0, rows, 4):
        i = min(top, rows - 4)
        for left in range(0, i + 4 if symmetric else columns, 3):
            j = min(left, columns - 3)
            first = second = third = fourth = (zero, zero, zero)
            for k in range(a.shape[1]):
                row = load(b, (k, j)), load(b, (k, j + 1)), load(b, (k, j + 2))
                first = _add_product(first, load(a, (i, k)), row)
                second = _add_product(second, load(a, (i + 1, k)), row)
                third = _add_product(third, load(a, (i + 2, k)), row)
                fourth = _add_product(fourth, load(a, (i + 3, k)), row)
            _store_four(out, i, j, (first[0], second[0], third[0], fourth[0]))
            _store_four(out, i, j + 1, (first[1], second[1], third[1], fourth[1]))
            _store_four(out, i, j + 2, (first[2], second[2], third[2], fourth[2]))
    if symmetric:
        _mirror_lower(out)


@subroutine
def _subtract_two_products(matrix: Floats, columns: Floats) -> None:
    """Take `columns[4] columns[0]^T + columns[3] columns[1]^T` from the lower triangle.

    Four rows share each load. They spill into the upper triangle, which nothing reads.
    """
    odd_rows = len(matrix) % 4
    for i in range(odd_rows):
        for j in range(i + 1):
            step = load(matrix, (i, j)) - load(columns, (4, i)) * load(columns, (0, j))
            store(matrix, (i, j), step - load(columns, (3, i)) * load(columns, (1, j)))
    for i in range(odd_rows, len(matrix), 4):
        first, second = _row_of_four(columns, 4, i), _row_of_four(columns, 3, i)
        for j in range(i + 4):
            step = _less_product(_column_of_four(matrix, i, j), first, load(columns, (0, j)))
            _store_four(matrix, i, j, _less_product(step, second, load(columns, (1, j))))


@subroutine
def invert(matrix: Floats, columns: Floats) -> None:
    """Invert a positive definite matrix in place. `columns` is `(5, size, LANES)` of scratch.

    This is the sweep operator on the lower triangle. Memory traffic bounds it, so two pivots
    share each pass over the matrix.
    """
    size, zero, one = len(matrix), splat(0.0), splat(1.0)
    for p in range(0, size, 2):
        q = min(p + 1, size - 1)
        paired = splat(1.0 if q > p else 0.0)  # An odd size leaves a last pivot on its own.
        for i in range(size):
            store(columns, (0, i), load(matrix, (max(i, p), min(i, p))))
            store(columns, (1, i), load(matrix, (max(i, q), min(i, q))))
        over_p = one / load(columns, (0, p))
        ratio = load(columns, (0, q)) * over_p
        over_q = paired / (load(columns, (1, q)) - ratio * load(columns, (0, q)) + (one - paired))
        for i in range(size):
            first = load(columns, (0, i))
            second = load(columns, (1, i)) - ratio * first
            store(columns, (1, i), second)
            first, second = first * over_p, second * over_q
            store(columns, (2, i), first - ratio * second)
            store(columns, (3, i), second)
            store(columns, (4, i), first)
        _subtract_two_products(matrix, columns)
        for i in range(size):
            store(matrix, (max(i, q), min(i, q)), load(columns, (3, i)))
            store(matrix, (max(i, p), min(i, p)), load(columns, (2, i)))
        store(matrix, (q, q), zero - over_q)
        store(matrix, (q, p), ratio * over_q)
        store(matrix, (p, p), zero - over_p - ratio * ratio * over_q)
    for i in range(size):
        for j in range(i + 1):
            entry = zero - load(matrix, (i, j))
            store(matrix, (i, j), entry)
            store(matrix, (j, i), entry)
