"""PNG, with our record in a text chunk."""

import struct
import zlib
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np

from burnish.core.image import Image
from burnish.io.axes import rearranged
from burnish.io.export import Export
from burnish.io.formats.picture.reader import PNG_HEADER_END
from burnish.io.record import KEY, record_text


def write(image: Image, export: Export) -> None:
    """Write a PNG in the source's integer type."""
    stored = image.axes if "Y" in image.axes else image.axes.replace("A", "Y")
    if any(size > 1 and axis not in "YXS" for axis, size in zip(stored, image.shape, strict=True)):
        raise ValueError(f"A PNG holds one plane, not the axes {image.axes}. Write a TIFF.")
    plane = rearranged(replace(image, axes=stored), "YXS" if "S" in stored else "YX")
    pixels, _ = export.scratch(plane, _png_type(image, export.dtype))
    encoded = bytes(imagecodecs.png_encode(pixels[()]))
    text = b"tEXt" + KEY.encode() + b"\0" + record_text(image, stored).encode()
    chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text))
    export.path.write_bytes(encoded[:PNG_HEADER_END] + chunk + encoded[PNG_HEADER_END:])


def _png_type(image: Image, asked: np.dtype[Any] | None) -> np.dtype[Any]:
    own = np.dtype(image.source_dtype if image.dtype.kind == "f" else image.dtype)
    if asked in (np.uint8, np.uint16) or (asked is None and own.kind != "f"):
        return asked or np.dtype(np.uint8 if own.itemsize == 1 else np.uint16)
    raise ValueError(
        f"A PNG holds uint8 or uint16, not {asked or own}. "
        "Write a TIFF, or ask for one of these as the dtype to round the values."
    )
