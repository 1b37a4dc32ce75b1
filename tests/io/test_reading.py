"""Files that other libraries wrote."""

import gzip
import struct
import sys
import zlib

import h5py
import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import burnish
from burnish import BurnishWarning, read, read_all, write
from burnish.io.formats.tiff.pages import pixels_of


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True, "byteorder": ">"},
        {"compression": "lzw", "rowsperstrip": 7, "predictor": True},
        {"compression": "zstd", "tile": (16, 32)},
        {"compression": "jpeg"},
        {"tile": (32, 32), "planarconfig": "separate", "photometric": "rgb", "metadata": None},
    ],
)
def test_any_region_of_any_tiff_layout(tmp_path, pixels, options):
    dtype = "uint8" if "jpeg" in options.values() else "uint16"
    tifffile.imwrite(
        tmp_path / "a.TIF",
        pixels(5, 3, 50, 70, dtype=dtype),
        **{"photometric": "minisblack"} | options,
    )
    truth, rng = tifffile.imread(tmp_path / "a.TIF"), np.random.default_rng(0)
    separate = "planarconfig" in options
    assert_array_equal(read(tmp_path / "a.TIF"), np.moveaxis(truth, 1, -1) if separate else truth)
    with tifffile.TiffFile(tmp_path / "a.TIF") as tiff:
        stored = pixels_of(tiff.series[0])
    for _ in range(30):
        key = tuple(slice(*rng.integers(0, n + 1, 2), rng.choice([1, 2, -1])) for n in truth.shape)
        assert_array_equal(stored[key], truth[key])


def test_three_planes_are_a_stack_and_three_samples_are_colour(tmp_path, pixels):
    tifffile.imwrite(
        tmp_path / "a.tif", pixels(3, 9, 9), photometric="rgb", planarconfig="separate"
    )
    tifffile.imwrite(tmp_path / "b.tif", pixels(9, 9, 3))
    np.save(tmp_path / "c.npy", np.asfortranarray(values := pixels(3, 9, 8)))
    assert [read(tmp_path / name).axes for name in ("a.tif", "b.tif", "c.npy")] == [
        "QYX",
        "YXS",
        "QYX",
    ]
    assert_array_equal(read(tmp_path / "c.npy"), values)


def test_imagej_calibration(tmp_path, pixels):
    notes = {"axes": "TZCYX", "unit": "um", "spacing": 3, "finterval": 2, "mode": "composite"}
    values = pixels(2, 4, 2, 9, 9)
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, resolution=(4, 2), metadata=notes)
    image = read(tmp_path / "a.tif")
    assert (image.axes, image.scale) == ("TZCYX", (2, 3, 1, 0.5, 0.25))
    assert image.units[:2] == ("second", "micrometer")
    assert [channel.color for channel in image.channels] == ["#ff0000", "#00ff00"]


@pytest.mark.parametrize("dpi", [72, 96, 300])
def test_a_screens_resolution_is_no_calibration(tmp_path, pixels, dpi):
    tifffile.imwrite(tmp_path / "a.tif", pixels(9, 9), resolution=(dpi, dpi), resolutionunit="inch")
    with pytest.warns(BurnishWarning, match=f"a.tif was dropped: {dpi}"):
        assert read(tmp_path / "a.tif").units == (None, None)


def test_series_and_pyramids(tmp_path, pixels):
    large, small = pixels(64, 64), pixels(2, 9, 9)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(large, subifds=1, tile=(16, 16), metadata={"Name": "slide"})
        tiff.write(large[::2, ::2], subfiletype=1, tile=(16, 16))
        tiff.write(small, metadata={"Name": "well"})
    with pytest.raises(ValueError, match=r"several series(?s:.*)0: slide\n  1: well"):
        read(tmp_path / "a.ome.tif")
    assert_array_equal(read(tmp_path / "a.ome.tif", series=0).levels[1], large[::2, ::2])
    assert_array_equal(read(tmp_path / "a.ome.tif", series="well"), small)


def test_palettes_become_colours(tmp_path, pixels):
    picture = PIL.Image.fromarray(pixels(9, 9, 3, dtype="uint8")).quantize(16)
    for name in ("a.tif", "a.png", "a.bmp", "a.gif"):
        picture.save(tmp_path / name)
        assert_array_equal(read(tmp_path / name), picture.convert("RGB"))


def test_a_gif_is_a_loop(tmp_path):
    first, *rest = (PIL.Image.new("RGB", (9, 8), (40 * i, 0, 9)) for i in range(5))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=40)
    image = read(tmp_path / "a.gif")
    assert (image.axes, image.scale[0]) == ("TYXS", 0.04)
    assert_array_equal(image, [first, *rest])


def test_numbered_files_stack_in_natural_order(tmp_path, pixels):
    values = pixels(12, 9, 9)
    for number, plane in enumerate(values):
        tifffile.imwrite(tmp_path / f"slice{number}.tif", plane, compression="zlib")
    for stray in ("._slice1.tif", "notes.txt", "preview.png"):
        (tmp_path / stray).write_text("no image")
    assert_array_equal(read(tmp_path), values)
    (tmp_path / "slice4.tif").unlink()
    with pytest.warns(BurnishWarning, match="after slice3.tif"):
        read(tmp_path)
    tifffile.imwrite(tmp_path / "slice4.tif", pixels(5, 5))
    with pytest.raises(ValueError, match=r"slice4\.tif: its shape"):
        read(tmp_path)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_scaled_nifti_in_any_order_and_several_gzip_members(tmp_path, pixels, kind):
    volume = kind(pixels(300, 300, 60, dtype="float32"), np.eye(4), dtype="int16")
    whole = volume.to_bytes()
    (tmp_path / "a.nii.gz").write_bytes(
        gzip.compress(whole[:999], 1) + gzip.compress(whole[999:], 1)
    )
    truth, image = nibabel.load(tmp_path / "a.nii.gz").get_fdata().T, read(tmp_path / "a.nii.gz")
    for plane in (59, 0, 31, 30):
        assert_allclose(image.data[plane], truth[plane], rtol=1e-6)


def test_a_bioformats2raw_container_and_a_plain_array(tmp_path, pixels):
    root, values = zarr.open_group(tmp_path / "a.zarr", zarr_format=2), pixels(11, 8, 9)
    root.attrs["bioformats2raw.layout"] = 3
    root.create_group("OME")
    for number, plane in enumerate(values):
        group = root.create_group(str(number))
        group.create_array("0", data=plane)
        axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"]
        steps = [{"type": "scale", "scale": [2, 3]}, {"type": "translation", "translation": [1, 1]}]
        pyramid = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
        group.attrs["multiscales"] = [pyramid | {"coordinateTransformations": steps[:1]}]
    images = read_all(tmp_path / "a.zarr")
    assert_array_equal(images, values)
    assert (images[0].scale, images[0].translate) == ((4, 9), (2, 3))
    zarr.create_array(tmp_path / "plain", data=values, chunks=(2, 4, 3), shards=(4, 8, 9))
    assert_array_equal(read(tmp_path / "plain"), values)


def test_nxtomo_becomes_data_exchange(tmp_path, pixels):
    frames, keys = pixels(9, 4, 6), np.array([2, 1, 1, 0, 0, 3, 0, 0, 1])
    with h5py.File(tmp_path / "a.nxs", "w") as file:
        detector = file.create_group("entry/instrument/detector")
        detector["data"], detector["image_key"], detector["x_pixel_size"] = frames, keys, 6.5
        detector["x_pixel_size"].attrs["units"] = "microns"
        file["entry/sample/rotation_angle"] = np.radians(np.arange(9) * 10)
        file["entry/sample/rotation_angle"].attrs["units"] = "rad"
        file["entry/instrument/source/distance"] = -0.25
        file["entry/instrument/source/distance"].attrs["units"] = "m"
        file["entry/instrument/geometry"] = "Cone beam"
    write(read(tmp_path / "a.nxs"), tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "a") as file:
        assert_array_equal(file["exchange/data_white"], frames[keys == 1])
        del file["process"]  # The standard fields must do without our record.
    for image in (read(tmp_path / "a.nxs"), read(tmp_path / "a.h5")):
        assert (image.axes, image.scale[2], image.units[2]) == ("AYX", 6.5, "micrometer")
        assert_array_equal(image, frames[keys == 0])
        assert_array_equal(image.scan.flats, frames[keys == 1])
        assert_array_equal(image.scan.darks, frames[:1])
        assert_allclose(image.scan.angles, [30, 40, 60, 70])
        assert (image.scan.beam, image.scan.source_distance) == ("cone", 250)
    with pytest.warns(BurnishWarning, match="flats and darks"):
        write(image, tmp_path / "a.zarr")
    assert_allclose(read(tmp_path / "a.zarr").scan.angles, [30, 40, 60, 70])


@pytest.mark.parametrize("link", ["virtual", "external"])
def test_a_missing_hdf5_source_is_refused_by_name(tmp_path, pixels, link):
    values, layout = pixels(3, 4, 6), h5py.VirtualLayout((3, 4, 6), "uint16")
    with h5py.File(tmp_path / "part.h5", "w") as file:
        file["frames"] = values
    layout[:] = h5py.VirtualSource("part.h5", "frames", (3, 4, 6))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if link == "virtual":
            file.create_virtual_dataset("exchange/data", layout)
        else:
            file["exchange/data"] = h5py.ExternalLink("part.h5", "frames")
    assert_array_equal(read(tmp_path / "a.h5"), values)
    (tmp_path / "part.h5").unlink()
    with pytest.raises(ValueError, match=r"a\.h5.*part\.h5, which is missing"):
        read(tmp_path / "a.h5")


TABLE = np.array([[1200, 7.5, 31, 4], [50, 6, 0.25, 80], [9, 100, 11, 1.5]])


@pytest.mark.parametrize("separator", ["\t", ",", ";", " ", ", ", "   "])
@pytest.mark.parametrize("title", ["", "\ufeff", "Scan 3, 20 s\n\n", "# 3 4\n", "a{0}b{0}c{0}d\n"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n", "{0}\n{0}{0}{0}\n"])
def test_a_text_sinogram_as_people_save_it(tmp_path, separator, title, end):
    rows = "".join(separator.join(f"{value:g}" for value in row) + end for row in TABLE)
    for text in {rows, rows if "," in separator else rows.replace(".", ",")}:
        (tmp_path / "a.CSV").write_bytes((title + text).format(separator).encode())
        image = read(tmp_path / "a.CSV")
        assert image.axes == "AX"
        assert_array_equal(image, TABLE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,200;3\n4;5\n", "'1,200' in line 1 may mark decimals or thousands"),
        ("5 3 8\n4 5 6\n7 8\n", "line 3 has 2 values"),
        ("5,x,3\n4,5,6\n7,8,9\n", "line 1 has 'x'"),
        ("5,,3\n4,5,6\n7,8,9\n", "line 1 has ''"),
        ("Dear all,\nthe scans are in.\n", "no image"),
    ],
)
def test_a_doubtful_table_names_its_cause(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.txt")


def test_the_numbering_that_pandas_adds_is_left_out(tmp_path):
    (tmp_path / "a.csv").write_text(",0,1\n0,9,4\n1,7,2\n2,3,3\n3,8,1\n")
    with pytest.warns(BurnishWarning, match="first column"):
        assert_array_equal(read(tmp_path / "a.csv"), [[9, 4], [7, 2], [3, 3], [8, 1]])


@pytest.mark.parametrize("share", [0, 0.02, 0.6])
@pytest.mark.parametrize("name", ["a.tif", "a.nii", "a.nii.gz", "a.h5", "a.png", "a.npy", "a.dcm"])
def test_a_file_cut_short_is_refused_by_name(tmp_path, pixels, name, share):
    write(pixels(90, 90), tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize("options", [{"metadata": None}, {}, {"imagej": True}, {"ome": True}])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiff_cut_between_pages_is_no_shorter_stack(tmp_path, pixels, options, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, pixels(9, 40, 40), compression=compression, **options)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[5].dataoffsets[0] + tiff.pages[5].databytecounts[0]
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(ValueError, match=r"a\.tif.*cut short"):
        read(path)


def test_an_absurd_size_is_refused(tmp_path, pixels):
    for name in ("a.png", "a.nii", "a.tif"):
        write(pixels(9, 9), tmp_path / name)
    png = bytearray((tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 10**6, 10**6)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    nifti = bytearray((tmp_path / "a.nii").read_bytes())
    nifti[40:48] = struct.pack("<4h", 3, 9000, 9000, 9000)
    (tmp_path / "a.nii").write_bytes(nifti)
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(nifti))
    tifffile.imwrite(tmp_path / "a.tif", pixels(9, 9), compression="zlib", metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(10**6)
    zarr.create_array(tmp_path / "a.zarr", shape=(10**9, 10**9), chunks=(9, 9), dtype="u1")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", (10**9, 10**9), "u1", chunks=(9, 9))
    file = pydicom.dcmread(pydicom.examples.get_path("ct"))
    file.NumberOfFrames = 2 * 10**9
    file.save_as(tmp_path / "a.dcm")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name}.*size"):
            read(path)


def test_other_files_get_advice(tmp_path):
    (tmp_path / "a.docx").write_bytes(bytes(200))
    with pytest.raises(ValueError, match=r"a\.docx.*no image"):
        read(tmp_path / "a.docx")


@pytest.mark.parametrize(
    ("name", "extra", "library"),
    [
        ("a.CZI", "czi", "czifile"),
        ("a.nd2", "nd2", "nd2"),
        ("a.lif", "lif", "liffile"),
        ("a.mp4", "video", "imageio_ffmpeg"),
    ],
)
def test_the_extra_that_a_file_needs_is_named(tmp_path, monkeypatch, name, extra, library):
    (tmp_path / name).write_bytes(bytes(200))
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValueError, match=rf"{name}.*napari-burnish\[{extra}\]"):
        read(tmp_path / name)


@pytest.mark.parametrize("ending", ["czi", "nd2", "lif", "mp4", "avi", "nrrd", "mha", "mrc"])
def test_an_empty_file_is_refused_by_name(tmp_path, ending):
    (tmp_path / f"a.{ending}").touch()
    with pytest.raises(ValueError, match=rf"Cannot read .*a\.{ending}"):
        read(tmp_path / f"a.{ending}")


@pytest.mark.parametrize(
    ("pattern", "counts", "axes"),
    [
        ("z{:04}", [3], "ZYX"),
        ("well7_T{}", [11], "TYX"),
        ("cells_t{:03}_z{:03}_c{}", [2, 3, 2], "TZCYX"),
        ("s01z{}ch{}", [3, 2], "ZCYX"),
        ("slot{}", [3], "QYX"),
        ("C0{}", [3], "QYX"),
        ("field{}_z{}", [2, 3], "QYX"),
    ],
)
def test_the_names_in_a_folder_say_what_its_axes_are(tmp_path, pixels, pattern, counts, axes):
    values = pixels(*counts, 5, 6)
    for index in np.ndindex(*counts):
        tifffile.imwrite(tmp_path / f"{pattern.format(*index)}.tif", values[index])
    image = read(tmp_path)
    assert image.axes == axes
    assert_array_equal(image, values.reshape(-1, 5, 6) if "Q" in axes else values)


def test_names_that_fill_no_grid_or_repeat_an_axis_name_none(tmp_path, pixels):
    for name in ("ragged/t0_z0", "ragged/t0_z1", "ragged/t1_z0", "stacks/z0", "stacks/z1"):
        burnish.write(
            burnish.Image(pixels(2, 5, 6), "ZYX" if "k" in name else "CYX"),
            tmp_path / f"{name}.tif",
        )
    assert [read(tmp_path / name).axes for name in ("ragged", "stacks")] == ["QCYX", "QZYX"]


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    (tmp_path / "a.csv").write_text("# counts\n5,9,7\n#DIV/0!,8,2\n4,6,1\n3,3,8\n")
    with pytest.raises(ValueError, match="line 3"):
        read(tmp_path / "a.csv")
