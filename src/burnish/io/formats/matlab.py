"""MATLAB's files up to version 7: each numeric array of two dimensions or more, also in structs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.acquisition import Scan
from burnish.core.image import Image
from burnish.core.units import factor
from burnish.io.calibration import calibrated
from burnish.io.declaration import Format
from burnish.io.series import NoImageError, Series, ToArray

_MOST_NESTING = 16  # structs and cells within each other
_HDF5_VERSION = 2  # what SciPy calls the format of MATLAB 7.3
# The fields in which the HelTomo toolbox describes the scan of a `sinogram`.
_HELTOMO = {"angles", "distanceSourceOrigin", "distanceSourceDetector", "pixelSizePost"}


def _series(path: Path) -> list[Series]:
    """The arrays, by their names in MATLAB. A struct's contents are known only by reading it."""
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == _HDF5_VERSION:
        raise ValueError(
            "it is in the format of MATLAB 7.3, which is HDF5 with the axes reversed. Save it "
            "with `-v7`, or give it the ending .h5."
        )
    variables = matlab.loadmat(path, simplify_cells=True)
    found = [
        Series(name, partial(_load, path, array, beside))
        for name, array, beside in _arrays(variables, "", 0)
    ]
    if not found:
        raise NoImageError("it has no numeric array of two dimensions or more.", path)
    return found


def _arrays(holder: Any, name: str, depth: int) -> Iterator[tuple[str, NDArray[Any], Any]]:
    """The images in a struct or a cell array, each with the `parameters` that lie beside it."""
    if depth > _MOST_NESTING:
        raise ValueError(f"its structs are nested over {_MOST_NESTING} deep. Save the array alone.")
    if isinstance(holder, Mapping):
        members = {f"{name}.{key}".lstrip("."): value for key, value in holder.items()}
    else:
        members = {f"{name}{{{number}}}": value for number, value in enumerate(holder, 1)}
    for path, value in members.items():
        kind = value.dtype.kind if isinstance(value, np.ndarray) else ""
        if kind and kind in "biufc" and value.ndim > 1 and value.size:
            is_sinogram = isinstance(holder, Mapping) and value is holder.get("sinogram")
            yield path, value, holder.get("parameters") if is_sinogram else None
        elif kind == "O" or isinstance(value, Mapping | list):
            yield from _arrays(value.ravel() if kind else value, path, depth + 1)


def _load(path: Path, array: NDArray[Any], parameters: Any, to_array: ToArray) -> Image:
    data = to_array(np.ascontiguousarray(array))
    if not (isinstance(parameters, Mapping) and parameters.keys() >= _HELTOMO):
        return Image(data)
    if array.ndim > 2:
        return Image(data, "XAY", scan=Scan(beam="cone"))
    unit = str(parameters.get("distanceUnit", "mm"))
    source, both = (float(parameters[f"distanceSource{to}"]) for to in ("Origin", "Detector"))
    millimetres = factor(unit, "millimeter") or 1
    # The toolbox keeps the middle row of a cone beam, which is a fan.
    scan = Scan(
        np.ravel(parameters["angles"]).astype(float),
        beam="fan",
        source_distance=source * millimetres,
        detector_distance=(both - source) * millimetres,
    )
    image = calibrated(Image(data, "AX"), path, {"X": (float(parameters["pixelSizePost"]), unit)})
    return replace(image, scan=scan)


FORMAT = Format(title="MATLAB", endings=(".mat",), series=_series, has_generic_endings=True)
