"""Data Exchange, NXtomo and plain HDF5 in, and Data Exchange out."""

from burnish.io.formats.hdf5.reader import series
from burnish.io.formats.hdf5.writer import write

__all__ = ["series", "write"]
