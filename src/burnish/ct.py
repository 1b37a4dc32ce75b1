"""Low-dose CT, from photon counts to slices. `docs/ct.md` is its manual.

`process` is the whole chain. Its parts are `read`, `normalize`, `find_center` and `reconstruct`.
"""

import os

from burnish import io
from burnish.core.image import Image
from burnish.operations.ct.normalize import normalize
from burnish.operations.ct.process import process
from burnish.operations.ct.reconstruct import back_project, find_center, project, reconstruct
from burnish.operations.ct.sinograms import Sinograms

__all__ = ["back_project", "find_center", "normalize", "process", "project", "read", "reconstruct"]


def read(path: str | os.PathLike[str], *, series: int | str | None = None) -> Image:
    """A scan with the axes `AX` or `AYX`. Its `scan` has the file's angles, flats and darks."""
    return Sinograms.of(io.read(path, series=series)).image
