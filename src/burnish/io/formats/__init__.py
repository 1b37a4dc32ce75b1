"""Which module reads or writes a path. A module is imported when it is first needed.

Each has `series(path)`, and those that write have `write(image, export)`.
"""

import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from burnish.io.series import NoImageError
from burnish.io.staging import SUFFIX


class Format(NamedTuple):
    """A family of files."""

    title: str
    name: str
    written: tuple[str, ...]
    """The endings that it reads and writes."""
    only_read: tuple[str, ...] = ()

    def module(self) -> Any:
        """Its reader and writer."""
        return importlib.import_module(f"{__name__}.{self.name}")


DICOM = Format("DICOM", "dicom", (".dcm", ".dicom"), (".ima",))
TIFF = Format(
    "TIFF", "tiff", (".ome.tif", ".ome.tiff", ".tif", ".tiff"), (".btf", ".tf8", ".lsm", ".svs")
)
ZARR = Format("OME-Zarr", "ome_zarr", (".ome.zarr", ".zarr"))
NIFTI = Format("NIfTI", "nifti", (".nii.gz", ".nii"))
HDF5 = Format("HDF5", "hdf5", (".h5", ".hdf5", ".hdf"), (".nxs", ".nx"))
PICTURE = Format("PNG", "picture", (".png",), (".jpg", ".jpeg", ".bmp", ".gif"))
NPY = Format("NumPy", "npy", (".npy",))
TEXT = Format("text", "text", (), (".csv", ".tsv", ".txt", ".dat"))
FOLDER = Format("folder", "folder", ())
FORMATS = (DICOM, TIFF, ZARR, NIFTI, HDF5, PICTURE, NPY, TEXT)

VENDOR_PLUGINS = {".czi": "napari-czitools", ".nd2": "napari-nikon-nd2", ".lif": "ndevio"}
_ZARR_MARKS = ("zarr.json", ".zgroup", ".zarray")
_DICOM_STARTS = (b"\x02\x00\x00\x00", b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00")


def ending_of(path: Path) -> str:
    """The ending of a name that says its format, in small letters, or nothing."""
    endings = (each for form in FORMATS for each in form.written + form.only_read)
    return next((each for each in endings if path.name.lower().endswith(each)), "")


def stem_of(path: Path) -> str:
    """A name without that ending."""
    return path.name[: len(path.name) - len(ending_of(path))]


def recognised(path: Path) -> Format | None:
    """The format of an existing path, from a glance at it."""
    if path.is_dir():
        return ZARR if any((path / mark).exists() for mark in _ZARR_MARKS) else FOLDER
    if path.name in (*_ZARR_MARKS, ".zattrs"):
        return ZARR
    ending = ending_of(path)
    named = next((form for form in FORMATS if ending in form.written + form.only_read), None)
    if named in (None, TEXT) and path.is_file():  # DICOM files go by any name.
        with path.open("rb") as file:
            start = file.read(132)
        if start[128:] == b"DICM" or start.startswith(_DICOM_STARTS):
            return DICOM
    return named


def for_reading(path: Path) -> Format:
    """The format of an existing path, which must be one that we read."""
    if form := recognised(path):
        return form
    if plugin := VENDOR_PLUGINS.get(path.suffix.lower()):
        raise ValueError(
            f"it is in a microscope vendor's format. Open it with the napari plugin {plugin}: "
            "Burnish works on that plugin's layers."
        )
    titles = "DICOM, TIFF, Zarr, NIfTI, HDF5, PNG, JPEG, BMP, GIF, npy or a table of numbers"
    raise NoImageError(f"it is not {titles}.", path)


def for_writing(path: Path) -> Format:
    """The format that a name asks for. A name with no ending is a DICOM folder."""
    if form := next((form for form in FORMATS if ending_of(path) in form.written), None):
        return form
    if path.suffix[1:].isdigit() or not path.suffix:
        return DICOM
    endings = ", ".join(each for form in FORMATS for each in form.written[:1])
    raise ValueError(f"Cannot write {path}: its name must end in one of {endings}.")


def entries(folder: Path) -> Iterator[Path]:
    """The files and Zarr stores in and below a folder, less hidden and unfinished ones."""
    for root, folders, files in os.walk(folder):
        shown = sorted(name for name in folders if name[0] != "." and not name.endswith(SUFFIX))
        stores = [name for name in shown if recognised(Path(root, name)) is ZARR]
        folders[:] = [name for name in shown if name not in stores]
        yield from (Path(root, name) for name in sorted(files + stores) if name[0] != ".")
