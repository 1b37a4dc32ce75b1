"""Names for the kinds of array that pass between modules."""

import zlib
from typing import Any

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


def sliceable(array: Array) -> Array:
    """A NumPy array as it is, and any other as a dask array, whose slices and sums stay lazy."""
    if not is_lazy(array):
        return array
    import dask.array as da  # It is slow to import.

    return da.asarray(array)


def unwrapped(array: Array) -> Array:
    """The file under a dask array that adds nothing to it: a read then takes no whole chunks."""
    layers = getattr(getattr(array, "dask", None), "layers", {})
    key = f"original-{array.name}" if layers else None
    return layers[key][key] if key in layers else array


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
