"""Deconvolution against scikit-image's Richardson-Lucy, and its time and memory on large stacks.

The scenes are generated, or ship with scikit-image, and no constant was tuned on them.
"""

import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
from common import command_cost, print_table, psnr, seconds, timed
from scipy import ndimage, signal
from skimage import data, restoration

import burnish
from burnish.methods import RichardsonLucy
from burnish.resolution.psf.computed import computed_psf
from burnish.resolution.psf.measured import trimmed

OPTICS = burnish.Optics("widefield", aperture=1.2, wavelength=520, immersion_index=1.333)
FLAGS = ["--microscope=widefield", "--aperture=1.2", "--wavelength=520", "--immersion-index=1.333"]
STEPS = (0.3, 0.1, 0.1)


def cells(shape):
    """Hollow blobs and spots, of about unit range."""
    random = np.random.default_rng(0)
    field = ndimage.gaussian_filter(random.standard_normal(shape, "f4"), (2.5, 7, 7))
    shells = np.exp(-(((field / field.std() - 1.2) / 0.2) ** 2))
    return shells + ndimage.gaussian_filter(
        12 * (random.random(shape, "f4") < 3e-4), 0.7, output="f4"
    )


def counted(scene, psf, peak):
    """Photon counts and their truth, with a dark margin, which suits scikit-image's borders."""
    truth = np.pad(2 + peak * scene, [(side // 4,) * 2 for side in psf.shape], constant_values=2)
    blurred = 2 + signal.fftconvolve(truth - 2, psf, "same")
    return np.random.default_rng(1).poisson(blurred.clip(0)).astype("f4"), truth


def against_scikit_image():
    """The time to reach its best result, and what each method gains over that."""
    flat = trimmed(computed_psf(OPTICS, (0.05, 0.05)))[18:-18, 18:-18]
    deep = computed_psf(OPTICS, STEPS, 17)[:, 16:-16, 16:-16]
    scenes = [
        ("Tissue, 512 x 512", 1 - data.immunohistochemistry()[..., 2] / 255, flat),
        ("Retina, 512 x 512", data.retina()[400:912, 100:612, 1] / 255, flat),
        ("Cells, 32 x 128 x 128", cells((32, 128, 128)), deep),
    ]
    for name, scene, psf in scenes:
        unit = (psf / psf.sum()).astype("f4")
        for peak in (50, 2000):
            counts, truth = counted(scene, unit, peak)
            theirs = partial(restoration.richardson_lucy, counts, unit, clip=False)
            best, their_count = -np.inf, 0
            for count in np.unique(np.geomspace(1, 200, 14).astype(int)):
                if (score := psnr(truth, theirs(count))) < best:
                    break
                best, their_count = score, count

            def ours(count, counts=counts, unit=unit):
                return burnish.deconvolve(counts, unit, method=RichardsonLucy(iterations=count))

            enough = (n for n in range(1, their_count + 1) if psnr(truth, ours(n)) >= best - 0.01)
            our_count = next(enough, their_count)
            speed = seconds(partial(theirs, their_count), 3) / seconds(partial(ours, our_count), 3)
            gains = [
                psnr(truth, burnish.deconvolve(counts, unit, **settings)) - best
                for settings in ({"method": "richardson-lucy"}, {"quality": "fast"}, {})
            ]
            yield name, peak, f"{our_count} / {their_count}", speed, *gains


def large_stacks():
    """In memory through the function, and from file to file through the command."""
    psf = computed_psf(OPTICS, STEPS, 64)
    blurred = signal.fftconvolve(np.pad(cells((64, 192, 192)), 32, "wrap"), psf, "same")
    rates = 5 + 500 * blurred[32:-32, 32:-32, 32:-32].clip(0)
    counts = np.random.default_rng(0).poisson(np.tile(rates, (1, 3, 3))[:, :512, :512]).astype("u2")
    stack = partial(burnish.Image, axes="ZYX", scale=STEPS, units=("micrometer",) * 3)
    for quality in ("fast", "balanced"):
        took = timed(partial(burnish.deconvolve, stack(counts), OPTICS, quality=quality))[1]
        yield f"64 x 512 x 512, {quality}, function", took, ""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.zarr"), Path(folder, "out.zarr")
        burnish.write(stack(da.tile(da.from_array(counts), (3, 1, 1))), source)
        yield "192 x 512 x 512, command", *command_cost("deconvolve", source, target, *FLAGS)


if __name__ == "__main__":
    gains = ["Richardson-Lucy, dB", "fast, dB", "default, dB"]
    header = ["Scene", "Peak photons", "Iterations, ours / theirs", "Times faster", *gains]
    print_table(header, against_scikit_image())
    print_table(["Stack", "Seconds", "Peak MB"], large_stacks())
