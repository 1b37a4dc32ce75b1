"""Denoising slices, and reconstructing from few views or a limited angle."""

import dask.array as da
import numpy as np
import pytest
from scans import DISCS, HALF, counted, error, fan, phantom, sinogram, told
from scipy import ndimage

import burnish
from burnish import ct
from burnish.methods import LowRankReconstruction
from burnish.tomography.fan import FanProjector

FEW = np.arange(24) * 7.5


def best_blur(result, width=128):
    return min(error(ndimage.gaussian_filter(result, s), width) for s in (0, 0.6, 1, 1.5, 2))


@pytest.mark.parametrize("source", [150, -400])
@pytest.mark.parametrize("angles", [HALF[:50] + 100, np.arange(0, 360, 7.0)])
def test_the_fan_projector_gives_exact_rays_and_has_its_transpose(source, angles):
    projector, rng = FanProjector(angles, 128, 66.3, 128, source), np.random.default_rng(0)
    exact = fan(source, 128, angles, 66.3)
    assert np.abs(projector.project(phantom().astype("f4")) - exact).mean() < 0.005
    x, y = rng.standard_normal((128, 128), "f4"), rng.standard_normal(exact.shape, "f4")
    there, back = np.vdot(projector.project(x), y), np.vdot(x, projector.back_project(y))
    assert there == pytest.approx(back, rel=2e-3)


def test_few_views_choose_lowrank_and_say_so():
    counts = counted(sinogram(angles=FEW), 50_000)
    result, measured, said = told(ct.process, counts, angles=FEW)
    assert measured["method"] == "lowrank"
    assert "24 directions for 128 columns, so the method is lowrank. It takes roughly" in said
    assert error(result) < 0.4 * best_blur(
        ct.process(counts, angles=FEW, method="fbp", denoise=False)
    )


def test_with_denoising_off_few_views_are_not_filtered():
    result, measured, said = told(ct.process, sinogram(angles=FEW), angles=180, denoise=False)
    assert measured["method"] == "fbp"
    assert "Turn `denoise` on" in said
    np.testing.assert_array_equal(result, ct.reconstruct(sinogram(angles=FEW), FEW))


def test_enough_views_choose_fbp():
    result, measured, said = told(ct.process, sinogram(), angles=180)
    assert (measured["method"], said) == ("fbp", "")
    assert error(result) < 0.04


@pytest.mark.parametrize(
    ("side", "span", "most"), [(1, 60, 0.2), (1, 120, 0.1), (-1, 120, 0.1), (-1, 185, 0.05)]
)
def test_a_fan_over_a_limited_angle_gives_a_slice_and_a_note(side, span, most):
    angles, distances = np.linspace(0, span, 60), {"source_distance": 150, "detector_distance": 0}
    counts = counted(fan(150 * side, 64, angles), 50_000)
    (result, _, said), (plain, *_) = (
        told(ct.process, counts, angles=angles, denoise=denoise, **distances)
        for denoise in (True, False)
    )
    assert "Rays are missing over a wedge" in said
    assert error(result, 64) < most
    if span < 180:
        assert error(result, 64) < 0.6 * error(plain, 64)


@pytest.mark.parametrize("angles", [FEW, HALF], ids=["few", "enough"])
@pytest.mark.parametrize("beam", [0.8, 1.2])
def test_a_beam_unlike_the_flats_does_no_harm(angles, beam):
    counts = counted(sinogram(64, angles), 20_000)
    right, other = (ct.process(counts, angles=angles, flats=20_000 / each) for each in (1, beam))
    assert error(other, 64) < 1.1 * error(right, 64)


@pytest.mark.parametrize("discs", [[(0, 0, 0.36, -1)], [(0.2, 0, 0.15, 1), (-0.2, 0, 0.15, -1)]])
def test_negative_values_survive_where_the_rays_show_them(discs):
    result = ct.reconstruct(sinogram(64, FEW, discs=discs), FEW, method="lowrank", center=31.5)
    assert error(result, 64, discs) < 0.05


def test_rays_count_by_their_noise():
    """Behind metal there are hardly any photons."""
    discs = [*DISCS, (0.1, -0.15, 0.03, 35), (-0.2, 0.1, 0.03, 35)]
    counts, truth = counted(sinogram(discs=discs), 3000), phantom(discs=discs)
    tissue = ndimage.maximum_filter(truth, 11) < 2 * 2.5 / 128
    options = {"angles": HALF, "center": 63.5, "stripes": "none", "flats": 3000}
    plain, weighed = (ct.process(counts, denoise=each, **options) - truth for each in (False, True))
    assert weighed[tissue].std() < 0.6 * plain[tissue].std()


def test_small_holes_stay_apart_and_an_even_disc_gains_no_rings():
    turns = np.radians([0, 25, 50])
    holes = [(0.26 * np.cos(turn), 0.26 * np.sin(turn), 0.03, -1) for turn in turns]
    angles = np.arange(50) * 3.6
    result = ct.process(
        counted(sinogram(50, angles, discs=[(0, 0, 0.44, 1), *holes]), 400), angles=angles
    )
    turns = np.radians([0, 12.5, 25, 37.5, 50])
    along = ndimage.map_coordinates(
        result * 20, 24.5 + 13 * np.array([-np.sin(turns), np.cos(turns)])
    )
    assert along[::2].max() < along[1::2].min() - 0.15
    radii = np.hypot(*np.ogrid[-24.5:25, -24.5:25]).round()
    assert np.ptp([20 * result[28:][radii[28:] == radius].mean() for radius in range(5, 20)]) < 0.12


@pytest.mark.parametrize("denoiser", ["auto", "lowrank", "geodesic"])
def test_line_integrals_are_denoised(denoiser):
    paths = np.log(500 / counted(sinogram(), 500))
    result = ct.process(paths, angles=HALF, denoiser=denoiser)
    assert error(result) < 0.5 * error(ct.process(paths, angles=HALF, denoise=False))


@pytest.mark.parametrize("scale", [1e-3, 100])
def test_the_unit_of_line_integrals_does_not_matter(scale):
    paths = sinogram(64, FEW) + np.random.default_rng(0).normal(0, 0.02, (24, 64))
    result = ct.reconstruct(scale * paths, FEW, method="lowrank", center=31.5)
    assert error(result / scale, 64) < 0.05


@pytest.mark.parametrize("method", ["fbp", "lowrank"])
def test_an_object_wider_than_the_detector_keeps_its_attenuation(method):
    discs = [(0, 0, 0.7, 0.5), *DISCS[1:]]
    counts = counted(sinogram(64, discs=discs), 2000)
    result = ct.process(counts, angles=HALF, flats=2000, center=31.5, method=method)
    inside = np.hypot(*np.ogrid[-31.5:32, -31.5:32]) < 29
    assert np.abs(result - phantom(64, discs))[inside].mean() < 0.1 * 2.5 / 64


@pytest.mark.parametrize(
    "views", [np.zeros((24, 32)), np.ones((2, 2)), np.eye(1, 9, 4), -np.eye(9)]
)
@pytest.mark.parametrize("method", ["fbp", "lowrank"])
def test_empty_and_tiny_scans_give_finite_slices(views, method):
    result = told(ct.process, views, angles=[0] if len(views) == 1 else 180, method=method)[0]
    assert np.isfinite(result).all()


def test_a_stack_streams_with_progress_and_can_be_cancelled():
    counts = counted(np.repeat(sinogram(32, FEW)[:, None], 20, 1), 5000)
    options, shares = {"angles": FEW, "method": LowRankReconstruction(4)}, []
    whole = ct.process(counts, progress=lambda done, total: shares.append(done / total), **options)
    assert len(set(shares)) > 12
    assert shares[-1] == 1
    lazy = ct.process(da.from_array(counts, (-1, 4, -1)), **options)
    assert lazy.numblocks[0] > 1
    np.testing.assert_array_equal(lazy, whole)

    def cancel(done, total):
        if done > total / 3:
            raise burnish.Cancelled

    with pytest.raises(burnish.Cancelled):
        ct.process(counts[:, 0], progress=cancel, **options)


def test_a_recipe_repeats_it():
    scan = burnish.Image(counted(sinogram(64, FEW), 5000))
    result = ct.process(scan, angles=180, method="lowrank")
    np.testing.assert_array_equal(burnish.Recipe.of(result).run(scan).data, result.data)
