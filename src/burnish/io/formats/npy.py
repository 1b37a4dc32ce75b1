"""NumPy's own files. They hold values and nothing else."""

from functools import partial
from pathlib import Path

from numpy.lib import format as npy

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.raw import RawPixels
from burnish.io.series import NoImageError, Series, ToArray


def _series(path: Path) -> list[Series]:
    """The one array."""
    return [Series(path.stem, partial(_load, path))]


def _load(path: Path, to_array: ToArray) -> Image:
    with path.open("rb") as file:
        old = npy.read_magic(file) == (1, 0)
        shape, fortran, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
            file
        )
        offset = file.tell()
    if dtype.kind not in "biufc" or len(shape) < 2:
        raise NoImageError(f"it is an array of {dtype} with the shape {shape}.", path)
    data = to_array(RawPixels(path, offset, shape[::-1] if fortran else shape, dtype))
    return Image(data.T if fortran else data)


def _write(image: Image, export: Export) -> None:
    """Write the values."""
    dtype = export.type_for(image)
    export.reserve(image, dtype)
    with export.path.open("wb") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": image.shape}
        npy.write_array_header_1_0(file, header)
        offset = file.tell()
    export.write_raw(offset, image, dtype)


FORMAT = Format(
    title="NumPy", endings=(".npy",), series=_series, write=_write, stacks_numbered_files=True
)
