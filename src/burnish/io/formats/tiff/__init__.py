"""TIFF of every common kind in, and OME-TIFF out."""

from burnish.io.formats.tiff.reader import series
from burnish.io.formats.tiff.writer import write

__all__ = ["series", "write"]
