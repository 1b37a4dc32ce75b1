import dask.array as da
import numpy as np
import pytest
from matplotlib.figure import Figure

import burnish
from burnish.denoising.mixtures.bands import SteerablePyramid


def test_eigenimages_are_the_singular_vectors():
    rng = np.random.default_rng(0)
    stack = np.tensordot(rng.normal(size=(12, 3)) * (9, 3, 1), rng.normal(size=(3, 20, 30)), 1) + 50
    mean, *components = burnish.eigenimages(da.from_array(stack, 5), 3)
    _, sizes, vectors = np.linalg.svd((stack - mean).reshape(12, -1), full_matrices=False)
    np.testing.assert_allclose(mean, stack.mean(0))
    expected = (sizes[:3, None] * vectors[:3] / 12**0.5).reshape(3, 20, 30)
    np.testing.assert_allclose(np.abs(components), np.abs(expected), atol=1e-8)
    with pytest.raises(ValueError, match="stack"):
        burnish.eigenimages(stack[0])


def test_a_signature_has_the_slope_that_was_put_in():
    radius = np.hypot(np.fft.fftfreq(512)[:, None], np.fft.rfftfreq(512)).clip(1e-3)
    scene = np.fft.irfft2(np.fft.rfft2(np.random.default_rng(0).normal(size=(512, 512))) / radius)
    signature = burnish.spectral_signature(scene)
    assert signature.slope == pytest.approx(2, abs=0.15)
    enclosed = signature.power[signature.power >= signature.levels[0.9]].sum()
    assert enclosed / signature.power.sum() == pytest.approx(0.9, abs=0.01)
    assert len(signature.plot(Figure().subplots()).collections) == 2


def test_nested_signatures_tell_the_quarters_apart():
    image = np.random.default_rng(0).normal(size=(128, 128))
    image[:64, 64:] += 5 * np.sin(np.arange(64) * np.pi / 2)
    found = burnish.nested_signatures(image, 2)
    assert len(found) == 5
    striped = found[1, 0, 1]
    assert abs(striped.frequencies[striped.power.max(0).argmax()]) == 0.25
    assert found[1, 1, 0].power.max() < striped.power.max() / 100


def test_gradient_histograms_of_a_ramp():
    y, x = np.mgrid[:200, :200]
    found = burnish.gradient_histograms(3.0 * x - 3 * y)
    shares, edges = found.orientation
    assert edges[shares.argmax()] == 42.5
    assert found.magnitude[1][-1] == pytest.approx(18**0.5)
    assert all(axes.patches for axes in found.plot(Figure().subplots(1, 2)))


def test_the_pyramid_inverts_all_but_its_lowest_frequencies():
    spectrum = np.fft.rfft2(np.random.default_rng(0).normal(size=(96, 128)))
    spectrum[np.hypot(np.fft.fftfreq(96)[:, None], np.fft.rfftfreq(128)) < 1 / 32] = 0
    plane, pyramid = np.fft.irfft2(spectrum).astype("f4"), SteerablePyramid((96, 128))
    np.testing.assert_allclose(
        pyramid.join(b.values for b in pyramid.split(plane)), plane, atol=1e-5
    )
