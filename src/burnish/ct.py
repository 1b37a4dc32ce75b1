"""Low-dose CT, from photon counts to slices.

`process` is the whole chain. Its parts are `read`, `normalize`, `find_center` and `reconstruct`.
"""

import os

from burnish import io
from burnish.core.image import Image
from burnish.operations.ct.normalize import normalize
from burnish.operations.ct.process import process
from burnish.operations.ct.project import back_project, project
from burnish.operations.ct.reconstruct import find_center, reconstruct
from burnish.operations.ct.sinograms import Sinograms

__all__ = ["back_project", "find_center", "normalize", "process", "project", "read", "reconstruct"]


def read(path: str | os.PathLike[str], *, series: int | str | None = None) -> Image:
    """Open a CT scan.

    Parameters
    ----------
    path, series
        As for `burnish.read`.

    Returns
    -------
    Image
        With the axes `AX` or `AYX`. Its `scan` has the file's angles, flats and darks.

    Examples
    --------
    >>> import burnish, numpy as np, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     burnish.write(np.ones((90, 64)), f"{folder}/counts.tif")
    ...     read(f"{folder}/counts.tif")
    Image(AX, 90 x 64, float64)
    """
    return Sinograms.of(io.read(path, series=series)).image
