"""Tiles must give what one untiled run gives. Each test also shows that it fails without halos."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import burnish
from burnish.denoising import METHODS
from burnish.execution import methods, tiles


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


@pytest.fixture
def seam_errors(monkeypatch):
    """What tiling adds to the error beside a cut: with halos, and without."""

    def errors(operation, seam, truth=None):
        def run_with(change):
            def grid(image, footprint):
                return tiles.tile_grid(image, change(footprint))

            with monkeypatch.context() as patch:
                patch.setattr(methods, "tile_grid", grid)
                return operation()

        untiled = run_with(lambda footprint: replace(footprint, whole=footprint.axes))
        bare = run_with(lambda footprint: replace(footprint, halo={}))
        truth = untiled if truth is None else truth
        errors = [rms((each - truth)[seam]) for each in (operation(), bare, untiled)]
        return errors[0] - errors[2], errors[1] - errors[2]

    return errors


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_a_denoiser_leaves_no_seam(seam_errors, clean, method):
    scene = np.hstack([clean[:96], clean[:96, :-65:-1]])  # It is cut at column 128.
    noisy = burnish.add_noise(scene + 200, 10, seed=0)
    # Subspace methods learn in regions that start at a tile's corner, so they differ everywhere.
    truth = scene + 200 if METHODS[method].group == "Subspace" else None
    tiled, bare = seam_errors(
        lambda: burnish.denoise(noisy, method=method, noise=10), np.s_[:, 126:130], truth
    )
    assert tiled < bare / 2
    assert tiled < 0.05 * 10


def test_a_stack_leaves_no_seam_between_its_slabs(seam_errors):
    scene = 400 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(24, 64, 64)), 3)
    noisy = burnish.add_noise(scene, 10, seed=0)  # It is cut at slice 12.
    tiled, bare = seam_errors(
        lambda: burnish.denoise(noisy, noise=10, axes="ZYX", across="Z"), np.s_[11:13]
    )
    assert tiled < bare / 2
    assert tiled < 0.05 * 10


@pytest.mark.parametrize(
    ("shape", "seam"), [((140, 32, 32), np.s_[69:71]), ((8, 32, 480), np.s_[..., 239:241])]
)
def test_a_series_leaves_no_seam_in_time_or_space(seam_errors, shape, seam):
    scene = 400 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 3)
    noisy = burnish.add_noise(scene, 10, seed=0)
    tiled, bare = seam_errors(
        lambda: burnish.denoise(noisy, noise=10, axes="TYX", across="T"), seam, scene
    )
    assert tiled < bare / 2
    assert tiled < 0.02 * 10


def test_upscaling_leaves_no_seam(seam_errors, clean):
    scene = np.hstack([clean[:48], clean[:48, :-65:-1]])
    tiled, bare = seam_errors(
        lambda: burnish.upscale(scene, noise=0, quality="fast"), np.s_[:, 254:258]
    )
    assert tiled < bare / 2
