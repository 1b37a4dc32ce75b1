"""The Poisson paper's comparison, the speed of reconstruction, and a large scan."""

import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from common import command_cost, data_folder, files, installed, print_table, seconds
from skimage import data, transform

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
    columns = [
        f"{kind}, {method}" for kind in ("measured", "phantom") for method in ("FBP", "POCS")
    ]
    print_table(["PSNR / SSIM", *columns, "seconds"], comparison(list(scans(data_folder(__doc__)))))
    print_table(["", "seconds"], ((name, f"{seconds(work):.3f}") for name, work in speeds()))
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["", "seconds", "MB"], [("large scan", *large_scan(Path(scratch)))])
