"""What we write comes back whole, to us and to other libraries."""

import json
from dataclasses import replace

import dask.array as da
import h5py
import imageio.v3 as iio
import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import burnish
from burnish import BurnishWarning, Image, read, write

WHOLE = [".ome.tif", ".ome.zarr", ".nii", ".nii.gz", ".h5", ".nrrd", ".mha"]
OBLIQUE = np.array([[0, -0.8, 1.2, 10], [0.5, 0, 0, -20], [0, 0.6, 1.6, 5], [0, 0, 0, 1]])


@pytest.mark.parametrize("ending", WHOLE)
@pytest.mark.parametrize(
    "axes", ["YX", "YXS", "QYX", "TYXS", "ZCYX", "YXC", "QQYX", "TCZYX", "AX", "AYX", "YAX", "XYZ"]
)
def test_any_axes_geometry_and_chunks_survive(tmp_path, ending, axes):
    rng = np.random.default_rng(list(map(ord, axes + ending)))
    shape = [3 if axis == "S" else rng.choice([1, 3, 4, 7]) for axis in axes]
    values = rng.uniform(0, 100, shape).astype(rng.choice(["u1", ">i2", "f4", "f8"]))
    chunks = [tuple(np.diff([0, *sorted({*rng.integers(1, n + 1, 2), n})])) for n in shape]
    image = Image(
        da.from_array(values, chunks),
        axes,
        tuple(rng.uniform(0.1, 3, len(axes))),
        tuple(rng.uniform(-9, 9, len(axes))),
        tuple({"T": "minute", "X": "nanometer", "Y": "nanometer"}.get(axis) for axis in axes),
    )
    write(image, tmp_path / f"a{ending}")
    back = read(tmp_path / f"a{ending}")
    assert isinstance(back.data, da.Array)
    assert back.dtype.name == values.dtype.name
    assert_array_equal(back, values)
    for name in ("axes", "scale", "translate", "units", "affine"):
        assert getattr(back, name) == getattr(image, name)
    assert [each.name for each in tmp_path.iterdir()] == [f"a{ending}"]


@pytest.mark.parametrize("ending", [*WHOLE, ".mrc", ".png", ".dcm"])
def test_provenance_is_saved(tmp_path, pixels, ending):
    result = burnish.denoise(Image(pixels(40, 40, dtype="uint8") // 2 + 60), quality="fast")
    write(result, tmp_path / f"a{ending}")
    assert read(tmp_path / f"a{ending}").provenance == result.provenance != {}


@pytest.mark.parametrize("ending", WHOLE)
def test_channels_labels_and_the_affine_survive(tmp_path, movie, pixels, ending):
    write(movie, tmp_path / f"a{ending}")
    assert read(tmp_path / f"a{ending}").channels == movie.channels
    labels = Image(pixels(4, 5, 6, dtype="int64") * 1000, "ZYX", affine=OBLIQUE, is_labels=True)
    write(labels, tmp_path / f"b{ending}")
    back = read(tmp_path / f"b{ending}")
    assert back.is_labels
    assert_array_equal(back, labels)
    assert_allclose(back.affine, OBLIQUE)


def test_tifffile_reads_our_ome_tiff(tmp_path, movie):
    write(movie, tmp_path / "a.ome.tif")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert tiff.series[0].axes == "TCZYX"
        assert_array_equal(tiff.asarray(), movie)
        notes = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [notes[f"PhysicalSize{axis}"] for axis in "ZYX"] == [2, 0.25, 0.125]
    assert (notes["PhysicalSizeXUnit"], notes["TimeIncrement"]) == ("µm", 0.5)
    assert [each["Name"] for each in notes["Channel"]] == [each.name for each in movie.channels]
    assert [notes["Plane"][1][f"Position{axis}"] for axis in "ZYX"] == [-2, 10, 20]


@pytest.mark.parametrize(("version", "chunk"), [("0.5", "0/c/0/0/0/0/0"), ("0.4", "0/0/0/0/0/0")])
def test_ome_zarr_reads_our_pyramid(tmp_path, movie, version, chunk):
    from ome_zarr.io import parse_url  # It cannot be installed beside our lowest versions.
    from ome_zarr.reader import Reader

    path, cells = tmp_path / "a.ome.zarr", (movie.data > 100).astype(np.uint8) * 7
    write(movie, path, ome_version=version, labels={"cells": replace(movie, data=cells)})
    image, *_, labels = Reader(parse_url(path))()
    assert (path / chunk).is_file()
    assert_array_equal(image.data[0].compute(), movie)
    means = movie.data.reshape(2, 2, 5, 150, 2, 140, 2).mean((4, 6))
    assert_allclose(image.data[1].compute(), means, rtol=1e-6)
    assert image.metadata["coordinateTransformations"][1] == [
        {"type": "scale", "scale": [0.5, 1, 2, 0.5, 0.25]},
        {"type": "translation", "translation": [3, 0, -4, 10.125, 20.0625]},
    ]
    assert image.metadata["axes"][-1] == {"name": "x", "type": "space", "unit": "micrometer"}
    assert set(np.unique(labels.data[1].compute())) == {0, 7}
    assert [each.is_labels for each in burnish.read_all(path)] == [False, True]
    assert len(read(path).levels) == 2
    assert_array_equal(read(path, series="labels/cells"), cells)


@pytest.mark.parametrize("ending", [".nii", ".nii.gz"])
def test_nibabel_and_simpleitk_read_our_nifti(tmp_path, pixels, ending):
    values, source, out = pixels(30, 40, 5, 2), tmp_path / "in.nii.gz", tmp_path / f"out{ending}"
    original = nibabel.Nifti1Image(values, OBLIQUE)
    original.header.set_xyzt_units("mm", "sec")
    nibabel.save(original, source)
    write(burnish.add_noise(read(source), 0, seed=0), out)
    assert_array_equal(nibabel.load(out).get_fdata(), values)
    assert_allclose(nibabel.load(out).affine, OBLIQUE, atol=1e-6)
    theirs, ours = SimpleITK.ReadImage(source), SimpleITK.ReadImage(out)
    for fact in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert_allclose(getattr(ours, fact)(), getattr(theirs, fact)(), atol=1e-5)


def test_an_affine_that_another_program_changed_beats_our_record(tmp_path, pixels):
    write(Image(pixels(4, 5, 6), "ZYX", (3, 3, 3)), tmp_path / "a.nii")
    ours = nibabel.load(tmp_path / "a.nii")
    nibabel.save(nibabel.Nifti1Image(ours.get_fdata(), OBLIQUE, ours.header), tmp_path / "b.nii")
    assert_allclose(read(tmp_path / "b.nii").scale, (2, 1, 0.5), rtol=1e-6)


def test_a_finer_grid_keeps_the_affine_in_register(pixels):
    image = Image(pixels(4, 5, 6), "ZYX", affine=OBLIQUE)
    scale = np.multiply(image.scale, (1, 0.5, 0.5))
    finer = image.with_geometry(scale, image.translate + (scale - image.scale) / 2)
    assert_allclose(finer.affine @ (0.5, 0.5, 2, 1), OBLIQUE @ (0, 0, 2, 1), atol=1e-12)


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3), (20, 30, 4)])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_png_keeps_the_source_type(tmp_path, pixels, shape, dtype):
    values = pixels(*shape, dtype=dtype) * np.dtype(dtype).itemsize ** 8
    write(Image(values + np.float32(0.4), source_dtype=dtype), tmp_path / "a.png")
    assert_array_equal(read(tmp_path / "a.png"), values, strict=True)
    assert_array_equal(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(tmp_path / "a.png")), values)


def test_npy_and_hdf5_open_in_their_own_libraries(tmp_path, movie):
    for name in ("a.npy", "a.h5"):
        write(movie, tmp_path / name)
    assert_array_equal(np.load(tmp_path / "a.npy"), movie)
    with h5py.File(tmp_path / "a.h5") as file:
        assert_array_equal(file["exchange/data"], movie)


@pytest.mark.parametrize(
    ("dtype", "expected"), [("uint8", [0, 2, 255, 255]), ("int64", [-3, 2, 300, 2**63 - 1024])]
)
def test_integers_are_rounded_and_clipped(tmp_path, dtype, expected):
    with pytest.warns(BurnishWarning, match="clipped"):
        write(np.float32([[-3, 1.6, 300, 1e30]]), tmp_path / "a.npy", dtype=dtype)
    assert np.load(tmp_path / "a.npy").tolist() == [expected]


def test_overshoot_is_reported(tmp_path):
    values = np.linspace(-4, 259, 264, dtype=np.float32).reshape(12, 22)
    with pytest.warns(BurnishWarning, match="^8 pixels were clipped"):
        write(Image(values, source_dtype="uint8"), tmp_path / "a.png")
    assert_array_equal(iio.imread(tmp_path / "a.png"), values.clip(0, 255))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (Image(np.float32([[-1000, 40], [-1000, 900]]), source_dtype="int16"), "does not fit"),
        (Image(np.float32([[np.nan, 4]]), source_dtype="uint8"), "NaN"),
        (Image(np.float32([[0.2, 0.7]])), "not float32"),
        (Image(np.int32([[0, 70000]]), is_labels=True), "does not fit"),
        (Image(np.zeros((3, 8, 8), np.uint8)), "one plane"),
    ],
)
def test_what_png_cannot_hold_is_refused(tmp_path, image, cause):
    with pytest.raises(ValueError, match=cause):
        write(image, tmp_path / "a.png")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("old", "new"), [('"format": 2', '"format": 3'), ('"0.5"', '"0.7"')])
def test_a_newer_format_gets_a_message(tmp_path, pixels, old, new):
    write(pixels(8, 8), tmp_path / "a.zarr")
    group = zarr.open_group(tmp_path / "a.zarr")
    group.attrs.update(json.loads(json.dumps(dict(group.attrs)).replace(old, new)))
    with pytest.raises(ValueError, match=r"a\.zarr.*newer.*Upgrade"):
        read(tmp_path / "a.zarr")
