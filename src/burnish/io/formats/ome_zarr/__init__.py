"""OME-Zarr 0.4 and 0.5, and plain Zarr."""

from burnish.io.formats.ome_zarr.reader import series
from burnish.io.formats.ome_zarr.writer import is_replaceable, write

__all__ = ["is_replaceable", "series", "write"]
