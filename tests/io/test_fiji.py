"""Our TIFF holds what ImageJ's own reader needs: its description, and pages in its order."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from burnish import Image, read, write


def as_imagej_sees(path):
    """Its fields, its pixel width and height, and the pixels as a hyperstack."""
    with tifffile.TiffFile(path, is_ome=False) as tiff:
        page = tiff.pages.first
        assert not tiff.is_bigtiff
        assert page.tags.getall(270)[-1].value.startswith("ImageJ=")
        assert page.resolutionunit == tifffile.RESUNIT.NONE
        assert tiff.series[0].kind == "imagej"
        return tiff.imagej_metadata, 1 / np.array(page.resolution), tiff.asarray()


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_a_hyperstack_has_its_channels_and_voxel_size(tmp_path, movie, name):
    write(movie, tmp_path / name)
    fields, pixel_size, values = as_imagej_sees(tmp_path / name)
    assert_array_equal(values, movie.data.swapaxes(1, 2))
    assert_allclose(pixel_size, (0.125, 0.25))
    expected = {"channels": 2, "slices": 5, "frames": 2, "mode": "composite", "unit": "micron"}
    expected |= {"spacing": 2, "finterval": 0.5, "xorigin": -160, "zorigin": 2}
    assert {name: fields[name] for name in expected} == expected
    assert fields["Labels"][2:4] == [each.name for each in movie.channels]
    assert [table[:, -1].tolist() for table in fields["LUTs"]] == [[0, 0, 255], [255, 128, 0]]


def test_all_lengths_are_in_one_unit(tmp_path, pixels):
    write(
        Image(pixels(2, 5, 6), "ZYX", (0.3, 50, 40), units=("um", "nm", "nm")), tmp_path / "a.tif"
    )
    fields, pixel_size, _ = as_imagej_sees(tmp_path / "a.tif")
    assert fields["unit"] == "nm"
    assert_allclose([*pixel_size, fields["spacing"]], (40, 50, 300))


@pytest.mark.parametrize(("dtype", "shape"), [("uint8", (5, 6, 3)), ("float32", (3, 5, 6))])
def test_colour_that_imagej_cannot_open_becomes_three_channels(tmp_path, pixels, dtype, shape):
    image = Image(pixels(5, 6, 3, dtype=dtype))
    write(image, tmp_path / "a.tif")
    assert as_imagej_sees(tmp_path / "a.tif")[2].shape == shape
    back = read(tmp_path / "a.tif")
    assert (back.axes, back.channels) == ("YXS", ())
    assert_array_equal(back, image)
