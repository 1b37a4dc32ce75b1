"""NRRD and MetaImage agree with SimpleITK, and MRC with its own library."""

from dataclasses import replace

import mrcfile
import nrrd
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from burnish import Image, read, write
from burnish.core.errors import warnings_to

ITK_ENDINGS = [".nrrd", ".mha"]
TURNED = Rotation.from_euler("xyz", (20, 100, -35), degrees=True).as_matrix() * (1, -1, 1)


def itk_volume(values, **options):
    volume = SimpleITK.GetImageFromArray(values, **options)
    volume.SetSpacing((0.5, 0.75, 3))
    volume.SetOrigin((10, -20, 35))
    volume.SetDirection(TURNED.ravel())
    return volume


def assert_same_place(ours, theirs):
    for fact in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert_allclose(getattr(ours, fact)(), getattr(theirs, fact)(), atol=1e-5)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("ending", [*ITK_ENDINGS, ".nhdr", ".mhd"])
def test_every_voxel_is_where_itk_puts_it(tmp_path, pixels, ending, compressed):
    values = pixels(4, 5, 6, dtype="int16") - 100
    volume = itk_volume(values)
    volume.SetMetaData("PatientName", "Müller")
    SimpleITK.WriteImage(volume, tmp_path / f"a{ending}", compressed)
    image = read(tmp_path / f"a{ending}")
    assert_array_equal(image, values, strict=True)
    assert_array_equal(image.data[2:, 1:3, 4], values[2:, 1:3, 4])
    assert (image.axes, image.units, image.is_oriented) == ("ZYX", ("millimeter",) * 3, True)
    left, back, up = volume.TransformIndexToPhysicalPoint((5, 1, 3))
    assert_allclose(image.affine @ (5, 1, 3, 1), (-left, -back, up, 1))
    for name in ("b.nrrd", "b.mha", "b.nii"):
        write(image, tmp_path / name)
        back = SimpleITK.ReadImage(tmp_path / name)
        assert_same_place(back, volume)
        assert_array_equal(SimpleITK.GetArrayFromImage(back), values, strict=True)
        assert b"ller" not in (tmp_path / name).read_bytes()


@pytest.mark.parametrize("ending", ITK_ENDINGS)
@pytest.mark.parametrize(("count", "dtype", "axes"), [(3, "uint8", "ZYXS"), (2, "f4", "ZYXC")])
def test_colours_and_channels_are_itks_components(tmp_path, pixels, ending, count, dtype, axes):
    values = pixels(4, 5, 6, count, dtype=dtype)
    SimpleITK.WriteImage(itk_volume(values, isVector=True), tmp_path / f"a{ending}")
    image = read(tmp_path / f"a{ending}")
    assert image.axes == axes
    write(image, tmp_path / f"b{ending}")
    back = SimpleITK.ReadImage(tmp_path / f"b{ending}")
    assert (back.GetSize(), back.GetNumberOfComponentsPerPixel()) == ((6, 5, 4), count)
    assert_array_equal(SimpleITK.GetArrayFromImage(back), values)


@pytest.mark.parametrize("ending", ITK_ENDINGS)
def test_micrometres_become_millimetres_and_no_orientation_is_made_up(tmp_path, pixels, ending):
    image = Image(pixels(5, 6), scale=(2, 0.5), translate=(40, 10), units=("um", "um"))
    write(image, tmp_path / f"a{ending}")
    theirs = SimpleITK.ReadImage(tmp_path / f"a{ending}")
    assert_allclose(theirs.GetSpacing() + theirs.GetOrigin(), (0.0005, 0.002, 0.01, 0.04))
    assert not read(tmp_path / f"a{ending}").is_oriented


@pytest.mark.parametrize("ending", ITK_ENDINGS)
def test_a_place_that_itk_changed_beats_our_record(tmp_path, pixels, ending):
    image = Image(pixels(4, 5, 6), "ZYX", affine=np.diag([2.0, 2, 2, 1]), space="mni")
    write(image, tmp_path / f"a{ending}")
    assert read(tmp_path / f"a{ending}").space == "mni"
    moved = SimpleITK.ReadImage(tmp_path / f"a{ending}")
    moved.SetOrigin((7, 8, 9))
    SimpleITK.WriteImage(moved, tmp_path / f"b{ending}")
    assert_allclose(read(tmp_path / f"b{ending}").affine[:3, 3], (-7, -8, 9))


def test_time_reaches_other_libraries(tmp_path, pixels):
    units = ("millisecond", *["millimeter"] * 3)
    image = Image(pixels(2, 4, 5, 6), "TZYX", (40, 3, 2, 1), units=units)
    for ending in ITK_ENDINGS:
        write(image, tmp_path / f"a{ending}")
    values, header = nrrd.read(str(tmp_path / "a.nrrd"), index_order="C")
    assert_array_equal(values, image)
    assert (header["spacings"][3], header["units"][3]) == (0.04, "s")
    assert SimpleITK.ReadImage(tmp_path / "a.nrrd").GetSpacing() == (1, 2, 3)
    assert SimpleITK.ReadImage(tmp_path / "a.mha").GetSpacing() == (1, 2, 3, 40)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
def test_nrrd_in_any_encoding_and_without_a_space(tmp_path, pixels, encoding):
    values = pixels(4, 5, 6, dtype=">i2")
    header = {"encoding": encoding, "spacings": [0.1, 0.2, 2], "units": ["microns"] * 3}
    nrrd.write(str(tmp_path / "a.nrrd"), values, header, index_order="C")
    image = read(tmp_path / "a.nrrd")
    assert_array_equal(image, values)
    assert (image.scale, image.units[0], image.is_oriented) == ((2, 0.2, 0.1), "micrometer", False)


@pytest.mark.parametrize(
    ("space", "signs"), [("RAS", (1, 1)), ("left-anterior-superior", (-1, 1)), ("LPS", (-1, -1))]
)
def test_slicers_segmentation_is_labels_in_its_own_space(tmp_path, pixels, space, signs):
    header = {"space": space, "space directions": np.eye(3), "Segment0_ID": "liver"}
    nrrd.write(str(tmp_path / "a.seg.nrrd"), pixels(4, 5, 6, dtype="uint8"), header)
    image = read(tmp_path / "a.seg.nrrd")
    assert image.is_labels
    assert_array_equal(image.affine, np.diag([*signs, 1, 1]))


@pytest.mark.parametrize(("name", "cause"), [("../a.raw", "outside"), ("b.raw", "b.raw.*missing")])
def test_a_header_reads_only_pixels_beside_it(tmp_path, name, cause):
    (tmp_path / "a.mhd").write_text(
        f"DimSize = 2 2\nElementType = MET_CHAR\nElementDataFile = {name}"
    )
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.mhd")


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.mrc", "zipped.nrrd", "zipped.mha"])
def test_a_file_cut_short_is_refused(tmp_path, pixels, name):
    SimpleITK.WriteImage(itk_volume(pixels(9, 30, 30)), tmp_path / name, "zipped" in name)
    whole = (tmp_path / name).read_bytes()
    for size in (50, len(whole) // 2, len(whole) - 30):
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
            read(tmp_path / name)


def test_mrc_has_its_librarys_values_and_voxels(tmp_path, pixels):
    values = pixels(4, 5, 6, dtype=">f4")
    with mrcfile.new(tmp_path / "a.mrc", values) as file:
        file.voxel_size, file.nstart = (1.5, 2.5, 4), (-2, 0, 1)
    image = read(tmp_path / "a.mrc")
    assert_array_equal(image, values)
    assert (image.axes, image.scale, image.translate) == ("ZYX", (4, 2.5, 1.5), (4, 0, -3))
    assert image.units == ("angstrom",) * 3
    with mrcfile.open(tmp_path / "a.mrc", "r+") as file:
        file.header.mapc, file.header.maps = 3, 1
    assert read(tmp_path / "a.mrc").sizes == {"X": 4, "Y": 5, "Z": 6}
    with mrcfile.open(tmp_path / "a.mrc", "r+") as file:
        file.header.cellb.beta = 105
    with warnings_to((told := []).append):
        assert read(tmp_path / "a.mrc").units == (None,) * 3
    assert "not rectangular" in told[0]


def test_imods_unsigned_bytes_do_not_wrap(tmp_path, pixels):
    values = pixels(2, 5, 6, dtype="uint8")
    with mrcfile.new(tmp_path / "a.mrc", values.view(np.int8)) as file:
        file.set_image_stack()
        file.header.extra2 = bytes(40) + (1146047817).to_bytes(4, "little") + bytes(40)
    image = read(tmp_path / "a.mrc")
    assert_array_equal(image, values)
    assert image.axes == "QYX"


@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "CYX", "YXS", "TZYX", "ZCYX", "QYX"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_our_mrc_is_valid_and_comes_back_whole(tmp_path, pixels, axes, dtype):
    units = tuple({"T": "second"}.get(axis, "nm" if axis in "ZYX" else None) for axis in axes)
    count = len(axes)
    image = Image(
        pixels(*(2, 5, 4, 3)[-count:], dtype=dtype), axes, (0.7,) * count, (3,) * count, units
    )
    write(image, tmp_path / "a.mrc")
    assert mrcfile.validate(tmp_path / "a.mrc")
    with mrcfile.open(tmp_path / "a.mrc") as file:
        assert_allclose([file.voxel_size.x, file.header.origin.y], [7, 30], rtol=1e-6)
        assert (file.header.dmax, file.data.sum()) == (
            image.data.max(),
            pytest.approx(image.data.sum()),
        )
    back = read(tmp_path / "a.mrc")
    assert_array_equal(back, image)
    for name in ("axes", "scale", "translate", "units"):
        assert getattr(back, name) == getattr(image, name)


def test_mrc_refuses_labels_that_it_cannot_number(tmp_path):
    labels = Image(np.int32([[0, 60000]]), is_labels=True)
    write(labels, tmp_path / "a.mrc")
    assert_array_equal(read(tmp_path / "a.mrc"), labels)
    with pytest.raises(ValueError, match="does not fit"):
        write(replace(labels, data=labels.data * 2), tmp_path / "b.mrc")
