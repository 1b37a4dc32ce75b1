"""OME-TIFF with an uncompressed body, which every reader opens and any worker can fill."""

import math
import re
from typing import Any

import numpy as np
import tifffile

from burnish.core.image import Image
from burnish.core.units import LENGTHS, TIMES, factor, unit_named
from burnish.io.axes import as_stored, stored_axes
from burnish.io.export import Export
from burnish.io.record import KEY, record_text

_STRIP_BYTES = 2**18  # so that other readers can fetch part of a large page
_BIGTIFF_BYTES = 2**31  # half of what classic TIFF can address, which leaves room for the tags
_NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")


def write(image: Image, export: Export) -> None:
    """Write the pages and their description, then the pixels."""
    # OME allows T, C and Z in any order, so the image keeps its own.
    letters = stored_axes(image.axes, "TCZYXS")
    stored = as_stored(image, re.sub("[YXS]", "", letters) + "YXS")
    dtype = export.type_for(image, int64=np.int32, uint64=np.uint32, float16=np.float32)
    export.reserve(stored, dtype)
    row_bytes = stored.sizes["X"] * stored.sizes.get("S", 1) * dtype.itemsize
    description = _description(stored) | {"MapAnnotation": {KEY: record_text(image, letters)}}
    big = math.prod(stored.shape) * dtype.itemsize > _BIGTIFF_BYTES
    with tifffile.TiffWriter(export.path, bigtiff=big, ome=True) as tiff:
        body = tiff.write(
            shape=stored.shape,
            dtype=dtype,
            photometric="rgb" if "S" in stored.axes else "minisblack",
            rowsperstrip=max(_STRIP_BYTES // row_bytes, 1),
            metadata=description,
            returnoffset=True,
            **_resolution(stored),
        )
    assert body is not None
    export.write_raw(body[0], stored, dtype)


def _description(image: Image) -> dict[str, Any]:
    fields: dict[str, Any] = {"axes": image.axes}
    leading = image.shape[: image.axes.index("Y")]
    indices, planes = np.indices(leading).reshape(len(leading), math.prod(leading)), {}
    for i, (axis, name) in enumerate(zip(image.axes, map(unit_named, image.units), strict=True)):
        unit = (TIMES if axis == "T" else LENGTHS).get(name or "")
        if unit is None or axis in "CS":
            continue
        step = "TimeIncrement" if axis == "T" else f"PhysicalSize{axis}"
        fields |= {step: abs(image.scale[i]), f"{step}Unit": unit.symbol}
        if any(image.translate):
            place = "DeltaT" if axis == "T" else f"Position{axis}"
            index = indices[i] if i < len(leading) else np.zeros(indices.shape[1])
            planes[place] = (image.translate[i] + image.scale[i] * index).tolist()
            planes[f"{place}Unit"] = [unit.symbol] * len(index)
    channels: list[dict[str, Any]] = [
        ({"Name": _NOT_XML.sub(" ", each.name)} if each.name else {})
        | (
            {"Color": int.from_bytes(bytes.fromhex(each.color[1:] + "ff"), signed=True)}
            if each.color
            else {}
        )
        for each in image.channels
    ]
    return fields | {
        key: value for key, value in (("Plane", planes), ("Channel", channels)) if value
    }


def _resolution(image: Image) -> dict[str, Any]:
    """The plain tags, for readers that know nothing of OME."""
    places = [image.axes.index(axis) for axis in "XY"]
    sizes = [abs(image.scale[i]) * (factor(image.units[i], "centimeter") or 0) for i in places]
    if not all(2**-31 < size < 2**31 for size in sizes):
        return {}
    return {"resolution": tuple(1 / size for size in sizes), "resolutionunit": "CENTIMETER"}
