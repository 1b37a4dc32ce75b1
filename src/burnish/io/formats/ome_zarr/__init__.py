"""Reads and writes OME-Zarr 0.4 and 0.5, and reads plain Zarr.

The functions here defer the import of zarr and dask, which is slow.
"""

from collections.abc import Collection
from pathlib import Path

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.series import Series

_NODE_FILES = ("zarr.json", ".zgroup", ".zarray")


def is_store(path: Path) -> bool:
    """Whether a path is the folder of a Zarr group or array, or one of its metadata files."""
    if path.is_dir():
        return any((path / name).exists() for name in _NODE_FILES)
    return path.name in (*_NODE_FILES, ".zattrs")


def _series(path: Path) -> list[Series]:
    from burnish.io.formats.ome_zarr import reader

    return reader.series(path)


def _write(image: Image, export: Export) -> None:
    from burnish.io.formats.ome_zarr import writer

    writer.write(image, export)


def _other_contents(folder: Path, labels: Collection[str]) -> str:
    from burnish.io.formats.ome_zarr import reader

    return reader.other_contents(folder, labels)


FORMAT = Format(
    title="OME-Zarr",
    endings=(".ome.zarr", ".zarr"),
    holds_labels=True,
    can_resume=True,
    keeps_format_in_batch=True,
    is_store=is_store,
    series=_series,
    write=_write,
    other_contents=_other_contents,
)
