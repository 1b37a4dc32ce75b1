"""A voxel's place in the patient, against SimpleITK and nibabel."""

import itertools
from dataclasses import replace

import h5py
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import burnish
from burnish import BurnishWarning, Image, read, write

FORMATS = [".ome.tif", ".ome.zarr", ".h5", ".nii", ".dcm", ""]


def itk_volume(path):
    if path.is_file():
        return SimpleITK.ReadImage(path)
    return SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)))


def brightest_in_ras(path):
    volume = itk_volume(path)
    index = np.unravel_index(SimpleITK.GetArrayFromImage(volume).argmax(), volume.GetSize()[::-1])
    return np.multiply(
        volume.TransformIndexToPhysicalPoint([int(i) for i in index[::-1]]), (-1, -1, 1)
    )


def marked_volume(path, seed):
    """A NIfTI at any angle, mirrored or not, with one bright voxel. Gives that voxel's place."""
    random, affine = np.random.default_rng(seed), np.eye(4)
    turn = Rotation.from_rotvec(random.normal(0, 2, 3)).as_matrix()
    affine[:3, :3] = turn * random.uniform(0.5, 3, 3) * random.choice([-1, 1], 3)
    affine[:3, 3] = random.uniform(-90, 90, 3)
    values, index = random.integers(0, 99, (9, 8, 6), np.int16), random.integers(2, 6, 3)
    values[tuple(index)] = 999
    nibabel.save(nibabel.Nifti1Image(values, affine), path)  # Its units are left unknown.
    return (affine @ (*index, 1))[:3]


@pytest.mark.parametrize(("first", "second"), list(itertools.product(FORMATS, repeat=2)))
def test_a_voxel_stays_in_its_place_through_any_two_formats(tmp_path, first, second):
    place = marked_volume(tmp_path / "a.nii", list(map(ord, f"{first} {second}")))
    write(read(tmp_path / "a.nii"), tmp_path / f"b{first}")
    write(
        burnish.crop(read(tmp_path / f"b{first}"), [(0, 6), (1, 8), (2, 9)]),
        tmp_path / f"c{second}",
    )
    for name in ("d.nii", "d"):
        write(read(tmp_path / f"c{second}"), tmp_path / name)
        assert_allclose(brightest_in_ras(tmp_path / name), place, atol=1e-3)


@pytest.mark.parametrize("ending", FORMATS)
def test_an_orientation_is_never_invented(tmp_path, pixels, ending):
    write(Image(pixels(4, 5, 6), "ZYX", (3, 2, 1), units=("mm",) * 3), tmp_path / f"a{ending}")
    image = read(tmp_path / f"a{ending}")
    write(image, tmp_path / "b.nii")
    write(image, tmp_path / "b")
    header = nibabel.load(tmp_path / "b.nii").header
    assert (header["qform_code"], header["sform_code"], header.get_zooms()) == (0, 0, (1, 2, 3))
    assert "ImageOrientationPatient" not in pydicom.dcmread(tmp_path / "b" / "00001.dcm")
    assert read(tmp_path / "b").scale == (3, 2, 1)


def test_a_scan_is_known_as_ultrasound_in_dicom_of_no_modality(tmp_path, pixels):
    write(Image(pixels(5, 6), is_ultrasound=True), tmp_path / "a.dcm")
    assert read(tmp_path / "a.dcm").is_ultrasound


class TestNifti:
    def again(self, tmp_path, volume, change=lambda image: image):
        nibabel.save(volume, tmp_path / "in.nii")
        write(change(read(tmp_path / "in.nii")), tmp_path / "out.nii")
        return nibabel.load(tmp_path / "out.nii").header

    @pytest.mark.parametrize("codes", [(0, 0), (1, 0), (0, 4), (1, 4), (3, 3)])
    def test_both_codes_and_both_matrices_stay(self, tmp_path, pixels, codes):
        volume = nibabel.Nifti1Image(pixels(6, 7, 8), None)
        qform, sform = np.diag([-2.0, 2, 2, 1]), np.diag([-2.0, 2, 2, 1])
        sform[:3, 3] = 5, 6, 7
        volume.set_qform(qform, codes[0])
        volume.set_sform(sform, codes[1])
        header = self.again(tmp_path, volume, lambda image: burnish.crop(image, [(1, 8)]))
        assert (header["qform_code"], header["sform_code"]) == codes
        for code, old, new in zip(
            codes, (qform, sform), (header.get_qform(), header.get_sform()), strict=True
        ):
            assert not code or np.allclose(new @ (0, 0, 0, 1), old @ (0, 0, 1, 1))

    def test_mni_survives_another_format(self, tmp_path, pixels):
        write(Image(pixels(3, 4, 5), "ZYX", affine=np.eye(4), space="mni"), tmp_path / "a.tif")
        write(read(tmp_path / "a.tif"), tmp_path / "a.nii")
        assert nibabel.load(tmp_path / "a.nii").header["sform_code"] == 4

    def test_an_orientation_that_was_withdrawn_stays_so(self, tmp_path, pixels):
        write(Image(pixels(3, 4, 5), "ZYX", affine=np.eye(4)), path := tmp_path / "a.nii")
        path.write_bytes(path.read_bytes()[:252] + bytes(4) + path.read_bytes()[256:])
        assert not read(path).is_oriented

    def test_a_shear_gets_no_qform(self, tmp_path, pixels):
        sheared = np.eye(4)
        sheared[1, 2] = 0.3
        write(Image(pixels(3, 4, 5), "ZYX", affine=sheared), tmp_path / "a.nii")
        volume = nibabel.load(tmp_path / "a.nii")
        assert volume.header["qform_code"] == 0
        assert_allclose(volume.affine, sheared)

    @pytest.mark.parametrize(("slices", "code"), [(8, 3), (7, 0)])
    def test_slice_timing_stays_while_all_slices_do(self, tmp_path, pixels, slices, code):
        volume = nibabel.Nifti1Image(pixels(6, 7, 8, 3), np.eye(4))
        volume.header.set_dim_info(1, 0, 2)
        volume.header["slice_code"], volume.header["slice_duration"] = 3, 0.25
        header = self.again(
            tmp_path, volume, lambda image: burnish.crop(image, [(0, 3), (0, slices)])
        )
        assert header.get_dim_info() == (1, 0, 2)
        assert (header["slice_code"], header["slice_duration"]) == (code, 0.25 * bool(code))


class TestUnevenSlices:
    HEIGHTS = (0, 1, 2, 5, 8)

    @pytest.fixture
    def series(self, ct_series):
        folder, values = ct_series(self.HEIGHTS, tilt=0.2)
        with pytest.warns(BurnishWarning, match="unevenly spaced.*even_slices"):
            return folder, values, read(folder)

    def corners(self, folder):
        return np.array(
            sorted(
                (pydicom.dcmread(file).ImagePositionPatient for file in folder.iterdir()),
                key=lambda place: place[1],
            ),
            float,
        )

    def test_nifti_keeps_left_and_right(self, series, tmp_path):
        folder, _, image = series
        with pytest.warns(BurnishWarning, match="even_slices"):
            write(image, tmp_path / "a.nii")
        affine = np.diag([-1, -1, 1, 1]) @ nibabel.load(tmp_path / "a.nii").affine
        assert_allclose(affine[:3, :2].T, [(0.6, 0.45, 0), (0, 0, -0.5)], atol=1e-5)
        assert_allclose(
            [affine[:3, 3], affine[:3] @ (0, 0, 4, 1)], self.corners(folder)[[0, -1]], atol=1e-3
        )

    def test_a_crop_keeps_each_slice_in_its_place_with_its_own_header(self, series, tmp_path):
        folder, _, image = series
        write(burnish.crop(image, [(2, 5)]), tmp_path / "out")
        assert_allclose(self.corners(tmp_path / "out"), self.corners(folder)[2:], atol=1e-3)
        places = {
            each.SOPInstanceUID: each.ImagePositionPatient
            for each in map(pydicom.dcmread, folder.iterdir())
        }
        for file in map(pydicom.dcmread, (tmp_path / "out").iterdir()):
            assert_allclose(
                places[file.SourceImageSequence[0].ReferencedSOPInstanceUID],
                file.ImagePositionPatient,
                atol=1e-3,
            )

    def test_a_crop_has_its_own_ends_in_their_places(self, series):
        folder, _, image = series
        affine = np.diag([-1, -1, 1, 1]) @ burnish.crop(image, [(2, 5)]).affine
        assert_allclose(
            [affine[:3] @ (0, 0, z, 1) for z in range(3)], self.corners(folder)[2:], atol=1e-3
        )

    def test_they_can_be_made_even(self, series, tmp_path):
        folder, values, image = series
        even = burnish.even_slices(image)
        assert_allclose(even.data[[0, 1, 2, 5, 8]], values, atol=0.1)
        assert_allclose(even.data[3], (2 * values[2] + values[3]) / 3, atol=0.1)
        write(even, tmp_path / "a.nii")
        write(even, tmp_path / "out")
        affine = np.diag([-1, -1, 1, 1]) @ nibabel.load(tmp_path / "a.nii").affine
        assert_allclose(
            [affine[:3] @ (0, 0, z, 1) for z in self.HEIGHTS], self.corners(folder), atol=1e-3
        )
        assert_allclose(
            self.corners(tmp_path / "out")[list(self.HEIGHTS)], self.corners(folder), atol=1e-3
        )

    def test_without_their_series_they_cannot(self, series):
        with pytest.raises(ValueError, match="Only the DICOM series"):
            burnish.even_slices(replace(series[2], source=None))


def test_slices_cut_by_a_script_do_not_pose_as_the_first(ct_series, tmp_path):
    image = read(ct_series()[0])
    write(replace(image, data=image.data[:2]), tmp_path / "out")
    file = pydicom.dcmread(tmp_path / "out" / "00002.dcm")
    assert "SliceLocation" not in file
    assert "SourceImageSequence" not in file


class TestCorrectedHeaders:
    MOVIE = Image(
        np.zeros((2, 3, 4, 5), "u2"), "TZYX", (2, 3, 0.5, 0.5), units=("s", "um", "um", "um")
    )

    def test_ome_tiff(self, tmp_path):
        write(self.MOVIE, path := tmp_path / "a.ome.tif")
        text = tifffile.tiffcomment(path).replace('PhysicalSizeX="0.5"', 'PhysicalSizeX="0.25"')
        tifffile.tiffcomment(
            path, text.replace('TimeIncrement="2.0"', 'TimeIncrement="7"').encode()
        )
        assert read(path).scale == (7, 3, 0.5, 0.25)

    @pytest.mark.parametrize("affine", [None, np.diag([0.5, 0.5, 3, 1])])
    def test_nifti(self, tmp_path, affine):
        write(replace(self.MOVIE, affine=affine), tmp_path / "a.nii")
        volume = nibabel.load(tmp_path / "a.nii")
        volume.header["pixdim"][4] = 7
        nibabel.save(volume, tmp_path / "b.nii")
        assert read(tmp_path / "b.nii").scale == (7, 3, 0.5, 0.5)

    def test_hdf5(self, tmp_path):
        write(self.MOVIE, path := tmp_path / "a.h5")
        with h5py.File(path, "r+") as file:
            file["measurement/instrument/detector/actual_pixel_size_x"][()] = 0.25
        assert read(path).scale == (2, 3, 0.5, 0.25)


@pytest.mark.parametrize("shape", [(2, 600, 40), (600, 40)])
def test_bare_labels_take_their_images_place(tmp_path, pixels, shape):
    image = Image(pixels(2, 600, 40), "CYX", (1, 0.5, 2), (0, 7, 9), (None, "um", "um"))
    marks = np.rint(pixels(*shape, dtype="float64"))
    write(image, tmp_path / "a.zarr", labels={"cells": marks})
    whole, labels = burnish.read_all(tmp_path / "a.zarr")
    assert_array_equal(labels, marks.astype(np.int32), strict=True)
    assert (labels.scale[-2:], labels.translate[-2:]) == ((0.5, 2), (7, 9))
    assert len(labels.levels) == len(whole.levels) == 3


def test_labels_on_a_coarser_grid_have_the_images_levels(tmp_path, pixels):
    write(
        pixels(600, 40), tmp_path / "a.zarr", labels={"cells": Image(pixels(150, 10), scale=(4, 4))}
    )
    assert [len(each.levels) for each in burnish.read_all(tmp_path / "a.zarr")] == [3, 3]


@pytest.mark.parametrize(
    ("marks", "cause"), [(np.full((8, 8), 0.5), "whole"), (np.ones((4, 4)), "shape")]
)
def test_what_cannot_be_labels_is_refused(tmp_path, marks, cause):
    with pytest.raises(ValueError, match=cause):
        write(np.zeros((8, 8)), tmp_path / "a.zarr", labels={"cells": marks})
    assert not any(tmp_path.iterdir())
