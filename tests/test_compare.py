import dask.array as da
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data, metrics

import burnish


def plain_uqi(x, y):
    a, b = (sliding_window_view(each, (8, 8)).reshape(-1, 64) for each in (x, y))
    covariance = (a * b).mean(1) - a.mean(1) * b.mean(1)
    top = 4 * covariance * a.mean(1) * b.mean(1)
    return np.mean(top / ((a.var(1) + b.var(1)) * (a.mean(1) ** 2 + b.mean(1) ** 2)))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("shape", [(8, 9), (301, 257), (161, 322)])
def test_each_score_agrees_with_another_source(shape, lazy):
    x = data.camera()[: shape[0], 100 : 100 + shape[1]].astype(float)
    y = np.random.default_rng(0).normal(0.9 * x, 12)
    wrap = (lambda array: da.from_array(array, (50, 3))) if lazy else np.asarray
    expected = {
        "mse": metrics.mean_squared_error(x, y),
        "rmse": np.linalg.norm(x - y) / x.size**0.5,
        "psnr": metrics.peak_signal_noise_ratio(x, y, data_range=np.ptp(x)),
        "mae": abs(x - y).mean(),
        "pearson": np.corrcoef(x.ravel(), y.ravel())[0, 1],
        "uqi": plain_uqi(x, y),
        "structural_content": (x**2).sum() / (y**2).sum(),
        "ssim": metrics.structural_similarity(x, y, data_range=np.ptp(x)),
        "data_range": np.ptp(x),
    }
    assert burnish.compare(wrap(x), y) == pytest.approx(expected, rel=1e-8)


def test_colour_stacks_and_alpha():
    x = data.astronaut()[100:160, 200:270]
    y = np.roll(x, 1, 0)
    scores = burnish.compare(x, y, data_range=255)
    assert scores["ssim"] == pytest.approx(metrics.structural_similarity(x, y, channel_axis=2))
    assert scores["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(x, y))
    stacks = (np.moveaxis(each, 2, 0) for each in (x, y))
    assert burnish.compare(*stacks, data_range=255) == pytest.approx(scores)
    with_alpha = np.dstack([x, x[..., 0] * 0]), np.dstack([y, y[..., 0]])
    assert burnish.compare(*with_alpha, data_range=255) == pytest.approx(scores)


def test_masked_and_missing_pixels_do_not_count(clean, noisy):
    mask = np.broadcast_to(np.arange(192) < 100, clean.shape)
    scores = burnish.compare(clean, noisy, mask=mask)
    assert scores["mse"] == pytest.approx(np.mean((clean - noisy.astype(float))[:, :100] ** 2))
    assert burnish.compare(clean, np.where(mask, noisy, 1e9), mask=mask) == scores
    assert burnish.compare(np.where(mask, clean, np.nan), noisy) == scores
    with pytest.raises(ValueError, match="No pixel"):
        burnish.compare(clean, noisy, mask=mask & False)


def test_twelve_bits_on_a_large_offset_and_flat_areas(clean):
    twelve = np.pad(clean * 16, 20).astype(np.uint16)
    same = burnish.compare(twelve, twelve)
    assert same["data_range"] == twelve.max()
    assert (same["psnr"], same["ssim"], same["uqi"], same["pearson"]) == (np.inf, 1, 1, 1)
    lifted = burnish.compare(twelve + 1e10, twelve / 2 + 1e10)
    assert lifted["pearson"] == pytest.approx(1)


def test_what_cannot_be_scored_is_named(clean):
    with pytest.raises(ValueError, match=r"\(10, 192\).*\(192, 192\)"):
        burnish.compare(clean, clean[:10])
    with pytest.raises(ValueError, match="data_range"):
        burnish.compare(clean, clean, data_range=0)
    with pytest.warns(burnish.BurnishWarning, match="constant"):
        assert burnish.compare(np.ones((1, 1)), np.zeros((1, 1)))["mae"] == 1


def test_it_says_when_the_reference_is_the_noisy_source(clean, noisy):
    result = burnish.denoise(burnish.Image(noisy), noise=20, quality="fast")
    with pytest.warns(burnish.BurnishWarning, match="this very reference"):
        burnish.compare(noisy, result)
    assert burnish.compare(clean, result)["psnr"] > 27
    degraded = burnish.add_noise(burnish.Image(clean), 20, seed=0)
    restored = burnish.denoise(degraded, noise=20, quality="fast")
    assert burnish.compare(clean, restored)["psnr"] > 27
    with pytest.warns(burnish.BurnishWarning, match="this very reference"):
        burnish.compare(degraded, restored)
