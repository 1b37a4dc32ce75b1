"""Derived files under dciodvfy, the validator of dicom3tools."""

import subprocess
import warnings

import dicom_sources
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose

import burnish
from burnish import BurnishWarning, Image, read, write


def files_in(path):
    return sorted(path.iterdir()) if path.is_dir() else [path]


def errors(path):
    reports = (
        subprocess.run(["dciodvfy", file], capture_output=True, check=False)
        for file in files_in(path)
    )
    lines = {line for each in reports for line in each.stderr.decode().splitlines()}
    return sorted(line for line in lines if line.startswith(("Error", "Abort")))


def noisier(image):
    return burnish.add_noise(image, 2, seed=0)


def cropped(image):
    return burnish.crop(
        noisier(image), [(1, size) for size in image.shape[: len(image.axes.rstrip("S"))]]
    )


def enlarged(image):
    return burnish.upscale(image, method="bilinear")


def labelled(image):
    return burnish.regions(image)


@pytest.mark.parametrize("kind", dicom_sources.KINDS)
@pytest.mark.parametrize("change", [noisier, cropped, enlarged, labelled])
def test_a_valid_source_gives_valid_results(tmp_path, kind, change):
    source = dicom_sources.saved(kind(), tmp_path / "source")
    assert errors(source) == []
    result = change(read(source))
    for name in ("a", "a.dcm", "anonymous", "anonymous.dcm"):
        with warnings.catch_warnings(action="ignore", category=BurnishWarning):
            write(result, out := tmp_path / name, anonymize="anonymous" in name)
        assert errors(out) == [], name
        stored = b"".join(file.read_bytes() for file in files_in(out))
        assert (b"Secret" in stored or b"20210304" in stored) == ("anonymous" not in name)
        back, is_palette = read(out), kind is dicom_sources.palette_loop and not result.is_labels
        assert_allclose(back, np.asarray(result) / (256 if is_palette else 1), atol=1)
        assert_allclose(back.scale[-2] / back.scale[-1], result.scale[-2] / result.scale[-1])


@pytest.mark.parametrize("kind", dicom_sources.KINDS)
def test_the_class_of_the_source_is_kept(tmp_path, kind):
    files = kind()
    out = tmp_path / ("out" if len(files) > 1 else "out.dcm")
    write(noisier(read(dicom_sources.saved(files, tmp_path / "source"))), out)
    assert pydicom.dcmread(files_in(out)[0]).SOPClassUID == files[0].SOPClassUID


@pytest.mark.parametrize("name", ["a", "a.dcm"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "TZYX"])
@pytest.mark.parametrize("affine", [None, np.diag([2.0, 2, 2, 1])])
def test_images_from_other_formats_are_valid_too(tmp_path, pixels, name, dtype, axes, affine):
    units = tuple("s" if axis == "T" else "mm" for axis in axes)
    values = pixels(*(2, 3, 8, 9)[-len(axes) :], dtype=dtype) - (100 if dtype != "uint8" else 0)
    write(Image(values, axes, (2,) * len(axes), units=units, affine=affine), tmp_path / name)
    assert errors(tmp_path / name) == []
    back = read(tmp_path / name)
    assert (back.axes, back.is_oriented) == (axes, affine is not None)
    assert_allclose(back, values, atol=0.01)


def test_classic_mr_stores_its_values_as_they_are(tmp_path):
    result = noisier(read(dicom_sources.saved(dicom_sources.mr(), tmp_path / "source")))
    write(result, tmp_path / "out")
    file = pydicom.dcmread(files_in(tmp_path / "out")[0])
    assert "RescaleSlope" not in file
    assert_allclose(file.pixel_array, np.asarray(result)[0], atol=0.5)


@pytest.mark.parametrize(("burnt_in", "claim"), [("NO", "YES"), ("YES", "NO"), (None, "NO")])
def test_identity_counts_as_removed_only_from_pixels_without_text(tmp_path, burnt_in, claim):
    files = dicom_sources.capture()
    files[0].BurnedInAnnotation = burnt_in
    with warnings.catch_warnings(action="ignore", category=BurnishWarning):
        write(read(dicom_sources.saved(files, tmp_path / "in")), tmp_path / "a.dcm", anonymize=True)
    assert pydicom.dcmread(tmp_path / "a.dcm").PatientIdentityRemoved == claim


def test_references_to_invalid_uids_are_left_out(tmp_path):
    files = dicom_sources.capture()
    files[0].SOPInstanceUID = "999.1"
    files[0].ReferencedImageSequence = [pydicom.Dataset()]
    files[0].ReferencedImageSequence[0].ReferencedSOPInstanceUID = "999.2"
    write(read(dicom_sources.saved(files, tmp_path / "in")), tmp_path / "a.dcm")
    assert errors(tmp_path / "a.dcm") == []
