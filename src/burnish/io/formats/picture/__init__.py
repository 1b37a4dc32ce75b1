"""Reads PNG, JPEG, BMP and GIF, and writes PNG.

The functions here defer the import of Pillow, which other formats do without.
"""

from pathlib import Path

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.series import Series


def _series(path: Path) -> list[Series]:
    from burnish.io.formats.picture import reader

    return reader.series(path)


def _write(image: Image, export: Export) -> None:
    from burnish.io.formats.picture import writer

    writer.write(image, export)


FORMAT = Format(
    title="PNG",
    other_titles=("JPEG", "BMP", "GIF"),
    endings=(".png",),
    read_only_endings=(".jpg", ".jpeg", ".bmp", ".gif"),
    stacks_numbered_files=True,
    series=_series,
    write=_write,
)
