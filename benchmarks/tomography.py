"""The Poisson paper's comparison, low doses and few views, a real fan, speeds, and a large scan."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from common import command_cost, data_folder, files, grey, installed, print_table, psnr, seconds
from scipy import ndimage
from skimage import data, filters, transform

import burnish
from burnish import ct
from burnish.methods import Geodesic, StochasticNLM

FILTERS = {
    "none": None,
    "nlm (Anscombe)": "nlm",
    "poisson-nlm": "poisson-nlm",
    **{
        f"stochastic-nlm, {each}": StochasticNLM(distance=each)
        for each in ("kullback-leibler", "renyi", "hellinger", "bhattacharyya")
    },
    **{
        f"geodesic, {each}": Geodesic(entropy=each)
        for each in ("shannon", "renyi", "tsallis", "havrda-charvat", "arimoto")
    },
    "lowrank": "lowrank",
}
PHANTOM = transform.resize(data.shepp_logan_phantom(), (256, 256))


def scans(folder):
    """Counts and their reference: each measured pair, and then the phantom at 300 photons."""
    for path in files(folder / "sinograms", "*_3s.dat"):
        short, long = (
            np.loadtxt(path.with_name(path.name.replace("_3s", n))) for n in ("_3s", "_20s")
        )
        yield short, long * short.sum() / long.sum()
    paths = ct.project(PHANTOM, np.arange(360) / 2)
    rates = 300 * np.exp(-3 * paths / paths.max())
    yield np.random.default_rng(0).poisson(rates), rates


def scores(counts, reference):
    """PSNR and SSIM after FBP and after POCS, against the reference's own reconstruction."""
    angles = np.linspace(0, 180, len(counts), endpoint=False)
    paths = [
        np.log(np.quantile(reference, 0.95) / np.maximum(each, 0.5)) for each in (reference, counts)
    ]
    centre = ct.find_center(paths[0], angles)
    for method in (burnish.methods.FBP(), burnish.methods.POCS(15)):
        found = burnish.compare(
            *(ct.reconstruct(p, angles, method=method, center=centre) for p in paths)
        )
        yield from (found["psnr"], found["ssim"])


def comparison(cases):
    """The measured scans' mean, the phantom, and the time to filter the phantom's counts."""
    for name, method in FILTERS.items():
        restore = partial(burnish.denoise, method=method, noise="poisson") if method else np.asarray
        *measured, simulated = [
            list(scores(restore(counts), reference)) for counts, reference in cases
        ]
        cells = np.reshape([np.mean(measured, 0), simulated], (4, 2))
        yield (
            name,
            *(f"{p:.2f} / {s:.3f}" for p, s in cells),
            f"{seconds(partial(restore, cases[-1][0])):.3f}",
        )


def slices(folder):
    """Attenuation per pixel of a 256-column detector, on a grid twice as fine."""
    radius, random = np.hypot(*np.ogrid[-255.5:256, -255.5:256]), np.random.default_rng(0)
    chest = ndimage.gaussian_filter(grey(files(folder / "pairs/chest", "*_reference.png")[-1]), 0.8)
    chest = transform.resize(chest - np.quantile(chest[radius < 240], 0.05), radius.shape).clip(0)
    foam, (y, x) = 1.0 * (radius < 220), np.indices(radius.shape) - 255.5
    for place in 200 * np.sqrt(random.random(150)) * np.exp(2j * np.pi * random.random(150)):
        foam[abs(x + 1j * y - place) < random.uniform(2, 16)] = random.choice([0, 0, 0.7, 1.5])
    for name, image in (("chest", chest), ("foam", foam), ("gravel", data.gravel())):
        inside = image * (radius < 240)
        yield name, inside * 8 / inside.sum(axis=1).max()  # The darkest ray is about 4.


def gains(folder):
    """`ct.process` with its defaults, in dB over the best-blurred FBP. scikit-image projects."""
    scans = ((360, 180, 2e4), (360, 180, 1e3), (60, 180, 1e6), (30, 180, 2e4), (120, 120, 1e5))
    images = dict(slices(folder))
    for views, span, photons in scans:
        angles, row = np.arange(views) * span / views, []
        for image in images.values():
            # scikit-image turns about a pixel, so the image gets a middle one.
            odd = ndimage.shift(np.pad(image, (0, 1)), 0.5, order=1)
            fine = transform.radon(odd, angles).T / 2
            paths = (fine[:, :-1:2] + 2 * fine[:, 1::2] + fine[:, 2::2]) / 4
            counts = np.random.default_rng(0).poisson(photons * np.exp(-paths))
            truth = transform.downscale_local_mean(image, 2)
            plain = ct.reconstruct(np.log(photons / counts.clip(0.5)), angles, center=127.5)
            blurred = (ndimage.gaussian_filter(plain, sigma) for sigma in np.arange(0, 3, 0.15))
            ours = ct.process(counts, flats=photons, angles=angles)
            row.append(float(psnr(truth, ours) - max(psnr(truth, each) for each in blurred)))
        yield f"{views} views over {span} degrees, {photons:,.0f} photons", *row


def helsinki(folder):
    """The Matthews correlation of Otsu's mask with the full scan's, for a fan over 60 degrees."""
    scan = ct.read(folder / "ct_scans/htc2022_ta_sparse.mat")
    truth = grey(folder / "ct_scans/htc2022_ta_truth_seg.png") > 0
    for method in ("fbp", "pocs", "lowrank"):
        result = np.asarray(ct.process(scan, method=method, denoise=False).data)
        middle = result[24:-24, 24:-24].clip(0)
        mask = middle > filters.threshold_otsu(middle)
        yield method, float(np.corrcoef(mask.ravel(), truth.ravel())[0, 1])


def speeds():
    """With the centre given."""
    angles, few = np.arange(900) / 5, np.arange(60) * 3
    views = ct.project(transform.resize(PHANTOM, (1024, 1024)).astype("f4"), angles) / 100
    sparse = burnish.add_noise(
        ct.project(transform.resize(PHANTOM, (512, 512)), few) / 50, 0.02, seed=0
    )
    yield "FBP, 900 x 1024", partial(ct.reconstruct, views, angles, center=511.5)
    yield "scikit-image's", partial(transform.iradon, views.T, angles)
    if installed("algotom"):
        from algotom.rec.reconstruction import fbp_reconstruction as theirs

        options = {"apply_log": False, "gpu": False, "filter_name": None}
        yield "algotom's", partial(theirs, views, 511.5, np.radians(angles), **options)
    yield (
        "POCS, 60 noisy views x 512",
        partial(ct.reconstruct, sparse, few, method="pocs", center=255.5),
    )
    yield "lowrank, the same", partial(ct.reconstruct, sparse, few, method="lowrank", center=255.5)
    counts = np.random.default_rng(0).poisson(4000 * np.exp(-views))
    for denoiser in ("auto", "geodesic"):
        options = {"angles": angles, "center": 511.5, "denoiser": denoiser}
        yield f"process, 900 x 1024, {denoiser}", partial(ct.process, counts, **options)


def large_scan(folder):
    """900 x 512 x 1024 counts in HDF5, a compressed chunk for each projection, to OME-Zarr."""
    angles, random = np.arange(900) / 5, np.random.default_rng(0)
    rates = 4000 * np.exp(-ct.project(transform.resize(PHANTOM, (1024, 1024)), angles) / 120)
    with h5py.File(folder / "scan.h5", "w") as file:
        file["exchange/theta"], file["exchange/data_white"] = angles, np.full((1, 512, 1024), 4000)
        counts = file.create_dataset(
            "exchange/data", (900, 512, 1024), "u2", chunks=(1, 512, 1024), compression=1
        )
        for index, view in enumerate(rates):
            counts[index] = view + np.sqrt(view) * random.standard_normal((512, 1024), "f4")
    return command_cost("reconstruct", folder / "scan.h5", folder / "out.ome.zarr", "--no-denoise")


if __name__ == "__main__":
    warnings.simplefilter("ignore", burnish.BurnishWarning)
    folder = data_folder(__doc__)
    columns = [
        f"{kind}, {method}" for kind in ("measured", "phantom") for method in ("FBP", "POCS")
    ]
    print_table(["PSNR / SSIM", *columns, "seconds"], comparison(list(scans(folder))))
    print_table(["dB over blurred FBP", "chest", "foam", "gravel"], gains(folder))
    print_table(["Helsinki", "Matthews correlation"], helsinki(folder))
    print_table(["", "seconds"], ((name, f"{seconds(work):.3f}") for name, work in speeds()))
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["", "seconds", "MB"], [("large scan", *large_scan(Path(scratch)))])
