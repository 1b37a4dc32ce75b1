"""Linear systems too large to write down."""

from collections.abc import Callable

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.progress import Progress

Linear = Callable[[Floats], Floats]


def conjugate_gradients(
    matrix: Linear,
    target: Floats,
    start: Floats | None,
    steps: int,
    progress: Progress,
    precondition: Linear = np.copy,
) -> Floats:
    """Take some steps towards `matrix(x) = target`, for a positive definite matrix.

    A `start` of None is zero, and saves one product.

    SciPy's would call BLAS, whose threads make the rounding depend on the machine's load.

    Examples
    --------
    >>> conjugate_gradients(lambda x: x * [1, 4], np.ones(2), np.zeros(2), 2, Progress()).round(6)
    array([1.  , 0.25])
    """
    solution = np.zeros_like(target) if start is None else start
    residual = target if start is None else target - matrix(start)
    direction, last = np.zeros_like(solution), np.inf
    for done in range(steps):
        progress(done / steps)
        descent = precondition(residual)
        if not (size := float((residual * descent).sum(dtype=float))) > 0:
            break
        direction, last = descent + size / last * direction, size
        bent = matrix(direction)
        length = size / float((direction * bent).sum(dtype=float))
        solution, residual = solution + length * direction, residual - length * bent
    return solution
