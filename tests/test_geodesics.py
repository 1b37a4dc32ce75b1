"""The distances between distributions, against numerical integration."""

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from burnish.denoising.nonlocal_means.baselines import poisson_features
from burnish.denoising.nonlocal_means.entropies import gamma_features, metric

ENTROPIES = {
    "renyi": lambda m, q: np.log(m) / (1 - q),
    "tsallis": lambda m, q: (m - 1) / (1 - q),
    "havrda-charvat": lambda m, q: (m - 1) / (2 ** (1 - q) - 1),
    "arimoto": lambda m, q: q * (m ** (1 / q) - 1) / (1 - q),
}


@pytest.mark.parametrize("ends", [((10, 5), (20, 7)), ((50, 20), (60, 24)), ((300, 90), (900, 99))])
def test_shannons_is_the_shortest_path_under_fishers_metric(ends):
    def energy(inner):
        path = np.vstack([start, inner.reshape(-1, 2), end])
        shape, steps = np.exp((path[1:, 0] + path[:-1, 0]) / 2), np.diff(path, axis=0)
        along_shape = (special.polygamma(1, shape) - 1 / shape) * shape**2
        return len(steps) * (along_shape * steps[:, 0] ** 2 + shape * steps[:, 1] ** 2).sum()

    start, end = np.log(ends)
    squared = optimize.minimize(energy, np.linspace(start, end, 20)[1:-1].ravel()).fun
    features = gamma_features(*np.array(ends, "f4").T, "shannon", 0)
    assert features.distances(1)[0] == pytest.approx(squared, rel=0.01)


@pytest.mark.parametrize("entropy", ENTROPIES)
@pytest.mark.parametrize("q", [0.4, 0.8])
def test_a_metric_is_minus_its_entropys_hessian(entropy, q):
    x, (a, b), (da, db) = np.linspace(1e-6, 40, 100_001), (12.0, 3.0), (0.003, -0.002)
    one, other = (
        stats.gamma.pdf(x, a * np.exp(s * da), scale=np.exp(-s * db) / b) for s in (1, -1)
    )
    heights = [
        ENTROPIES[entropy](integrate.simpson(f**q, x=x), q) for f in (one, (one + other) / 2, other)
    ]
    aa, ab, bb = metric(np.float64(a), np.float64(b), entropy, q)
    assert aa * da**2 + 2 * ab * da * db + bb * db**2 == pytest.approx(
        -np.diff(heights, 2)[0], rel=0.01
    )


def test_the_stochastic_distances_are_their_sums():
    rates = np.array([4, 7], "f4")
    p, q = stats.poisson.pmf(np.arange(80), rates[:, None].astype(float))
    expected = {
        "kullback-leibler": ((p - q) * np.log(p / q)).sum() / 2,
        "renyi": -np.log((p**0.3 * q**0.7).sum() * (q**0.3 * p**0.7).sum()) / 0.7 / 2,
        "hellinger": 1 - np.sqrt(p * q).sum(),
        "bhattacharyya": -np.log(np.sqrt(p * q).sum()),
    }
    found = {name: poisson_features(rates, name, 0.3).distances(1)[0] for name in expected}
    assert found == pytest.approx(expected, rel=1e-4)
