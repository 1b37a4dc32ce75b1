"""Files. `reading` and `writing` are the way in, and `formats` has one module for each format."""

from burnish.io.reading import read, read_all
from burnish.io.writing import check_target, write

__all__ = ["check_target", "read", "read_all", "write"]
