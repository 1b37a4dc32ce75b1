"""OME-TIFF with an uncompressed body, which every reader opens and any worker can fill.

As Micro-Manager's files do, it has two descriptions. OME's readers take the first, ImageJ the last.
"""

import math
import re
from typing import Any

import numpy as np
import tifffile

from burnish.core.image import Image
from burnish.core.units import LENGTHS, TIMES, unit_named
from burnish.io.axes import as_stored, stored_axes
from burnish.io.export import Export
from burnish.io.formats.tiff import imagej
from burnish.io.record import KEY, record_text

_STRIP_BYTES = 2**18  # so that other readers can fetch part of a large page
_CLASSIC_BYTES = 2**32 - 2**25  # ImageJ reads no BigTIFF, so that is only for what needs it.
_PAGE_BYTES = 1024  # more than the tags and the label of a page take
_NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")


def write(image: Image, export: Export) -> None:
    """Write the pages and their descriptions, then the pixels."""
    dtype = export.type_for(image, int64=np.int32, uint64=np.uint32, float16=np.float32)
    # OME allows T, C and Z in any order, so there the image keeps its own.
    shown = imagej.openable(image, dtype)
    letters = stored_axes(shown.axes, imagej.AXES)
    stored = as_stored(shown, re.sub("[YXS]", "", letters) + "YXS")
    paged = as_stored(stored, imagej.AXES)
    export.reserve(stored, dtype)
    row_bytes = stored.sizes["X"] * stored.sizes.get("S", 1) * dtype.itemsize
    description = _ome_xml(stored, paged.axes, dtype, record_text(image, letters))
    pages = math.prod(stored.shape[: stored.axes.index("Y")])
    size = math.prod(stored.shape) * dtype.itemsize + pages * _PAGE_BYTES + len(description)
    with tifffile.TiffWriter(
        export.path, bigtiff=size > _CLASSIC_BYTES, byteorder="<", ome=False
    ) as tiff:
        body = tiff.write(
            shape=paged.shape,
            dtype=dtype,
            photometric="rgb" if "S" in stored.axes else "minisblack",
            rowsperstrip=max(_STRIP_BYTES // row_bytes, 1),
            description=description,
            metadata=None,
            returnoffset=True,
            **imagej.tags_for(paged),
        )
    assert body is not None
    export.write_raw(body[0], paged, dtype)


def _ome_xml(image: Image, page_axes: str, dtype: np.dtype[Any], record: str) -> bytes:
    """OME's description. Where the pages are in another order, it says which plane each holds."""
    axes, sizes = image.axes[: image.axes.index("Y")], image.sizes
    count = math.prod(sizes[axis] for axis in axes)
    page_shape = (count, 1, 1, sizes["Y"], sizes["X"], sizes.get("S", 1))
    ome = tifffile.OmeXml()
    ome.addimage(dtype, image.shape, page_shape, MapAnnotation={KEY: record}, **_description(image))
    xml, order = ome.tostring(declaration=True), page_axes[: len(axes)]
    if order != axes:
        firsts = (
            " ".join(f'First{axis}="{i}"' for axis, i in zip(order, index, strict=True))
            for index in np.ndindex(*(sizes[axis] for axis in order))
        )
        planes = (f'<TiffData IFD="{i}" {at} PlaneCount="1"/>' for i, at in enumerate(firsts))
        xml = re.sub("<TiffData [^>]*/>", "".join(planes), xml, count=1)
    return xml.encode()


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
