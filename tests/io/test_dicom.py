import pickle
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid
from pydicom.pixels import apply_color_lut

import burnish
from burnish import BurnishWarning, Image, read, read_all, write
from burnish.io.formats.dicom.derived import item

SHIPPED = Path(pydicom.__file__).parent / "data" / "test_files"


def itk_volume(path):
    if path.is_file():
        return SimpleITK.ReadImage(path)
    return SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)))


def assert_same_place(one, other):
    for fact in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert_allclose(getattr(one, fact)(), getattr(other, fact)(), atol=1e-4)


def ultrasound(path, *regions, frames=4):
    """A loop of 40 x 60 pixels, with regions given as (last column, centimetres a pixel)."""
    file = pydicom.dcmread(SHIPPED / "examples_rgb_color.dcm")
    values = np.random.default_rng(0).integers(50, 200, (frames, 40, 60), np.uint8)
    file.set_pixel_data(values, "MONOCHROME2", 8)
    file.FrameTime = 40
    file.SequenceOfUltrasoundRegions = [
        item(
            RegionLocationMaxX1=last,
            RegionLocationMaxY1=39,
            PhysicalUnitsXDirection=3,
            PhysicalUnitsYDirection=3,
            PhysicalDeltaX=step,
            PhysicalDeltaY=step * 2,
        )
        for last, step in regions
    ]
    file.save_as(path)
    return values


@pytest.mark.parametrize(
    "name",
    [
        "MR_small_RLE.dcm",
        "MR_small_bigendian.dcm",
        "MR_small_jp2klossless.dcm",
        "MR_small_jpeg_ls_lossless.dcm",
        "SC_rgb_jpeg_dcmtk.dcm",
        "SC_ybr_full_422_uncompressed.dcm",
        "SC_rgb_small_odd.dcm",
        "image_dfl.dcm",
        "liver_1frame.dcm",
    ],
)
def test_compressions_and_colour_spaces(name):
    assert_array_equal(read(SHIPPED / name), pydicom.dcmread(SHIPPED / name).pixel_array)


def test_twelve_bit_jpeg():
    path = SHIPPED / "JPGExtended.dcm"
    assert_allclose(read(path), SimpleITK.GetArrayFromImage(itk_volume(path))[0], atol=2)


def test_a_palette_is_applied():
    file = pydicom.dcmread(SHIPPED / "examples_palette.dcm")
    with pytest.warns(BurnishWarning, match="resized"):
        assert_array_equal(read(file.filename), apply_color_lut(file.pixel_array, file))


def test_files_without_usable_pixels(tmp_path):
    for name, cause in (("rtplan.dcm", "no image.*RT Plan"), ("MR_truncated.dcm", "cut short")):
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            read(SHIPPED / name)
    file = pydicom.dcmread(SHIPPED / "JPEG2000.dcm")
    file.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    file.save_as(tmp_path / "video")
    with pytest.raises(ValueError, match=r"video.*MPEG-4.*codec"):
        read(tmp_path / "video")


@pytest.mark.parametrize("name", ["SC_rgb_jpeg_dcmtk.dcm", "MR_small_RLE.dcm", "JPEG2000.dcm"])
def test_compressed_pixels_cut_short_are_refused(tmp_path, name):
    (tmp_path / name).write_bytes((SHIPPED / name).read_bytes()[: -60 * 3])
    with pytest.raises(ValueError, match=f"{name}.*cut short"):
        read(tmp_path / name)


def test_a_modality_table_gives_the_real_values(tmp_path):
    file = pydicom.dcmread(SHIPPED / "MR_small.dcm")
    table = item(LUTDescriptor=[4096, 0, 16])
    table.add_new("LUTData", "OW", (np.arange(4096, dtype="<u2") * 16).tobytes())
    file.ModalityLUTSequence = [table]
    file.save_as(tmp_path / "a.dcm")
    assert_array_equal(read(tmp_path / "a.dcm"), file.pixel_array.astype(int) * 16)


def test_a_dicomdir_lists_what_its_folder_holds():
    folder = SHIPPED / "dicomdirtests"
    with pytest.warns(BurnishWarning, match="unevenly"):
        listed = read_all(folder / "DICOMDIR")
    assert sum(np.prod(each.shape[:-2], dtype=int) for each in listed) == 31


def test_slices_go_along_their_normal_each_with_its_own_slope(ct_series, tmp_path):
    folder, values = ct_series()
    (folder / "notes.txt").write_text("stray")
    (folder / "plan").write_bytes((SHIPPED / "rtplan.dcm").read_bytes())
    image = read(folder)
    assert_array_equal(image, values)
    assert_allclose(image.scale, (2.5, 0.5, 0.75))
    write(image, tmp_path / "a.nii")
    assert_same_place(SimpleITK.ReadImage(tmp_path / "a.nii"), itk_volume(folder))
    ct_series((0, 1))
    with pytest.raises(ValueError, match="several series"):
        read(folder)


def test_repeated_positions_are_time_points(ct_series, tmp_path):
    folder, values = ct_series((0, 2, 4) * 2)
    for name in ("out", "out.dcm"):
        write(read(folder), tmp_path / name)
    for image in map(read, (folder, tmp_path / "out", tmp_path / "out.dcm")):
        assert image.axes == "TZYX"
        assert_allclose(image, values.reshape(2, 3, 48, 64), atol=0.06)


def test_uneven_slices_lose_their_scale_but_not_their_places(ct_series, tmp_path):
    folder, _ = ct_series((0, 1, 2, 5))
    with pytest.warns(BurnishWarning, match="unevenly spaced"):
        image = read(folder)
    assert image.units == (None, "millimeter", "millimeter")
    write(image, tmp_path / "out")
    old, new = (
        sorted(tuple(pydicom.dcmread(file).ImagePositionPatient) for file in each.iterdir())
        for each in (folder, tmp_path / "out")
    )
    assert_allclose(new, old)


def test_gantry_tilt_is_reported_and_kept(ct_series):
    with pytest.warns(BurnishWarning, match="tilt of 14.0"):
        image = read(ct_series(tilt=0.25)[0])
    assert_allclose(image.affine[:3, 2], (1.5, -2, -0.625), atol=1e-4)


@pytest.mark.parametrize("name", ["out", "out.dcm"])
def test_a_derived_series_stays_with_its_patient(ct_series, tmp_path, name):
    folder, _ = ct_series()
    result, out = burnish.add_noise(read(folder), 3, seed=0), tmp_path / name
    write(result, out)
    assert_allclose(SimpleITK.GetArrayFromImage(itk_volume(out)), result, atol=0.06)
    assert_same_place(itk_volume(out), itk_volume(folder))
    assert_allclose(read(out).affine, result.affine, atol=1e-5)
    old = [pydicom.dcmread(file) for file in folder.iterdir()]
    new = [pydicom.dcmread(file) for file in (out.iterdir() if out.is_dir() else [out])]
    assert len({file.SOPInstanceUID for file in old + new}) == len(old + new)
    assert len({file.SeriesInstanceUID for file in old + new}) == 2
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert new[0][keyword].value == old[0][keyword].value
    assert new[0].ImageType[0] == "DERIVED"
    assert new[0].file_meta.MediaStorageSOPInstanceUID == new[0].SOPInstanceUID


def test_a_mirrored_nifti_keeps_every_voxel_in_its_place(tmp_path, pixels):
    volume = nibabel.Nifti1Image(pixels(6, 7, 5), np.diag([-1.0, 2, 3, 1]))
    volume.header.set_xyzt_units("mm")
    nibabel.save(volume, tmp_path / "a.nii")
    write(read(tmp_path / "a.nii"), tmp_path / "a.dcm")
    old, new = (SimpleITK.DICOMOrient(itk_volume(tmp_path / name)) for name in ("a.nii", "a.dcm"))
    assert_same_place(new, old)
    assert_array_equal(SimpleITK.GetArrayFromImage(new), SimpleITK.GetArrayFromImage(old))


def test_an_enhanced_file_keeps_its_class_and_its_frames_fields(ct_series, tmp_path):
    write(read(ct_series()[0]), tmp_path / "a.dcm")
    file = pydicom.dcmread(tmp_path / "a.dcm")
    file.SOPClassUID = uid.EnhancedCTImageStorage
    for number, group in enumerate(file.PerFrameFunctionalGroupsSequence):
        group.FrameContentSequence = [item(InStackPositionNumber=number)]
    file.PerFrameFunctionalGroupsSequence.reverse()
    file.save_as(tmp_path / "b.dcm")
    assert_array_equal(read(tmp_path / "b.dcm"), read(tmp_path / "a.dcm").data[::-1])
    write(read(tmp_path / "b.dcm"), tmp_path / "c.dcm")
    new = pydicom.dcmread(tmp_path / "c.dcm")
    assert new.SOPClassUID == uid.EnhancedCTImageStorage
    groups = new.PerFrameFunctionalGroupsSequence
    assert [each.FrameContentSequence[0].InStackPositionNumber for each in groups] == [
        0,
        1,
        2,
        3,
        4,
    ]


def test_an_ultrasound_loop_keeps_its_type_spacing_and_frame_time(tmp_path):
    ultrasound(tmp_path / "loop", (59, 0.02), (30, 0.02))
    result = burnish.add_noise(read(tmp_path / "loop"), 2, seed=0)
    assert result.axes == "TYX"
    assert_allclose(result.scale, (0.04, 0.4, 0.2))
    write(result, tmp_path / "out.dcm")
    file = pydicom.dcmread(tmp_path / "out.dcm")
    assert (file.SOPClassUID, file.FrameTime) == (uid.UltrasoundMultiFrameImageStorage, 40)
    assert_array_equal(file.pixel_array, np.rint(result).astype(np.uint8), strict=True)
    write(result.with_geometry((0.04, 0.1, 0.1), (0, 0, 0)), tmp_path / "finer.dcm")
    assert_allclose(read(tmp_path / "finer.dcm").scale, (0.04, 0.1, 0.1))


@pytest.mark.parametrize("regions", [[(119, 0.02)], [(29, 0.02), (59, 0.03)]])
def test_doubtful_ultrasound_regions_give_no_scale(tmp_path, regions):
    ultrasound(tmp_path / "loop", *regions)
    with pytest.warns(BurnishWarning, match="ultrasound region"):
        assert read(tmp_path / "loop").units == ("second", None, None)


def test_monochrome1_inverts_the_display_only(ct_series, tmp_path):
    folder, values = ct_series((0,), PhotometricInterpretation="MONOCHROME1")
    write(read(folder), tmp_path / "a.dcm")
    assert_array_equal(read(tmp_path / "a.dcm"), values[0])
    assert read(tmp_path / "a.dcm").channels[0].inverted


@pytest.mark.parametrize("scale", [1e-6, 1, 1e7])
def test_any_range_of_floats_keeps_its_precision(tmp_path, pixels, scale):
    values = (pixels(20, 20, dtype="float32") - 77) * scale
    write(Image(values), tmp_path / "a.dcm")
    assert_allclose(read(tmp_path / "a.dcm"), values, atol=np.ptp(values) / 50000)


@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a.nii", "a.h5", "a.dcm", "a"])
def test_nothing_identifying_leaves_dicom_or_survives_anonymizing(ct_series, tmp_path, name):
    nested = [item(PatientID="ID-31415")]
    folder, _ = ct_series(
        name="Müller", SeriesDescription="ID-31415", OtherPatientIDsSequence=nested
    )
    old, out = pydicom.dcmread(next(folder.iterdir())), tmp_path / "out"
    result = burnish.add_noise(read(folder), 1, seed=0)
    write(result, out / name, anonymize=name in ("a", "a.dcm"))
    seen = b"".join(file.read_bytes() for file in out.rglob("*") if file.is_file())
    seen += repr((result, vars(result))).encode() + pickle.dumps(result.provenance)
    uids = (
        old.StudyInstanceUID,
        old.SeriesInstanceUID,
        old.SOPInstanceUID,
        old.FrameOfReferenceUID,
    )
    for secret in ("ller", "ID-31415", old.StudyDate, old.InstitutionName, *uids):
        assert secret.encode() not in seen
    assert_allclose(read(out / name).affine, result.affine, atol=1e-5)
