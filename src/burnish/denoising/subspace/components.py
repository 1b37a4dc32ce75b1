"""Principal components of samples that carry white noise of variance 1."""

import numpy as np

from burnish.core.arrays import Doubles


def principal_axes(centred: Doubles) -> tuple[Doubles, Doubles]:
    """The variances, largest first, and the axes as columns, of `(dimensions, samples)`."""
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return variances[::-1], axes[:, ::-1]


def noise_edge(dimensions: int, samples: float) -> float:
    """The largest variance that noise alone gives a component: the Marchenko-Pastur edge.

    References
    ----------
    .. [1] Marchenko, V. A. and Pastur, L. A. (1967). Distribution of eigenvalues for some sets of
           random matrices. Mathematics of the USSR-Sbornik 1, 457-483.
           doi:10.1070/SM1967v001n04ABEH001994
    """
    return float((1 + np.sqrt(dimensions / samples)) ** 2)


def wiener_gains(variances: Doubles, samples: float) -> Doubles:
    """The signal's share of each component, and zero for those that noise could explain."""
    stands_out = variances > noise_edge(len(variances), samples)
    return np.where(stands_out, 1 - 1 / np.maximum(variances, 1), 0)
