"""Files. `reading` and `writing` are the entry points, and `formats` has the file formats."""

from burnish.io.reading import read, read_all
from burnish.io.writing import check_target, write

__all__ = ["check_target", "read", "read_all", "write"]
