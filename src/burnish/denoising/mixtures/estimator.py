"""The Bayes least squares estimate of one band, under a Gaussian scale mixture (BLS-GSM).

A neighbourhood is `y = sqrt(z) u + w`, with `u` and `w` Gaussian. Given the multiplier `z`, the
Wiener estimate is optimal. The result is its mean over the posterior of `z`.

References
----------
.. [1] Portilla, J., Strela, V., Wainwright, M. J. and Simoncelli, E. P. (2003). Image denoising
       using scale mixtures of Gaussians in the wavelet domain. IEEE Transactions on Image
       Processing 12, 1338-1351.
"""

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.denoising.mixtures.bands import Band
from burnish.simd.compiler import kernel
from burnish.simd.elementary import decay
from burnish.simd.lanes import LANES, load, maximum, splat, store

MULTIPLIERS = np.exp(np.arange(-20.5, 4, 2))
"""The paper's 13 values of `z`. Equal weights on a log grid are the Jeffreys prior, 1 / z."""
_RESOLUTION = 1e-6  # the share of a covariance's largest eigenvalue that float32 can resolve
_NEIGHBOURS = [(0, 0), (-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]


def neighbourhoods(band: Band) -> Floats:
    """Each coefficient, then its eight neighbours, then any parent, along a new first axis."""
    step, (height, width) = band.spacing, band.values.shape
    wrapped = np.pad(band.values, step, "wrap")
    shifted = [wrapped[(1 + y) * step :, (1 + x) * step :][:height, :width] for y, x in _NEIGHBOURS]
    return np.stack(shifted + ([] if band.parent is None else [band.parent]))


def covariance(vectors: Floats) -> Doubles:
    """The second moments of `neighbourhoods`."""
    by_row = np.einsum("iyx,jyx->yij", vectors, vectors)  # BLAS would start threads of its own.
    return np.asarray(by_row.sum(0, np.float64) / vectors[0].size)


def estimate_band(band: Band, noise: Doubles) -> Floats:
    """The expected value of each coefficient, given the `covariance` of the noise."""
    observed = neighbourhoods(band)
    signal = _without_negative_power(covariance(observed) - noise)
    # In this basis the noise is white and the signal's components are independent.
    powers, axes = np.linalg.eigh(noise)
    amplitudes = np.sqrt(np.maximum(powers, _RESOLUTION * powers[-1]))
    whiten = (axes / amplitudes).T
    ratios, rotation = np.linalg.eigh(whiten @ signal @ whiten.T)
    to_centre = (axes * amplitudes)[0] @ rotation
    variances = 1 + np.outer(MULTIPLIERS, np.maximum(ratios, 0))
    tables = (rotation.T @ whiten, -0.5 / variances, to_centre * (1 - 1 / variances))
    estimate = np.empty(band.values.shape, np.float32)
    _average_over_multipliers(
        observed.reshape(len(observed), -1),
        tuple(np.ascontiguousarray(table, np.float32) for table in tables),
        np.asarray(-0.5 * np.log(variances).sum(1), np.float32),
        np.empty((2, len(observed), LANES), np.float32),
        np.empty((2, len(MULTIPLIERS), LANES), np.float32),
        estimate.ravel(),
    )
    return estimate


def _without_negative_power(matrix: Doubles) -> Doubles:
    """The nearest covariance, scaled to keep the trace."""
    powers, axes = np.linalg.eigh(matrix)
    if powers.sum() <= 0:
        return np.zeros_like(matrix)
    kept = np.maximum(powers, _RESOLUTION * powers[-1])
    return np.asarray((axes * kept * powers.sum() / kept.sum()) @ axes.T)


@kernel
def _average_over_multipliers(
    observed: Floats,
    tables: tuple[Floats, ...],
    log_normalisers: Floats,
    by_component: Floats,
    by_multiplier: Floats,
    estimate: Floats,
) -> None:
    """Eight coefficients at a time. `extended` makes their count a multiple of eight."""
    basis, curvatures, gains = tables
    size, zero = len(basis), splat(0)
    for start in range(0, len(estimate) - LANES + 1, LANES):
        for n in range(size):
            component = zero
            for m in range(size):
                component += splat(basis[n, m]) * load(observed, (m, start))
            store(by_component, (0, n), component)
            store(by_component, (1, n), component * component)
        highest = splat(-np.inf)
        for k in range(len(gains)):
            log_likelihood, wiener = splat(log_normalisers[k]), zero
            for n in range(size):
                wiener += splat(gains[k, n]) * load(by_component, (0, n))
                log_likelihood += splat(curvatures[k, n]) * load(by_component, (1, n))
            store(by_multiplier, (0, k), wiener)
            store(by_multiplier, (1, k), log_likelihood)
            highest = maximum(highest, log_likelihood)
        total, weighted = zero, zero
        for k in range(len(gains)):
            weight = decay(highest - load(by_multiplier, (1, k)))
            total += weight
            weighted += weight * load(by_multiplier, (0, k))
        store(estimate, start, weighted / total)
