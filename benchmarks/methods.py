"""Every denoising method, Portilla's table, and inpainting."""

from functools import partial

import numpy as np
from common import data_folder, files, grey, picture, print_table, psnr, seconds, with_white_noise
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data, draw, restoration

import burnish
from burnish.denoising import METHODS

NAMES = [name for name in METHODS if name != "auto"]


def degraded(clean):
    """Three kinds of noise, each near 20 dB."""
    return {
        "white": with_white_noise(clean, 25, 0),
        "Poisson": burnish.add_noise(clean, "poisson", amount=5, seed=0),
        "speckle": burnish.add_noise(clean, "speckle", amount=0.035, seed=0),
    }


def all_methods(cleans):
    """With the noise measured, and every setting at its default."""
    cases, timed = [degraded(clean) for clean in cleans], with_white_noise(data.camera(), 25, 0)
    for name in ["input", *NAMES]:
        restore = np.asarray if name == "input" else partial(burnish.denoise, method=name)
        scores = [
            [psnr(clean, restore(noisy)) for noisy in case.values()]
            for clean, case in zip(cleans, cases, strict=True)
        ]
        yield (
            name,
            *np.mean(scores, 0),
            "" if name == "input" else seconds(partial(restore, timed), 2),
        )


def draw_all():
    """One crop under every method."""
    noisy = with_white_noise(data.camera(), 25, 0)[60:260, 160:360]
    figure = Figure((10.5, 5.9), layout="constrained")
    for name, axes in zip(["input", *NAMES], figure.subplots(3, 6).flat, strict=True):
        shown = noisy if name == "input" else burnish.denoise(noisy, method=name, noise=25)
        axes.imshow(shown, "gray", vmin=0, vmax=255)
        axes.set_title(name, fontsize=10)
        axes.axis("off")
    figure.savefig(picture("methods.jpg"), dpi=120)


def portilla(cleans):
    """Each image, told the sigma."""
    for name in ("gsm", "fogsm"):
        for sigma in (10, 25):
            restore = partial(burnish.denoise, method=name, noise=sigma)
            yield (
                f"{name}, sigma {sigma}",
                *(psnr(c, restore(with_white_noise(c, sigma, 0))) for c in cleans),
            )


def inpainting(cleans):
    """Twenty lines three pixels wide, and half of the pixels."""
    random = np.random.default_rng(0)
    for kind in ("scratches", "half missing"):
        scores = []
        for clean in cleans:
            lines = np.zeros(clean.shape, bool)
            for ends in random.integers(0, len(clean), (20, 4)):
                lines[draw.line(*ends)] = True
            damaged = (
                ndimage.binary_dilation(lines)
                if kind == "scratches"
                else random.random(clean.shape) < 0.5
            )
            results = [
                burnish.inpaint(clean * ~damaged, damaged, method=m) for m in ("lowrank", "gsm")
            ]
            results.append(restoration.inpaint_biharmonic(clean * ~damaged, damaged))
            scores.append([psnr(clean, result) for result in results])
        yield kind, *np.mean(scores, 0)


if __name__ == "__main__":
    paths = files(data_folder(__doc__) / "portilla")
    images = list(map(grey, paths))
    print_table(["dB", "white", "Poisson", "speckle", "seconds"], all_methods(images))
    print_table(["dB", *(path.stem for path in paths)], portilla(images))
    print_table(["dB", "lowrank", "gsm", "scikit-image biharmonic"], inpainting(images))
    draw_all()
