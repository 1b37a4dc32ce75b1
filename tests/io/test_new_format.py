"""A format is one module in `burnish.io.formats`, and no other code names it."""

import subprocess
import sys

import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from burnish import Image, read, write
from burnish.cli import main
from burnish.io import formats

TOY = """
from functools import partial

import numpy as np

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.raw import RawPixels
from burnish.io.series import Series

def load(path, to_array):
    shape = np.fromfile(path, "u2", count=2, offset=4)
    return Image(to_array(RawPixels(path, 8, shape, "f4")))

def write(image, export):
    export.path.write_bytes(b"TOY!" + np.array(image.shape, "u2").tobytes())
    export.write_raw(8, image, np.dtype("f4"))

FORMAT = Format(
    title="Toy",
    endings=(".toy",),
    series=lambda path: [Series(path.stem, partial(load, path))],
    write=write,
    has_signature=lambda start: start.startswith(b"TOY!"),
    stacks_numbered_files=True,
    extra=EXTRA,
)
"""


@pytest.fixture
def toy_format(request, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("formats")
    (folder / "toy.py").write_text(TOY.replace("EXTRA", repr(getattr(request, "param", ""))))
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(folder)])
    formats.declared.cache_clear()
    yield
    formats.declared.cache_clear()
    sys.modules.pop(f"{formats.__name__}.toy", None)
    vars(formats).pop("toy", None)


def test_a_new_module_is_read_written_and_batch_processed(toy_format, tmp_path, pixels):
    planes, inputs, out = pixels(2, 8, 10, dtype="float32"), tmp_path / "in", tmp_path / "out"
    for number, plane in enumerate(planes):
        write(Image(plane), inputs / f"{number}.toy")
    assert_array_equal(read(inputs / "1.toy"), planes[1])
    assert_array_equal(read(inputs), planes)

    (inputs / "1.toy").rename(inputs / "unnamed")
    result = CliRunner().invoke(main, ["downsample", str(inputs), str(out)])
    assert result.exit_code == 0, result.output
    assert {each.name: read(each).shape for each in out.iterdir()} == {
        "0.toy": (4, 5),
        "unnamed.ome.tif": (4, 5),
    }


def test_messages_list_a_new_format(toy_format, tmp_path, pixels):
    (tmp_path / "a.xyz").write_text("no image")
    for path in (tmp_path / "a.xyz", tmp_path):
        with pytest.raises(ValueError, match=r"(,| or) Toy"):
            read(path)
    with pytest.raises(ValueError, match=r"one of .*\.toy"):
        write(pixels(4, 4), tmp_path / "b.xyz")


@pytest.mark.parametrize("toy_format", ["absent_library"], indirect=True)
def test_a_missing_extra_is_named(toy_format, tmp_path, pixels):
    (tmp_path / "a.toy").write_bytes(b"TOY!")
    with pytest.raises(ValueError, match=r"napari-burnish\[absent_library\]"):
        read(tmp_path / "a.toy")
    with pytest.raises(ValueError, match=r"napari-burnish\[absent_library\]"):
        write(pixels(4, 4), tmp_path / "b.toy")


def test_the_declarations_do_not_conflict():
    endings = [ending for form in formats.declared() for ending in form.read_endings]
    assert len(endings) == len(set(endings))
    assert sum(form.is_batch_default for form in formats.declared()) == 1
    assert sum(form.writes_plain_folder for form in formats.declared()) == 1


def test_opening_a_tiff_imports_no_other_formats_library(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", pixels(8, 8))
    script = (
        "import sys; from burnish.io.reading import opened\n"
        "opened(sys.argv[1]); print(*sys.modules)"
    )
    call = [sys.executable, "-c", script, tmp_path / "a.tif"]
    imported = subprocess.run(call, capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydicom", "h5py", "nibabel", "zarr", "dask", "PIL"} & set(imported)
