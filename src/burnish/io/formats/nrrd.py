"""NRRD, as 3D Slicer and ITK write it. Its lists run from the fastest axis to the slowest."""

import io
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from burnish.core.arrays import Array
from burnish.core.image import Image
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.gzipped import GzippedPixels
from burnish.io.patient_grid import (
    LPS_TO_RAS,
    data_file,
    finished,
    matrix_of,
    placed,
    stored_volume,
)
from burnish.io.raw import RawPixels
from burnish.io.series import Series, ToArray

_TO_RAS = {"ras": np.eye(4), "las": np.diag([-1.0, 1, 1, 1]), "lps": LPS_TO_RAS}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_FLOAT_NAMES = {"float32": "float", "float64": "double"}


def _series(path: Path) -> list[Series]:
    """The one image."""
    import nrrd

    with path.open("rb") as file:
        if file.read(4) != b"NRRD":
            raise ValueError("it does not begin as NRRD does: it is cut short or damaged.")
        file.seek(0)
        fields = nrrd.read_header(file)
        end = file.tell()
    # The names of fields may be spelled with or without spaces.
    header = {name.replace(" ", ""): value for name, value in fields.items()}
    if "datafile" not in header:
        return [Series(path.stem, partial(_load, path, header, path, end))]
    body = data_file(path, header["datafile"])
    return [Series(path.stem, partial(_load, path, header, body, 0), (path, body))]


def _load(path: Path, header: dict[str, Any], body: Path, start: int, to_array: ToArray) -> Image:
    letters, count = _axes(header), header["dimension"]
    image = Image(to_array(_pixels(path, header, body, start)), known_axes(letters[::-1]))
    spatial = [letters.index(axis) for axis in "XYZ" if axis in letters]
    spacings = np.array(header.get("spacings", [math.nan] * count))
    units = header.get("units", [""] * count)
    if "spacedirections" in header:
        steps = [header["spacedirections"][i] for i in spatial]
    else:
        steps = list(np.diag(np.nan_to_num(spacings[spatial], nan=1)))
    matrix = matrix_of(steps, np.nan_to_num(header.get("spaceorigin", [0])))
    words = header.get("space", "").lower().split("-")
    to_ras = _TO_RAS.get("".join(word[:1] for word in words)[:3] if words[1:] else words[0][:3])
    unit = header.get("spaceunits", [units[spatial[0]]])[0] or (None if to_ras is None else "mm")
    image = placed(image, path, matrix, unit, to_ras)
    if "T" in letters and math.isfinite(spacings[at := letters.index("T")]):
        image = calibrated(image, path, {"T": (spacings[at], units[at])})
    is_segmentation = "Segment0_ID" in header and image.dtype.kind in "iu"  # of 3D Slicer
    is_rgb = header.get("kinds", [""])[0].upper().startswith("RGB")
    return finished(replace(image, is_labels=is_segmentation), header, matrix, is_rgb=is_rgb)


def _axes(header: dict[str, Any]) -> str:
    count, spatial, letters = header["dimension"], iter("XYZT"), ""
    for i, kind in enumerate(header.get("kinds", ["domain"] * count)):
        has_direction = "spacedirections" not in header or _is_vector(header["spacedirections"][i])
        if "time" in (kind, header.get("labels", [""] * count)[i]):
            letters += "T"
        elif kind in _SPATIAL_KINDS and has_direction:
            letters += next(spatial, "Q")
        else:
            letters += "Q" if kind in ("list", *_SPATIAL_KINDS) else "C"
    return letters


def _is_vector(direction: Any) -> bool:
    return direction is not None and not np.isnan(direction).all()


def _pixels(path: Path, header: dict[str, Any], body: Path, start: int) -> Array:
    import nrrd

    shape, skipped = header["sizes"][::-1].tolist(), header.get("byteskip", 0)
    if header["encoding"] not in ("raw", "gzip", "gz") or header.get("lineskip") or skipped < 0:
        return nrrd.read(str(path), index_order="C")[0]
    # The library has no public table of its forty names for types, so it reads one pixel.
    one_pixel: Any = {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    one_pixel |= {name: header[name] for name in ("type", "endian") if name in header}
    dtype = nrrd.read_data(one_pixel, io.BytesIO(bytes(8))).dtype
    if header["encoding"] == "raw":
        return RawPixels(body, start + skipped, shape, dtype)
    return GzippedPixels(body, skipped, shape, dtype, start)


def _write(image: Image, export: Export) -> None:
    """Write one uncompressed file. ITK and Slicer take time only as a list of volumes."""
    import nrrd

    volume, dtype = stored_volume(image, "NRRD"), export.type_for(image, float16=np.float32)
    stored = volume.image
    axes, count = stored.axes[::-1], 3 if "Z" in stored.axes else 2
    steps = dict(zip("XYZ", map(nrrd.format_vector, volume.matrix[:count, :3].T + 0), strict=True))
    is_rgb = image.axes.endswith("S") and "C" not in image.axes
    kinds = {"T": "list", "C": f"{'RGBA'[: image.shape[-1]]}-color" if is_rgb else "vector"}
    fields = {
        "type": _FLOAT_NAMES.get(dtype.name, dtype.name),
        "dimension": len(axes),
        **(
            {"space": "left-posterior-superior"}
            if image.is_oriented
            else {"space dimension": count}
        ),
        "sizes": " ".join(map(str, stored.shape[::-1])),
        "space directions": " ".join(steps.get(axis, "none") for axis in axes),
        "space origin": nrrd.format_vector(volume.matrix[:count, 3] + 0),
        "kinds": " ".join(kinds.get(axis, "domain") for axis in axes),
        "endian": "little",
        "encoding": "raw",
    }
    if volume.is_in_millimetres:
        fields["space units"] = " ".join(['"mm"'] * count)
    if "T" in axes:
        fields["labels"] = '"" ' * (len(axes) - 1) + '"time"'
    if volume.seconds:
        fields["spacings"] = "nan " * (len(axes) - 1) + str(volume.seconds)
        fields["units"] = '"" ' * (len(axes) - 1) + '"s"'
    lines = [f"{name}: {value}" for name, value in fields.items()]
    lines += [f"{name}:={value}" for name, value in volume.record.items()]
    export.reserve(stored, dtype)
    header = "\n".join(["NRRD0004", *lines, "\n"])
    export.write_raw(export.path.write_bytes(header.encode()), stored, dtype)


FORMAT = Format(
    title="NRRD",
    endings=(".nrrd",),
    read_only_endings=(".nhdr",),
    series=_series,
    write=_write,
    keeps_format_in_batch=True,
)
