"""OME-Zarr 0.4 and 0.5, and plain Zarr."""

from burnish.io.formats.ome_zarr.reader import besides_one_image, series
from burnish.io.formats.ome_zarr.writer import write

__all__ = ["besides_one_image", "series", "write"]
