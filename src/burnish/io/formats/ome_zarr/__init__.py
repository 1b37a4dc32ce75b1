"""Reads and writes OME-Zarr 0.4 and 0.5, and reads plain Zarr."""

from pathlib import Path

from burnish.io.declaration import Format, deferred

_NODE_FILES = ("zarr.json", ".zgroup", ".zarray")


def is_store(path: Path) -> bool:
    """Whether a path is the folder of a Zarr group or array, or one of its metadata files."""
    if path.is_dir():
        return any((path / name).exists() for name in _NODE_FILES)
    return path.name in (*_NODE_FILES, ".zattrs")


FORMAT = Format(
    title="OME-Zarr",
    endings=(".ome.zarr", ".zarr"),
    holds_labels=True,
    can_resume=True,
    keeps_format_in_batch=True,
    is_store=is_store,
    series=deferred(__name__, "reader.series"),
    write=deferred(__name__, "writer.write"),
    other_contents=deferred(__name__, "reader.other_contents"),
)
