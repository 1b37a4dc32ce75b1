"""Retinal vessels against the published masks, beside Sato's filter with Otsu's threshold."""

import numpy as np
from common import data_folder, files, grey, print_table, timed
from PIL import Image
from scipy import ndimage
from skimage import filters, transform

import burnish


def ours(green, view):
    """Told only the polarity and the field of view."""
    return burnish.segment(green, polarity="dark", mask=view) > 0


def sato(green, view):
    """The usual recipe."""
    ridges = filters.sato(green.astype(float), (1, 2, 3))
    return view & (ridges > filters.threshold_otsu(ridges[view]))


def score(find, mask_path):
    """Dice and seconds, on the green channel at a third of its size."""
    with Image.open(
        next(p for p in files(mask_path.parent, f"{mask_path.stem}.*") if p != mask_path)
    ) as photo:
        red, green, _ = np.moveaxis(np.asarray(photo.reduce(3)), 2, 0)
    view = ndimage.binary_erosion(red > 20, iterations=8, border_value=1)
    truth = view & (transform.downscale_local_mean(grey(mask_path) > 0, 3) > 0.5)
    found, took = timed(lambda: find(green, view))
    return 2 * (found & truth).sum() / (found.sum() + truth.sum()), took


if __name__ == "__main__":
    masks = files(data_folder(__doc__) / "fundus", "*.tif")
    score(ours, masks[0])  # compiles
    means = {
        n: np.mean([score(f, m) for m in masks], 0)
        for n, f in (("segment", ours), ("Sato and Otsu", sato))
    }
    print_table(
        ["", "Dice", "seconds"],
        ((name, f"{dice:.3f}", took) for name, (dice, took) in means.items()),
    )
