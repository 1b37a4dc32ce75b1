"""Real noise, beside other filters. Each measures the noise for itself, as a user's call would."""

import numpy as np
from common import data_folder, installed, print_table, psnr
from gaussian import block_matching, nonlocal_means
from real_noise import ct, fluorescence, scores
from skimage.restoration import estimate_sigma


def row(noisy, truth, where, peak, peers):
    """The input, each peer with scikit-image's estimate of sigma, the best blur, and ours."""
    before, blur, ours = scores(noisy, truth, where, peak)
    results = (peer(noisy, estimate_sigma(noisy)) for peer in peers)
    return before, *(psnr(truth[where], each[where], peak) for each in results), blur, ours


if __name__ == "__main__":
    root, filters = data_folder(__doc__), {"scikit-image NLM": nonlocal_means}
    if installed("bm3d"):
        filters["bm3d"] = block_matching
    rows = (
        (name, len(found := [row(*it, filters.values()) for it in cases(root)]), *np.mean(found, 0))
        for name, cases in {"low-dose CT": ct, "fluorescence": fluorescence}.items()
    )
    print_table(["dB", "images", "input", *filters, "best blur", "denoise"], rows)
