"""Files that look like one thing and are another, and stored records that are damaged."""

import builtins
import copy
import json

import dicom_sources
import h5py
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.uid import generate_uid

import burnish
from burnish import Image, read, read_all, write
from burnish.io.formats.dicom.derived import item
from burnish.io.formats.hdf5 import datasets
from burnish.ultrasound.splice import Reference


@pytest.mark.parametrize("cut", [1, 50, 500])
def test_an_ome_tiff_without_its_end_is_refused(tmp_path, pixels, cut):
    tifffile.imwrite(path := tmp_path / "a.ome.tif", pixels(2, 5, 8, 9), metadata={"axes": "CZYX"})
    path.write_bytes(path.read_bytes()[:-cut])
    with pytest.raises(ValueError, match="cut short"):
        read(path)


def test_an_imagej_composite_is_channels_though_marked_as_rgb(tmp_path, pixels):
    values, notes = pixels(8, 9, 3), "ImageJ=1.54f\nimages=3\nchannels=3\nmode=composite\n"
    tifffile.imwrite(
        tmp_path / "a.tif",
        values,
        photometric="rgb",
        description=notes.replace("images=3\n", ""),
        metadata=None,
    )
    image = read(tmp_path / "a.tif")
    assert image.axes == "YXC"
    assert_array_equal(image, values)


def test_imagej_signed_pixels(tmp_path):
    values = np.array([[-1000, 0], [32767, -32768]], np.int16)
    stored, line = (values.astype(int) + 32768).astype("u2"), {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=line)
    assert_array_equal(read(tmp_path / "a.tif"), values, strict=True)


@pytest.mark.parametrize("word", ["MOSAIC", "VFRAME"])
def test_a_mosaic_is_refused_by_name(tmp_path, word):
    files = dicom_sources.mr()
    for file in files:
        file.ImageType.append(word)
    with pytest.raises(ValueError, match=r"mosaic.*dcm2niix"):
        read(dicom_sources.saved(files, tmp_path / "a"))


@pytest.mark.parametrize(
    ("fields", "name"),
    [({"EchoTime": 20}, "TE 20"), ({"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, "phase")],
)
def test_echoes_and_phases_are_series_and_not_moments(tmp_path, fields, name):
    first, second = dicom_sources.mr(), dicom_sources.mr()
    for file in second:
        file.update(item(**fields, SOPInstanceUID=generate_uid()))
    folder = dicom_sources.saved(first + second, tmp_path / "a")
    assert [each.axes for each in read_all(folder)] == ["ZYX", "ZYX"]
    with pytest.raises(ValueError, match=f"(?s)several series.*{name}"):
        read(folder)


def test_so_they_are_in_one_enhanced_file(tmp_path):
    (file,) = dicom_sources.enhanced_mr()
    file.set_pixel_data(np.tile(file.pixel_array, (2, 1, 1)), "MONOCHROME2", 16)
    groups = file.PerFrameFunctionalGroupsSequence
    groups.extend(copy.deepcopy(list(groups)))
    for number, group in enumerate(groups):
        group.MREchoSequence = [item(EffectiveEchoTime=5.0 + 10 * (number // 3))]
    assert [each.shape for each in read_all(dicom_sources.saved([file], tmp_path / "a"))] == [
        (3, 24, 32)
    ] * 2


def test_an_echo_time_that_drifts_between_slices_is_one_volume(tmp_path):
    files = dicom_sources.mr()
    for number, file in enumerate(files):
        file.EchoTime = 10 + number / 100
    assert read(dicom_sources.saved(files, tmp_path / "a")).axes == "ZYX"


def test_the_aspect_of_pixels_without_a_size(tmp_path):
    assert_allclose(
        read(dicom_sources.saved(dicom_sources.capture(), tmp_path / "a")).scale, (4 / 3, 1)
    )


class TestNXtomo:
    FRAMES = np.arange(4 * 3 * 5.0).reshape(4, 3, 5)

    def saved(self, path):
        with h5py.File(path, "w") as file:
            file["entry/instrument/detector/data"] = self.FRAMES
            file["entry/instrument/detector/image_key"] = [1, 0, 0, 0]
        return path

    @pytest.mark.parametrize(
        ("flag", "vector", "axis"), [("x_flipped", (0, 1, 0), 2), ("y_flipped", (1, 0, 0), 1)]
    )
    @pytest.mark.parametrize("is_old", [True, False])
    def test_flips_are_undone(self, tmp_path, flag, vector, axis, is_old):
        with h5py.File(self.saved(tmp_path / "a.nx"), "r+") as file:
            detector = file["entry/instrument/detector"]
            if is_old:
                detector[flag] = True
            else:
                turn = detector.create_dataset("transformations/turn", data=180.0)
                turn.attrs.update(transformation_type="rotation", vector=vector, units="degree")
        image, upright = read(tmp_path / "a.nx"), np.flip(self.FRAMES, axis)
        assert_array_equal(image, upright[1:])
        assert_array_equal(image.scan.flats, upright[:1])

    def test_an_entry_behind_a_link(self, tmp_path):
        self.saved(tmp_path / "scan.nx")
        with h5py.File(tmp_path / "master.nx", "w") as file:
            file["entry0000"] = h5py.ExternalLink("scan.nx", "/entry")
        assert_array_equal(read(tmp_path / "master.nx"), self.FRAMES[1:])
        (tmp_path / "scan.nx").unlink()
        with pytest.raises(ValueError, match=r"scan\.nx, which is missing"):
            read(tmp_path / "master.nx")


def test_a_broken_optional_package_is_no_damaged_file(tmp_path, pixels, monkeypatch):
    def failing(name, *rest, original=builtins.__import__, **options):
        if name == "hdf5plugin":
            raise OSError("libzstd is missing")
        return original(name, *rest, **options)

    write(values := pixels(5, 6), tmp_path / "a.h5")
    monkeypatch.setattr(builtins, "__import__", failing)
    monkeypatch.setattr(datasets, "_load_filters", datasets._load_filters.__wrapped__)
    assert_array_equal(read(tmp_path / "a.h5"), values)


@pytest.mark.parametrize(
    "row",
    [
        "1.234,5;2.345,1",
        '"1,234.5","2,345.1"',
        "1'234\t2'345",
        "1 234;2 345",
        "12;13;1,234.5",
        "1,234 2,345",
        "1,234.5 2,345.6 3.5",
    ],
)
def test_thousands_separators_are_named(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"{row}\n" * 3)
    with pytest.raises(ValueError, match="thousands") as refusal:
        read(tmp_path / "a.csv")
    assert "holds no image" not in str(refusal.value)


def damaged(record, depth=5):
    """Every copy of a record in which one entry is missing, or is of another kind."""
    keys = list(record) if isinstance(record, dict) else range(min(len(record), 1))
    for key in keys:
        spoilt = [None, "x", -1, [], {}, float("nan")]
        if isinstance(record[key], dict | list) and depth:
            spoilt += damaged(record[key], depth - 1)
        for value in spoilt:
            changed = copy.copy(record)
            changed[key] = value
            yield changed
        if isinstance(record, dict):
            yield {name: value for name, value in record.items() if name != key}


def outcomes(records, load):
    """Each either works or is a `ValueError`. Anything else fails the test."""
    for record in records:
        try:
            load(json.dumps(record))
        except ValueError:
            yield "refused"
        else:
            yield "works"


class TestStoredFormats:
    NOISY = np.random.default_rng(0).normal(100, 5, (24, 24))

    @pytest.fixture
    def result(self):
        return burnish.denoise(Image(self.NOISY), quality="fast")

    def test_a_recipe(self, tmp_path, result):
        def run(text):
            (tmp_path / "a.json").write_text(text)
            assert np.isfinite(burnish.Recipe.load(tmp_path / "a.json").run(self.NOISY)).all()

        record = {"format": 1, "steps": list(burnish.Recipe.of(result, fixed=["noise"]).steps)}
        assert set(outcomes(damaged(record, 7), run)) == {"works", "refused"}

    @pytest.mark.filterwarnings("ignore::burnish.BurnishWarning")
    def test_the_record_in_an_image(self, tmp_path, result):
        def use(text):
            with h5py.File(tmp_path / "a.h5", "r+") as file:
                file["process/burnish"][()] = text
            write(
                burnish.add_noise(read(tmp_path / "a.h5"), 1, seed=0),
                tmp_path / "b.tif",
                overwrite=True,
            )

        write(result, tmp_path / "a.h5")
        with h5py.File(tmp_path / "a.h5") as file:
            record = json.loads(file["process/burnish"][()])
        assert set(outcomes(damaged(record, 3), use)) == {"works", "refused"}

    def test_a_threshold(self, tmp_path):
        def load(text):
            (tmp_path / "a.json").write_text(text)
            assert np.isfinite(Reference.load(tmp_path / "a.json").threshold)

        assert set(outcomes(damaged(json.loads(Reference(80, 2).text())), load)) == {
            "works",
            "refused",
        }
