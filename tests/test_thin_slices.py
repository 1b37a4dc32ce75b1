"""Upscaling with a factor for each axis."""

from fractions import Fraction

import dask.array as da
import nibabel
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import burnish
from burnish import Image
from burnish.resolution import pipeline
from burnish.resolution.sensor import AxisSensor, Projection, Sensor

FIELD = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(24, 40, 40)), 3)
FINE = ndimage.gaussian_filter(200.0 * (FIELD > 0), 0.6).astype("f4")
THICK = FINE.reshape(8, 3, 40, 40).mean(1)


def error(estimate):
    return np.sqrt(np.mean((estimate - FINE) ** 2))


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2)])
def test_it_beats_a_spline_and_agrees_with_the_slices(order):
    factor = {"ZYX"[order[0]]: 3}
    thin = burnish.upscale(THICK.transpose(order), factor, axes="ZYX", noise=0).transpose(order)
    assert error(thin) < 0.75 * error(
        ndimage.zoom(THICK, (3, 1, 1), mode="reflect", grid_mode=True)
    )
    assert_allclose(thin.reshape(8, 3, 40, 40).mean(1), THICK, atol=1e-2)


def test_thinner_dicom_slices_state_their_new_thickness(tmp_path):
    scan = pydicom.dcmread(pydicom.examples.get_path("ct"))
    (tmp_path / "thick").mkdir()
    for number in range(3):
        scan.SOPInstanceUID, scan.SliceThickness = f"1.2.3.{number}", 4
        scan.ImagePositionPatient = [0, 0, 4 * number]
        scan.save_as(tmp_path / "thick" / f"{number}.dcm")
    thin = burnish.upscale(burnish.read(tmp_path / "thick"), {"Z": 2}, method="bicubic")
    burnish.write(thin, tmp_path / "thin")
    assert [pydicom.dcmread(it).SliceThickness for it in (tmp_path / "thin").iterdir()] == [2] * 6


def test_the_true_profile_does_better():
    slices = ndimage.gaussian_filter1d(FINE, 4.5 / 2.355, 0)[1::3]
    image = Image(slices, "ZYX", (6, 2, 2))
    told = burnish.upscale(image, "isotropic", profile="gaussian", thickness=9, noise=0)
    assert error(told.data) < 0.7 * error(burnish.upscale(image, "isotropic", noise=0).data)


@pytest.mark.parametrize("profile", ["box", "gaussian"])
def test_the_sensor_has_its_adjoint_and_its_projection_meets_the_samples(profile):
    random = np.random.default_rng(0)
    axes = (AxisSensor(Fraction(7, 3), profile=profile, first=2), AxisSensor(), AxisSensor(2))
    samples = random.normal(size=(1, 5, 4, 6))
    observe, fine = Sensor(axes).observing(samples), random.normal(size=(1, 12, 4, 12))
    assert np.vdot(observe(fine), samples) == pytest.approx(
        np.vdot(fine, observe.adjoint()(samples))
    )
    assert_allclose(observe(Projection(Sensor(axes), samples)(fine)), samples, atol=1e-4)


@pytest.mark.parametrize("steps", [(5, 4, 4), (3, 0.7, 0.9), (1, 2.5, 1)])
def test_a_ramp_keeps_its_place_in_the_world_across_tiles(steps, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "_VOLUME_TILE", (11, 20, 20))
    turn = np.array([[0, -1, 0], [0.6, 0, 0.8], [-0.8, 0, 0.6]])
    affine = nibabel.affines.from_matvec(turn * steps[::-1], (7, -3, 20))

    def ramp(matrix, shape):
        return nibabel.affines.apply_affine(matrix, np.indices(shape[::-1]).T) @ (1.0, 2, 3)

    image = Image(da.from_array(ramp(affine, (19, 40, 21)), 7), "ZYX", affine=affine)
    cubic = burnish.upscale(image, "isotropic", method="bilinear")
    assert_allclose(cubic.scale, min(steps), rtol=1e-6)
    burnish.write(cubic, tmp_path / "cubic.nii")
    saved, inner = nibabel.load(tmp_path / "cubic.nii"), (slice(3, -3),) * 3
    assert_allclose(saved.get_fdata().T[inner], ramp(saved.affine, cubic.shape)[inner], atol=1e-3)


def test_equal_factors_in_the_plane_are_the_plain_factor():
    named = burnish.upscale(THICK[:2], {"y": 2, "x": 2}, axes="ZYX", quality="fast")
    assert_array_equal(named, burnish.upscale(THICK[:2], 2, axes="ZYX", quality="fast"))
    assert burnish.upscale(THICK[0], {"X": 3}, quality="fast").shape == (40, 120)
    colour = np.stack([THICK[:1]] * 3, -1)
    assert burnish.upscale(colour, {"Z": 2}, axes="ZYXS", quality="fast").shape == (2, 40, 40, 3)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"factor": "isotropic"}, "voxel size is not known"),
        ({"factor": {"Z": 2}, "axes": "QYX"}, "Say what the axes mean"),
        ({"factor": {"Z": 0.5}}, "from 1 to 16"),
        ({"factor": {"Z": 16, "Y": 4, "X": 4}}, "over 64"),
        ({"factor": {"Z": 2}, "method": "narm"}, "Leave `method` out"),
        ({"factor": {"Z": 2}, "thickness": 5000}, "unit of the image's scale"),
        ({"factor": 2, "thickness": 3}, "makes none thinner"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        burnish.upscale(THICK, **{"axes": "ZYX"} | settings)
