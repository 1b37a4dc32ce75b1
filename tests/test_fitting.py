"""The generated world that the noise estimator is fitted on."""

import examples
import instruments
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import burnish


def test_an_example_follows_from_its_seed():
    one, again = examples.example(5), examples.example(5)
    for name, part in one.items():
        assert_array_equal(part, again[name])
    assert (one["logs"] != examples.example(6)["logs"]).any()


@pytest.mark.parametrize("instrument", instruments.INSTRUMENTS)
def test_two_exposures_share_their_scene_and_not_their_noise(instrument):
    clean, expose = instrument(np.random.default_rng(1))
    first, second = expose(), expose()
    assert np.corrcoef((first - second).ravel(), clean.ravel())[0, 1] == pytest.approx(0, abs=0.1)
    assert first.mean() == pytest.approx(second.mean(), abs=0.2 * float((first - second).std()))


def test_the_shipped_weights_measure_examples_that_they_never_saw():
    errors = []
    for seed in range(10**6, 10**6 + 30):
        (first, second, _), is_speckle = examples.exposures(seed)
        if not is_speckle:
            measured = np.sqrt(np.mean(burnish.noise_map(first) ** 2))
            errors.append(abs(np.log(measured / ((first - second).std() / 2**0.5))))
    assert np.median(errors) < 0.06
