"""Names for the kinds of array that pass between modules."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
"""float32. NumPy's types lose the width in any sum with a Python number, so it is not declared."""
Doubles = NDArray[np.float64]
Indices = NDArray[np.int32]
Mask = NDArray[np.bool_]
Array = Any
"""A NumPy, dask or zarr array: anything with `shape`, `dtype` and slicing."""


def is_lazy(array: Array) -> bool:
    """Whether reading the array means computing or loading it."""
    return not isinstance(array, np.ndarray)


class _FileView(NamedTuple):
    """Kept on a dask array that is as cheap to read again as its file is."""

    name: str
    """The array's when it was marked. An edit in place changes the name, and so voids the mark."""
    file: Array | None
    """The array in the file, if the dask array adds nothing at all to it."""


def as_file_view(array: Array, file: Array | None = None) -> Array:
    """Mark a dask array as one that only reads a file, and perhaps slices, reorders or scales."""
    if hasattr(array, "dask") and not is_file_view(array):
        array.file_view = _FileView(array.name, file)
    return array


def is_file_view(array: Array) -> bool:
    """Whether an array has that mark."""
    return hasattr(array, "file_view") and array.file_view.name == array.name


def viewed(array: Array, view: Callable[[Array], Array]) -> Array:
    """`view(array)`, where that costs next to nothing. It is lazy if the array is."""
    source = sliceable(array)
    return as_file_view(view(source)) if is_file_view(source) else view(source)


def file_under(array: Array) -> Array:
    """The file under a dask array that adds nothing to it: a read then takes no whole chunks."""
    file = array.file_view.file if is_file_view(array) else None
    return array if file is None else file


def sliceable(array: Array) -> Array:
    """A NumPy array as it is, and any other as a dask array, whose slices and sums stay lazy."""
    if not is_lazy(array) or hasattr(array, "dask"):
        return array
    import dask.array as da  # It takes 0.3 s to import.

    return as_file_view(da.asarray(array), array)


def read_region(array: Array, region: tuple[slice, ...]) -> NDArray[Any]:
    """Some pixels, read in this thread, which may itself be one of dask's."""
    part = array[region]
    return np.asarray(part.compute(scheduler="sync") if hasattr(part, "dask") else part)


def float_type(array: Array) -> np.dtype[Any]:
    """The type of a filtered result: float64 stays, and all else becomes float32."""
    wide = array.dtype.kind == "f" and array.dtype.itemsize >= 8
    return np.dtype(np.float64 if wide else np.float32)


def unbroadcast(array: NDArray[Any]) -> NDArray[Any]:
    """The array without its repeats: an axis along which it was broadcast has length 1."""
    return array[tuple(slice(None if step else 1) for step in array.strides)]


def digest_of(array: NDArray[Any]) -> str:
    """A short checksum of an array's bytes."""
    return f"{zlib.crc32(np.ascontiguousarray(unbroadcast(array)).data):08x}"
