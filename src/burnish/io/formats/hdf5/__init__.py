"""Reads Data Exchange, NXtomo and plain HDF5, and writes Data Exchange.

The functions here defer the import of h5py, which other formats do without.
"""

from pathlib import Path

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.series import Series


def _series(path: Path) -> list[Series]:
    from burnish.io.formats.hdf5 import reader

    return reader.series(path)


def _write(image: Image, export: Export) -> None:
    from burnish.io.formats.hdf5 import writer

    writer.write(image, export)


def _count_images(path: Path) -> int:
    from burnish.io.formats.hdf5 import reader

    return reader.count_images(path)


FORMAT = Format(
    title="HDF5",
    endings=(".h5", ".hdf5", ".hdf"),
    read_only_endings=(".nxs", ".nx"),
    holds_flats_and_darks=True,
    keeps_format_in_batch=True,
    series=_series,
    write=_write,
    count_images=_count_images,
)
