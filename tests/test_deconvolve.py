"""Deconvolution and its PSFs, against formulas, plain convolution and scikit-image."""

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal
from skimage import data

import burnish
from burnish import Image, Optics
from burnish.cli import main
from burnish.core.acquisition import Channel
from burnish.core.contract import Sample, Tile
from burnish.core.progress import Progress
from burnish.methods import RichardsonLucy
from burnish.resolution.deconvolution import pipeline
from burnish.resolution.deconvolution.blur import Blur
from burnish.resolution.psf.computed import computed_psf
from burnish.resolution.psf.measured import prepared, widths

OIL = Optics("widefield", aperture=1.3, wavelength=520, immersion_index=1.515)


def gaussian(sigmas, radii):
    grids = np.meshgrid(*(np.arange(-r, r + 1) for r in radii), indexing="ij")
    psf = np.exp(-sum((g / s) ** 2 for g, s in zip(grids, sigmas, strict=True)) / 2)
    return psf / psf.sum()


def observed(scene, psf, seed=0):
    """Counts of the part that the scene surrounds, and the truth there."""
    inner = tuple(slice(side // 2, -(side // 2)) for side in psf.shape)
    rates = signal.fftconvolve(scene, psf, "valid").clip(0)
    return np.random.default_rng(seed).poisson(rates).astype("f4"), scene[inner]


def error(truth, estimate):
    return np.sqrt(np.mean((np.asarray(estimate) - truth) ** 2))


def microns(pixels, *steps, **more):
    axes = "ZYX"[-len(steps) :]
    return Image(pixels, axes, steps, units=("micrometer",) * len(steps), **more)


SPOT = gaussian((1.7, 1.7), (6, 6))
COUNTS, TRUTH = observed(5 + 3.0 * data.camera()[90:198, 190:298], SPOT)


@pytest.mark.parametrize("shape", [(9, 14), (1, 5), (6, 7, 11)])
def test_the_blur_is_a_convolution_and_has_its_adjoint(shape):
    random = np.random.default_rng(0)
    psf, known = random.random((3, 5, 7)[-len(shape) :], "f4"), random.random(shape) < 0.9
    blur = Blur(psf, known)
    scene, pixels = random.random(blur.shape, "f4"), random.random(shape, "f4")
    assert_allclose(
        blur(scene), ndimage.convolve(scene, psf, mode="wrap")[blur.window] * known, 1e-4
    )
    assert np.vdot(blur(scene), pixels) == pytest.approx(np.vdot(scene, blur.adjoint(pixels)), 1e-4)


def test_it_beats_the_best_stopped_classic_method_up_to_the_borders():
    estimate, errors = np.full(COUNTS.shape, COUNTS.mean()), []
    for _ in range(40):
        estimate *= ndimage.convolve(COUNTS / ndimage.convolve(estimate, SPOT), SPOT)
        errors.append(error(TRUTH, estimate))
    sharp = burnish.deconvolve(COUNTS, SPOT)
    assert error(TRUTH, sharp) < 0.93 * min(errors)
    assert sharp.sum() == pytest.approx(COUNTS.sum(), rel=0.003)
    rim = np.pad(np.zeros((90, 90), bool), 3, constant_values=True)
    assert error(TRUTH[rim], sharp[rim]) < error(TRUTH[rim], COUNTS[rim])
    classic = burnish.deconvolve(Image(COUNTS), SPOT, method="richardson-lucy")
    assert error(TRUTH, classic) < 1.04 * min(errors)
    assert classic.provenance["steps"][0]["measured"]["iterations"] < np.argmin(errors) / 2


def test_a_lopsided_psf_is_not_mirrored():
    psf = np.zeros((9, 9))
    psf[4, 4:], psf[4, 4] = 0.15, 0.4
    counts, truth = observed(5 + 20.0 * data.camera()[100:172, 200:272], psf)
    assert error(truth, burnish.deconvolve(counts, psf)) < 0.4 * error(truth, counts)


@pytest.mark.parametrize("method", ["auto", "richardson-lucy"])
def test_sparse_counts_keep_their_sign_and_their_sum(method):
    scene = np.zeros((28, 48, 48))
    scene[tuple(np.random.default_rng(1).integers((10, 12, 12), (18, 36, 36), (6, 3)).T)] = 3000
    psf = gaussian((2, 1.3, 1.3), (5, 4, 4))
    counts, truth = observed(scene + 0.2, psf)
    sharp = burnish.deconvolve(counts, psf, method=method)
    assert sharp.min() >= 0
    assert sharp.sum() == pytest.approx(counts.sum(), rel=0.03)
    assert error(truth, sharp) < 0.9 * error(truth, counts)


@pytest.mark.parametrize(("gap", "peaks"), [(0, 1), (5, 2)])
def test_two_beads_at_the_resolution_limit_stay_two_and_one_stays_one(gap, peaks):
    step = 0.61 * 0.52 / 1.3 / 4.8  # Five pixels are just over Rayleigh's limit.
    scene = np.full((128, 128), 2.0)
    np.add.at(scene, (64, [62, 62 + gap]), 8000)
    counts, _ = observed(scene, computed_psf(OIL, (step, step)))
    sharp = np.asarray(burnish.deconvolve(microns(counts, step, step), OIL))
    assert ndimage.label(sharp > sharp.max() / 2)[1] == peaks
    assert ndimage.label(sharp > sharp.max() / 10)[1] <= peaks


def test_no_seam_shows_and_chunks_do_not_matter(monkeypatch):
    whole = burnish.deconvolve(COUNTS, SPOT)
    monkeypatch.setitem(pipeline._TILES, 2, (48, 48))
    tiled = burnish.deconvolve(COUNTS, SPOT)
    assert not np.array_equal(tiled, whole)
    assert error(TRUTH[44:52], tiled[44:52]) < 1.03 * error(TRUTH[44:52], whole[44:52])
    assert_array_equal(burnish.deconvolve(da.from_array(COUNTS, 37), SPOT), tiled)


def test_units_and_offsets_change_nothing():
    plain = burnish.deconvolve(COUNTS, SPOT)
    scaled = burnish.deconvolve(COUNTS.astype(float) * 1e-9, SPOT * 70)
    assert error(plain, scaled * 1e9) < 0.1 * error(TRUTH, plain)
    signed = burnish.deconvolve(COUNTS - 400, SPOT)
    assert error(TRUTH - 400, signed) < 1.05 * error(TRUTH, plain)


@pytest.mark.parametrize("method", ["auto", RichardsonLucy(iterations=5)])
def test_holes_stay_and_awkward_images_pass(method):
    holed = COUNTS.copy()
    holed[20:24, 30:50] = np.nan
    sharp = burnish.deconvolve(holed, SPOT, method=method)
    assert_array_equal(np.isnan(sharp), np.isnan(holed))
    assert error(TRUTH[24:], sharp[24:]) < error(TRUTH[24:], COUNTS[24:])
    for even in (np.zeros((20, 20)), np.full((1, 7), 3, "u1"), np.full((9, 9), np.nan)):
        assert_array_equal(burnish.deconvolve(even, SPOT, method=method), even)
    colour = burnish.deconvolve(np.dstack([COUNTS[:5, :9]] * 4), SPOT, method=method)
    assert np.isfinite(colour).all()
    assert_array_equal(colour[..., 3], COUNTS[:5, :9])


@pytest.mark.parametrize(("aperture", "index"), [(0.3, 1), (0.75, 1), (1.2, 1.333), (1.4, 1.515)])
def test_computed_widths_agree_with_the_textbook(aperture, index):
    lateral, axial = 0.51 * 0.52 / aperture, 0.88 * 0.52 / (index - (index**2 - aperture**2) ** 0.5)
    steps, optics = (axial / 8, lateral / 6, lateral / 7), (aperture, 520, index)
    widefield = np.multiply(widths(computed_psf(Optics("widefield", *optics), steps, 17)), steps)
    assert_allclose(widefield, [axial, lateral, lateral], rtol=0.06)
    closed = Optics("confocal", *optics, excitation=520, pinhole=0.05)
    confocal = np.multiply(widths(computed_psf(closed, steps, 17)), steps)
    assert_allclose(confocal, [axial * 0.64 / 0.88, *[lateral * 0.37 / 0.51] * 2], rtol=0.06)


def test_depth_in_another_medium_lengthens_the_psf_and_keeps_it_centred():
    deep = Optics(sample_index=1.333, depth=10).completed_by(OIL)
    near, far = (computed_psf(optics, (0.15, 0.1, 0.1), 33) for optics in (OIL, deep))
    assert widths(far)[0] > 1.3 * widths(near)[0]
    assert np.unravel_index(far.argmax(), far.shape) == (16, 32, 32)


def test_a_given_psf_is_centred_resampled_and_freed_of_its_offset():
    fine = np.pad(gaussian((3.4, 3.4), (14, 14)), [(3, 20), (12, 6)])
    recorded = np.random.default_rng(0).normal(100 + 3e5 * fine, 2)
    ready = prepared(recorded, (2, 2))
    assert_allclose(widths(ready), widths(SPOT), rtol=0.04)
    assert ready.max() == pytest.approx(SPOT.max(), rel=0.05)
    assert_allclose(ndimage.center_of_mass(ready), np.array(ready.shape) // 2, atol=0.05)
    psf = Image(recorded, scale=(50, 50), units=("nanometer",) * 2)
    sharp = burnish.deconvolve(microns(COUNTS, 0.1, 0.1), psf)
    assert error(TRUTH, sharp) < 1.03 * error(TRUTH, burnish.deconvolve(COUNTS, SPOT))


@pytest.mark.parametrize("psf", [np.ones((5, 5)), np.ones((1, 7)), gaussian((2, 2), (2, 2))])
def test_a_tight_kernel_has_no_offset(psf):
    assert_allclose(prepared(psf, (1, 1)), psf / psf.sum(), rtol=1e-5)


def test_beads_are_averaged_without_clumps_and_border_beads():
    random, grids = np.random.default_rng(0), np.indices((31, 120, 120)).T
    singles = [(15, y, x) for y in (20, 60, 100) for x in (20, 60)] + random.uniform(-1, 1, (6, 3))
    others = [(15, 20, 99), (15, 20, 101), (15, 60, 118), (2, 100, 100)]
    light = sum(
        np.exp(-(((grids - at) / (2.5, 1.4, 1.4)) ** 2).sum(-1).T / 2) for at in [*singles, *others]
    )
    psf = burnish.psf_from_beads(microns(random.poisson(100 + 900 * light), 0.2, 0.1, 0.1))
    assert psf.provenance["steps"][0]["measured"]["beads"] == 6
    assert psf.scale == (0.2, 0.1, 0.1)
    truth = gaussian((2.5, 1.4, 1.4), np.array(psf.shape) // 2)
    assert_allclose(psf, truth, atol=0.04 * truth.max())
    with pytest.raises(ValueError, match="No beads"):
        burnish.psf_from_beads(random.poisson(100, (20, 50, 50)))


def test_each_channel_takes_its_own_optics_in_a_script_and_in_the_command(tmp_path):
    stated = [Optics(wavelength=each, immersion_index=1.515) for each in (450, 650)]
    channels = tuple(Channel(optics=each) for each in stated)
    units = (None, "micrometer", "micrometer")
    image = Image(np.stack([COUNTS] * 2), "CYX", (1, 0.07, 0.07), units=units, channels=channels)
    both = burnish.deconvolve(image, Optics("widefield", 1.3), quality="fast")
    red = burnish.deconvolve(
        microns(COUNTS, 0.07, 0.07), stated[1].completed_by(OIL), quality="fast"
    )
    assert_array_equal(both.data[1], red)
    assert not np.allclose(both.data[0], red)
    burnish.write(image, tmp_path / "in.tif")
    words = ["--microscope", "widefield", "--aperture", "1.3", "--quality", "fast"]
    ran = CliRunner().invoke(
        main, ["deconvolve", f"{tmp_path}/in.tif", f"{tmp_path}/out.tif", *words]
    )
    assert ran.exit_code == 0, ran.output
    assert_allclose(burnish.read(tmp_path / "out.tif"), both, rtol=1e-3)


@pytest.mark.parametrize(
    ("image", "psf", "words"),
    [
        (COUNTS, None, "widefield or confocal.*aperture"),
        (COUNTS, OIL, "How large is a pixel"),
        (microns(COUNTS, 1e-4, 1e-4), OIL, "Check the pixel size"),
        (microns(COUNTS, 0.1, 0.1), Optics("widefield", 1.4, 520, 1), "immersion index above"),
        (microns(COUNTS, 0.1, 0.1), Optics("confocal", 1.2, 520, 1.33), "pinhole"),
        (np.ones((5, 9, 9)), OIL, "Z-stack or a series"),
        (COUNTS, np.zeros((5, 5)), "no light"),
        (COUNTS, np.full((5, 5), np.nan), "not finite"),
        (COUNTS, [SPOT, SPOT], "2 entries"),
    ],
)
def test_what_is_missing_is_asked_for(image, psf, words):
    with pytest.raises(ValueError, match=words):
        burnish.deconvolve(image, psf)


def test_negative_values_that_the_sample_missed_are_not_clipped():
    psfs, method = [SPOT.astype("f4")], burnish.methods.LowRankDeconvolver(quality="fast")
    fitting = pipeline.DeconvolutionFit(method, "YX", psfs, [burnish.NoiseModel.white(15)])
    state = fitting.fit(Sample(lambda: [Tile(COUNTS)]))
    state = state._replace(exposure=state.exposure._replace(background=-50.0))
    work = pipeline.Deconvolution(method, "YX", pipeline.halo_for(psfs))
    sharp = work.apply(Tile(COUNTS - 5000), state, Progress())
    assert sharp.mean() == pytest.approx(COUNTS.mean() - 5000, rel=0.01)
