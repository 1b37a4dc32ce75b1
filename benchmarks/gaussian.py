"""White noise: quality and speed beside scikit-image's NLM, and `bm3d` where it is installed."""

from functools import partial

import numpy as np
from common import data_folder, files, grey, installed, print_table, psnr, seconds, with_white_noise
from skimage import data, restoration

import burnish


def ours(image, sigma, quality):
    """Burnish, told the sigma."""
    return burnish.denoise(image, noise=sigma, quality=quality)


def nonlocal_means(image, sigma):
    """5 x 5 patches in a 21 x 21 window."""
    return restoration.denoise_nl_means(image, 5, 10, 0.6 * sigma, sigma=sigma)


def block_matching(image, sigma):
    """The authors' BM3D."""
    import bm3d

    return 255 * bm3d.bm3d(image / 255, sigma / 255)


def mean_psnr(cleans, restore, sigma, told):
    """Over a set of images, when the filter is `told` a sigma."""
    results = (restore(with_white_noise(clean, sigma, i), told) for i, clean in enumerate(cleans))
    return np.mean([psnr(a, np.clip(b, 0, 255)) for a, b in zip(cleans, results, strict=True)])


def rows(cleans):
    """One for each filter."""
    filters = {quality: partial(ours, quality=quality) for quality in ("fast", "balanced", "best")}
    filters["scikit-image NLM"] = nonlocal_means
    if installed("bm3d"):
        filters["bm3d"] = block_matching
    timed = with_white_noise(data.camera(), 25, 0)
    ours(timed, 25, "fast")  # compiles
    times = {name: seconds(partial(restore, timed, 25)) for name, restore in filters.items()}
    peer = list(times.values())[-1]
    for name, restore in filters.items():
        cases = [(25, 25)] if name == "bm3d" else [(25, 25), (15, 15), (50, 50), (25, 37.5)]
        scores = [mean_psnr(cleans, restore, *case) for case in cases]
        yield name, f"{times[name]:.3f}", f"{peer / times[name]:.1f}", *scores


if __name__ == "__main__":
    images = [grey(path) for path in files(data_folder(__doc__) / "natural")]
    speeds = ["", "seconds", "times the last row's speed"]
    print_table([*speeds, "sigma 25", "15", "50", "25, told 37.5"], rows(images))
