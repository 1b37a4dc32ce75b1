"""Measured noise, with no parameter given, beside the best blur and the cost of measuring."""

import numpy as np
from common import data_folder, files, grey, print_table, psnr, seconds, with_white_noise
from scipy import ndimage
from skimage import data

import burnish
from burnish import samples


def ct(folder):
    """Quarter dose against full dose, in the body, over a window of 400 HU."""
    for path in files(folder / "ct_slices", "*_input.npy"):
        low, full = (
            np.load(path.with_name(path.name.replace("input", n))) * 4096
            for n in ("input", "target")
        )
        yield low, full, ndimage.gaussian_filter(full, 2) > 524, 400


def fluorescence(folder):
    """One frame against a long average, which is fitted to the frame's gain and offset."""
    for path in files(folder / "fluorescence", "input_*") + files(
        folder / "fluorescence", "*_raw.png"
    ):
        name = path.name.replace("input_avg1", "target_avg400").replace("_raw", "_gt")
        frame, mean = grey(path), grey(path.with_name(name))
        yield frame, np.polyval(np.polyfit(mean.ravel(), frame.ravel(), 1), mean), ..., 255


def pairs(folder):
    """Short exposures and their references, which are fitted to their gain and offset."""
    for path in files(folder, "*_noisy.png"):
        noisy, reference = grey(path), grey(path.with_name(path.name.replace("noisy", "reference")))
        fit = np.polyfit(reference.ravel(), noisy.ravel(), 1)
        yield noisy, np.polyval(fit, reference), ..., 255


def detail_kept(clean):
    """One less the change in a band of fine detail, over the size of that detail."""

    def detail(plane):
        return ndimage.gaussian_filter(plane, 1.2) - ndimage.gaussian_filter(plane, 4)

    return 1 - detail(burnish.denoise(clean) - clean).std() / detail(clean).std()


def scores(noisy, truth, where, peak):
    """Of the input, of a blur whose width was chosen with the truth in hand, and of ours."""
    blurs = [
        psnr(truth[where], ndimage.gaussian_filter(noisy, s)[where], peak)
        for s in np.arange(0.3, 4, 0.1)
    ]
    ours = burnish.denoise(noisy.astype(np.float32))
    return psnr(truth[where], noisy[where], peak), max(blurs), psnr(truth[where], ours[where], peak)


if __name__ == "__main__":
    root = data_folder(__doc__)
    sets = {"low-dose CT": ct, "fluorescence": fluorescence}
    rows = (
        (name, *np.mean([scores(*case) for case in cases(root)], 0)) for name, cases in sets.items()
    )
    print_table(["dB", "input", "best blur", "denoise"], rows)
    margins = {
        folder.name: [ours - blur for _, blur, ours in (scores(*case) for case in pairs(folder))]
        for folder in files(root / "pairs")
    }
    rows = ((name, len(each), np.mean(each), min(each)) for name, each in margins.items())
    print_table(["dB over the best blur", "images", "mean", "worst"], rows)
    rows = ((path.stem, detail_kept(grey(path))) for path in files(root / "textured"))
    print_table(["nearly clean", "share of fine detail kept"], rows)
    image = with_white_noise(data.camera(), 25, 0)
    loop = np.pad(samples.ultrasound_loop()[0][0], ((0, 16), (60, 60), (80, 80)), "reflect")
    works = {
        "estimate_noise, 512 x 512": lambda: burnish.estimate_noise(image),
        "denoise, sigma given": lambda: burnish.denoise(image, noise=25),
        "denoise, noise measured": lambda: burnish.denoise(image),
        "despeckle at fast, 32 frames of 640 x 480": lambda: burnish.despeckle(
            loop, quality="fast"
        ),
    }
    print_table(["", "seconds"], ((name, f"{seconds(work):.3f}") for name, work in works.items()))
