"""The wavelet-NARM paper's tables, and the time and memory of a whole fundus photograph."""

import tempfile
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
from common import command_cost, data_folder, files, print_table, psnr, seconds, timed
from PIL import Image
from scipy import ndimage

import burnish
from burnish.methods import WaveletNARM
from burnish.resolution.wavelets import Selection

INNER = np.s_[5:-5, 5:-5]
COLUMNS = [
    *(("point", name) for name in ("bilinear", "bicubic", "narm", "lowrank")),
    *(("area", name) for name in ("bicubic", "back-projection", "lowrank")),
]


def luminance(path):
    """Studio-range Y for colour, as the NARM paper has it."""
    with Image.open(path) as picture:
        if picture.mode in "LP":
            return np.asarray(picture.convert("L"), float)
        return 16 + np.asarray(picture.convert("RGB"), float) @ [65.481, 128.553, 24.966] / 255


def round_trip(image, sampling, method, factor=2):
    """An image and its estimate from a smaller copy, both without a border of five pixels."""
    small = burnish.downsample(image, factor, sampling=sampling)
    large = burnish.upscale(small, factor, sampling=sampling, method=method)
    return image[: large.shape[0], : large.shape[1]][INNER], large[INNER]


def scenes(named, medical):
    """Twice the size for each image, the scenes' mean at each factor, and the time."""
    table = {
        name: [psnr(*round_trip(image, *each)) for each in COLUMNS]
        for name, image in (named | medical).items()
    }
    yield from ((name, *row) for name, row in table.items())
    yield "scenes, mean", *np.mean([table[name] for name in named], 0)
    for factor in (3, 4):
        means = np.mean(
            [[psnr(*round_trip(i, *each, factor)) for each in COLUMNS] for i in named.values()], 0
        )
        yield f"scenes, mean at {factor} times", *means
    small = next(iter(named.values()))[:256:2, :256:2]
    yield (
        "seconds for 256 x 256",
        *(seconds(partial(burnish.upscale, small, sampling=s, method=m), 2) for s, m in COLUMNS),
    )


def thinner_slices(volume):
    """The middle of an MRI, made thick along each axis in turn, in dB over a cubic spline."""
    middle = volume[tuple(slice(side // 2 - 48, side // 2 + 48) for side in volume.shape)]
    for factor in (2, 3, 4):
        gains = []
        for axis in range(3):
            fine = np.moveaxis(middle, axis, 0)
            thick = fine.reshape(-1, factor, *fine.shape[1:]).mean(1)
            spline = ndimage.zoom(thick, (factor, 1, 1), mode="reflect", grid_mode=True)
            ours, took = timed(partial(burnish.upscale, thick, {"Z": factor}, axes="ZYX"))
            gains.append(psnr(fine, ours) - psnr(fine, spline))
        yield factor, *gains, took


def selections(retina):
    """Every metric, for each selection of bands."""
    for name in get_args(Selection):
        found = burnish.compare(*round_trip(retina, "point", WaveletNARM(name)), data_range=255)
        yield (
            name,
            *(
                f"{value:.4f}" if value < 1.1 else value
                for key, value in found.items()
                if key != "data_range"
            ),
        )


if __name__ == "__main__":
    root = data_folder(__doc__)
    photograph = files(root / "fundus", "*_h.jpg")[0]
    with Image.open(photograph) as whole:
        green = np.asarray(whole.reduce(4), float)[164:420, 500:756, 1]
    volume = np.asarray(burnish.read(files(root / "mri", "*.nii.gz")[0]), float)
    brain = volume[len(volume) // 2]
    pictures = {path.stem.lower(): luminance(path) for path in files(root / "upscale")}
    rows = scenes(pictures, {"MRI": 255 * brain / brain.max(), "fundus": green})
    print_table(["PSNR", *(f"{method}, {sampling}" for sampling, method in COLUMNS)], rows)
    print_table(
        ["", "MSE", "RMSE", "PSNR", "MAE", "Pearson", "UQI", "SC", "SSIM"], selections(green)
    )
    print_table(
        ["Times thinner", "axial", "coronal", "sagittal", "seconds"], thinner_slices(volume)
    )
    with tempfile.TemporaryDirectory() as scratch:
        cost = command_cost("upscale", photograph, Path(scratch) / "large.tif", "--quality", "fast")
        print_table(["", "seconds", "MB"], [("3504 x 2336 colour, fast", *cost)])
