import dask.array as da
import numpy as np
import pytest

import burnish

FLAT = np.full((2, 300, 300), 100, np.uint8)


@pytest.mark.parametrize(
    ("noise", "amount", "mean", "variance"),
    [
        (7, None, 100, 49),
        ("gaussian", 3, 100, 9),
        ("poisson", None, 100, 100),
        ("poisson", 4, 100, 400),
        ("speckle", 0.05, 100, 500),
        ("impulse", 0.1, 102.75, 0.05 * (100**2 + 155**2) - 2.75**2),
    ],
)
def test_moments_follow_the_formula(noise, amount, mean, variance):
    result = burnish.add_noise(FLAT, noise, amount=amount, seed=1)
    assert result.mean() == pytest.approx(mean, abs=0.3)
    assert result.var() == pytest.approx(variance, rel=0.03)


def test_a_seed_repeats_for_any_chunks_and_tiles_are_independent():
    result = burnish.add_noise(FLAT, 5, seed=1)
    np.testing.assert_array_equal(burnish.add_noise(da.from_array(FLAT, 77), 5, seed=1), result)
    assert not np.array_equal(burnish.add_noise(FLAT, 5, seed=2), result)
    assert len(np.unique(result)) > 0.9 * result.size


@pytest.mark.parametrize(
    ("noise", "amount", "cause"),
    [
        ("pink", None, "one of"),
        ("gaussian", None, "sigma"),
        ("impulse", 2, "share"),
        (5, 5, "already"),
    ],
)
def test_bad_noise_names_its_cause(noise, amount, cause):
    with pytest.raises(ValueError, match=cause):
        burnish.add_noise(FLAT, noise, amount=amount, seed=0)


def test_counts_cannot_be_negative():
    with pytest.raises(ValueError, match="0 or more"):
        burnish.add_noise(-np.ones((5, 5)), "poisson", seed=0)
