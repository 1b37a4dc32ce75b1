"""ITK's MetaImage: lines of `Name = value`, and then raw or deflated pixels.

Its only complete library is ITK, which is large and reads no part of a file lazily.
"""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from burnish.core.geometry import Matrix, split_affine
from burnish.core.image import Image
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

_TYPE_NAMES = {
    "int8": "MET_CHAR",
    "uint8": "MET_UCHAR",
    "int16": "MET_SHORT",
    "uint16": "MET_USHORT",
    "int32": "MET_INT",
    "uint32": "MET_UINT",
    "int64": "MET_LONG_LONG",
    "uint64": "MET_ULONG_LONG",
    "float32": "MET_FLOAT",
    "float64": "MET_DOUBLE",
}
_TYPES = {name: dtype for dtype, name in _TYPE_NAMES.items()}
_TYPES |= {"MET_LONG": "int32", "MET_ULONG": "uint32"}
_MAX_LINE_BYTES = 2**16


def _series(path: Path) -> list[Series]:
    """The one image. `ElementDataFile` is always the last field."""
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in fields:
            line = file.readline(_MAX_LINE_BYTES)
            name, equals, value = line.decode(errors="replace").partition("=")
            if not equals and not line.isspace():
                raise ValueError("its MetaImage header is cut short or damaged.")
            fields[name.strip()] = value.strip()
        end = file.tell()
    if fields["ElementDataFile"].upper() == "LOCAL":
        return [Series(path.stem, partial(_load, path, fields, path, end))]
    body = data_file(path, fields["ElementDataFile"])
    return [Series(path.stem, partial(_load, path, fields, body, 0), (path, body))]


def _load(path: Path, fields: dict[str, str], body: Path, start: int, to_array: ToArray) -> Image:
    sizes = [int(size) for size in fields["DimSize"].split()]
    count, channels = len(sizes), int(fields.get("ElementNumberOfChannels", 1))
    shape = sizes[::-1] + [channels] * (channels > 1)
    axes = "TZYX"[-count:].rjust(count, "Q") + "C" * (channels > 1)
    image = Image(to_array(_pixels(fields, body, start, shape)), axes)
    spacing = _numbers(fields, "ElementSpacing ElementSize", np.ones(count))
    directions = _numbers(fields, "TransformMatrix Orientation Rotation", np.eye(count))
    origin = _numbers(fields, "Offset Origin Position", np.zeros(count))
    matrix = matrix_of(directions * spacing[:, None], origin)
    is_turned = not np.array_equal(directions, np.eye(count))
    is_oriented = count > 2 and (is_turned or fields.get("AnatomicalOrientation", "")[:3].isalpha())
    # The format seldom names a unit. ITK's is the millimetre, and a step of 1 is its default.
    usual_unit = "mm" if is_oriented or (spacing[:3] != 1).any() else None
    unit = fields.get("DistanceUnits", "").strip("?") or usual_unit
    image = placed(image, path, matrix, unit, LPS_TO_RAS if is_oriented else None)
    if count > 3:
        image = calibrated(image, path, {"T": (spacing[3], None)})
    return finished(image, fields, matrix, is_rgb=False)


def _pixels(fields: dict[str, str], body: Path, start: int, shape: list[int]) -> RawPixels:
    def is_set(name: str) -> bool:
        return fields.get(name, "")[:1] in ("T", "t", "1")

    name = _TYPES.get(fields["ElementType"].removesuffix("_ARRAY"))
    if name is None or ("BinaryData" in fields and not is_set("BinaryData")):
        raise ValueError("its pixels are text, or no plain numbers. Save it again with ITK.")
    is_big_endian = is_set("BinaryDataByteOrderMSB") or is_set("ElementByteOrderMSB")
    dtype = np.dtype(name).newbyteorder(">" if is_big_endian else "<")
    skipped = int(fields.get("HeaderSize", 0))
    start = skipped if skipped > 0 else start
    if is_set("CompressedData"):
        return GzippedPixels(body, 0, shape, dtype, start)
    if skipped == -1:  # The pixels end the file.
        start = max(body.stat().st_size - math.prod(shape) * dtype.itemsize, start)
    return RawPixels(body, start, shape, dtype)


def _numbers(fields: dict[str, str], synonyms: str, default: NDArray[Any]) -> Matrix:
    text = next((fields[name] for name in synonyms.split() if name in fields), None)
    return default if text is None else np.array(text.split(), float).reshape(default.shape)


def _write(image: Image, export: Export) -> None:
    """Write one uncompressed file."""
    volume, dtype = stored_volume(image, "MetaImage"), export.type_for(image, float16=np.float32)
    stored = volume.image
    sizes = [stored.sizes[axis] for axis in "XYZT" if axis in stored.axes]
    count, directions = len(sizes), np.eye(4)
    directions[:3, :3], steps, _ = split_affine(volume.matrix)
    fields = {
        "ObjectType": "Image",
        "NDims": count,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": False,
        "TransformMatrix": _listed(directions.T[:count, :count]),
        "Offset": _listed([*volume.matrix[:3, 3], 0][:count]),
        "AnatomicalOrientation": _sides(directions, count) if image.is_oriented else "?" * count,
        "ElementSpacing": _listed([*steps, abs(stored.scale[0])][:count]),
        "DimSize": _listed(sizes),
        "ElementNumberOfChannels": stored.sizes.get("C", 1),
        **volume.record,
        "ElementType": _TYPE_NAMES[dtype.name],
        "ElementDataFile": "LOCAL",
    }
    export.reserve(stored, dtype)
    header = "".join(f"{name} = {value}\n" for name, value in fields.items())
    export.write_raw(export.path.write_bytes(header.encode()), stored, dtype)


def _sides(directions: Matrix, count: int) -> str:
    """The side of the patient that each axis starts from."""
    nearest = [int(np.abs(column).argmax()) for column in directions.T[:3]]
    sides = ("RAI"[k] if directions[k, i] > 0 else "LPS"[k] for i, k in enumerate(nearest))
    return "".join(sides).ljust(count, "?")


def _listed(numbers: ArrayLike) -> str:
    return " ".join(map(str, (np.ravel(numbers) + 0).tolist()))


FORMAT = Format(
    title="MetaImage",
    endings=(".mha",),
    read_only_endings=(".mhd",),
    series=_series,
    write=_write,
    keeps_format_in_batch=True,
)
