"""`burnish.read` and `burnish.read_all`."""

import numbers
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from burnish.core.acquisition import Source
from burnish.core.arrays import as_file_view
from burnish.core.image import Image
from burnish.io.folder import list_series
from burnish.io.pixels import in_memory_if_small, lazily
from burnish.io.series import NoImageError, Series, ToArray, UnreadableError, errors_naming
from burnish.io.staging import is_unfinished


def read(path: str | os.PathLike[str], *, series: int | str | None = None) -> Image:
    """Open a file or a folder. The pixels are read when they are needed.

    Parameters
    ----------
    path
        A file, a Zarr store, or a folder of DICOM or numbered files.
    series
        Where the path holds several series, the number of one, from 0, or its name.

    Returns
    -------
    Image
        Its data is a dask array.

    Examples
    --------
    >>> import tempfile, numpy as np, burnish
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     burnish.write(np.zeros((4, 6)), f"{folder}/a.ome.tif")
    ...     burnish.read(f"{folder}/a.ome.tif").sizes["X"]
    6
    """
    return choose(path, series).load(lazily)


def read_all(path: str | os.PathLike[str]) -> list[Image]:
    """Open every series at a path, labels included.

    Parameters
    ----------
    path
        A file, a Zarr store, or a folder of DICOM or numbered files.

    Returns
    -------
    list of Image
        In the order of the numbers that `read` takes as `series`.

    Examples
    --------
    >>> import tempfile, numpy as np, burnish
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     burnish.write(np.zeros((4, 6)), f"{folder}/a.ome.tif")
    ...     [image.shape for image in burnish.read_all(f"{folder}/a.ome.tif")]
    [(4, 6)]
    """
    return [each.load(lazily) for each in series_at(path)]


def opened(path: Path, series: int | str | None = None) -> Image:
    """An image, in memory if it is small: that spares the import of dask."""
    return choose(path, series).load(in_memory_if_small)


def series_at(path: str | os.PathLike[str]) -> list[Series]:
    """The series at a path, of which there is at least one."""
    # A Path pickles as the pieces that it was joined from, and a resumed write compares pickles.
    path = Path(str(Path(path).expanduser().absolute()))
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if is_unfinished(path):
        raise NoImageError("it is an unfinished write. Run that again, or resume it.", path)
    with errors_naming(path):
        found = list_series(path)
    return with_source(found, path)


def with_source(found: Sequence[Series], path: Path) -> list[Series]:
    """The series, wrapped so that loading sets `Image.source` and errors name the file."""
    return [each._replace(load=partial(_load, path, each)) for each in found]


def choose(path: str | os.PathLike[str], wanted: int | str | None) -> Series:
    """The series of that number or name, or the only one."""
    found = series_at(path)
    if wanted is None:
        matches = [each for each in found if not each.attached]
    elif isinstance(wanted, numbers.Integral):
        matches = [each for number, each in enumerate(found) if number == wanted]
    else:
        matches = [each for each in found if each.name == wanted]
    if len(matches) == 1:
        return matches[0]
    problem = "holds several series" if matches else f"has no series {wanted!r}"
    listing = "".join(f"\n  {number}: {each.name}" for number, each in enumerate(found))
    raise UnreadableError(f"{path} {problem}. Choose one by its number with `series`:{listing}")


def _load(path: Path, series: Series, to_array: ToArray) -> Image:
    with errors_naming(path):
        image = series.load(to_array)
    as_file_view(image.data)  # A reader does no more than reorder and rescale.
    header = image.source.header if image.source else None
    return replace(image, source=Source(series.paths or (path,), series.name, header))
