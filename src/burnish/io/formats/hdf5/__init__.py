"""Data Exchange, NXtomo and plain HDF5 in, and Data Exchange out."""

from burnish.io.formats.hdf5.reader import count_images, series
from burnish.io.formats.hdf5.writer import write

__all__ = ["count_images", "series", "write"]
