"""The ultrasound paper's experiment: speckle of three densities on carotid scans."""

import numpy as np
from common import data_folder, files, grey, picture, print_table, psnr
from matplotlib.figure import Figure

import burnish

DENSITIES = (0.02, 0.04, 0.05)
FILTERS = {
    "input": lambda image: image,
    "despeckle, loop": lambda image: burnish.despeckle(
        image, method="loop", noise=burnish.estimate_noise(image), mask=np.ones(image.shape)
    ),
} | {
    name: lambda image, name=name: burnish.denoise(image, method=name)
    for name in ("lowrank", "neighshrink", "steerable-pca", "lowrank-sparse", "srad", "median")
}


def errors(scans, restore):
    """The mean MSE and the mean PSNR, at each density."""
    for density in DENSITIES:
        noisy = (
            burnish.add_noise(scan, "speckle", amount=density, seed=n)
            for n, scan in enumerate(scans)
        )
        decibels = np.array([psnr(*pair) for pair in zip(scans, map(restore, noisy), strict=True)])
        yield np.mean(255**2 / 10 ** (decibels / 10)), decibels.mean()


if __name__ == "__main__":
    carotids = [grey(path) for path in files(data_folder(__doc__) / "carotid")]
    results = {name: np.array(list(errors(carotids, restore))) for name, restore in FILTERS.items()}
    header = [
        f"{len(carotids)} scans",
        *(f"{kind}, {d}" for kind in ("MSE", "PSNR") for d in DENSITIES),
    ]
    print_table(header, ((name, *scores.T.ravel()) for name, scores in results.items()))
    figure = Figure((8, 3.2), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2)):
        for name, scores in results.items():
            axes.plot(DENSITIES, scores[:, column], "o-", label=name)
        axes.set(xlabel="noise density", ylabel=("MSE", "PSNR, dB")[column], xticks=DENSITIES)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(picture("carotid.png"))
