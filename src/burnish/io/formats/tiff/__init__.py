"""Reads TIFF of every common kind, and writes OME-TIFF.

The functions here defer the import of tifffile, which other formats do without.
"""

from pathlib import Path

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.series import Series


def _series(path: Path) -> list[Series]:
    from burnish.io.formats.tiff import reader

    return reader.series(path)


def _write(image: Image, export: Export) -> None:
    from burnish.io.formats.tiff import writer

    writer.write(image, export)


FORMAT = Format(
    title="TIFF",
    endings=(".ome.tif", ".ome.tiff", ".tif", ".tiff"),
    read_only_endings=(".btf", ".tf8", ".lsm", ".svs"),
    stacks_numbered_files=True,
    is_batch_default=True,
    series=_series,
    write=_write,
)
