"""Denoising along time, against DIPY's MP-PCA, on generated series. It needs no data."""

import warnings
from functools import partial

import numpy as np
from common import installed, print_table, psnr, timed
from scipy import ndimage, signal
from skimage import data, transform

import burnish


def diffusion(random):
    """Tensors whose direction turns slowly, in folded tissue, seen from 32 directions."""
    shape = (12, 80, 80)
    tissue = 0.6 + 0.3 * np.tanh(12 * ndimage.gaussian_filter(random.normal(size=shape), 1.5))
    fibres = ndimage.gaussian_filter(random.normal(size=(3, *shape)), (0, 3, 3, 3))
    probes = random.normal(size=(3, 32))
    cosines = np.einsum("kt,k...->t...", *(v / np.linalg.norm(v, axis=0) for v in (probes, fibres)))
    truth = 100 + 400 * tissue * np.exp(-0.4 - 1.4 * tissue * cosines**2)
    return random.normal(truth, 20), truth


def calcium(random):
    """Forty cells that flash now and then, at a few photons a pixel."""
    rows, columns = np.indices((128, 128))
    down, across = random.uniform(0, 128, (2, 40, 1, 1))
    cells = 6 * np.exp(-((rows - down) ** 2 + (columns - across) ** 2) / 14)
    traces = signal.lfilter([1], [1, -0.8], random.random((100, 40)) < 0.04, axis=0)
    truth = 0.5 + data.coins()[:256:2, :256:2] / 40 + np.tensordot(traces, cells, 1)
    return random.poisson(truth), truth


def drifting(random):
    """Tissue that wanders by about a pixel a frame."""
    scene = data.immunohistochemistry()[:200, :200].mean(2)
    steps = random.normal(size=(48, 2)).cumsum(0)
    truth = np.array([ndimage.shift(scene, step, mode="reflect") for step in steps])
    return random.normal(truth, 20), truth


def deforming(random):
    """The same tissue, twisted to and fro."""
    scene = data.immunohistochemistry()[:200, :200].mean(2)
    twists = np.sin(np.arange(48) / 4)
    truth = np.array([transform.swirl(scene, strength=each, radius=300) for each in twists])
    return random.normal(truth, 20), truth


def mppca(series):
    """With DIPY's default window, of 5 pixels a side."""
    from dipy.denoise.localpca import mppca

    volumes = np.moveaxis(series.reshape(len(series), -1, *series.shape[-2:]), 0, -1)
    with warnings.catch_warnings(action="ignore"):  # It advises a wider window, which is slower.
        return np.moveaxis(mppca(volumes), -1, 0).reshape(series.shape)


def rows():
    """Each method's gain over the input, and its seconds."""
    for make in (diffusion, calcium, drifting, deforming):
        noisy, truth = make(np.random.default_rng(0))
        noisy, axes = noisy.astype(np.float32), "TZYX" if noisy.ndim == 4 else "TYX"
        ours = partial(burnish.denoise, axes=axes, across="T")
        ours(noisy[:8])  # This loads and compiles.
        methods = [partial(burnish.denoise, axes=axes), ours] + [mppca] * installed("dipy")
        results = [timed(partial(method, noisy)) for method in methods]
        gains = [psnr(truth, result) - psnr(truth, noisy) for result, _ in results]
        name = f"{make.__name__}, {' x '.join(map(str, noisy.shape))}"
        yield name, *gains, *(took for _, took in results[1:])


if __name__ == "__main__":
    peer = installed("dipy")
    gains = ["each frame alone", "along time", *["mppca"] * peer]
    print_table(["", *gains, "seconds", *["mppca's seconds"] * peer], rows())
