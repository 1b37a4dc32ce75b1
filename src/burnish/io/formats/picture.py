"""PNG, JPEG, BMP and GIF. Their dots per inch are for printing, and are no calibration."""

import struct
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from burnish.core.image import Image
from burnish.core.regions import Region
from burnish.io.axes import rearranged
from burnish.io.export import Export
from burnish.io.pixels import Pixels
from burnish.io.record import KEY, record_text, restored
from burnish.io.series import Hold, Series

_HEADER_END, _BIT_DEPTH = 33, 24  # offsets in a PNG


def series(path: Path) -> list[Series]:
    """The one picture or animation."""
    return [Series(path.stem, partial(_load, path))]


def _load(path: Path, hold: Hold) -> Image:
    try:
        with PIL.Image.open(path) as picture:
            animated = picture.format in ("GIF", "PNG") and getattr(picture, "n_frames", 1) > 1
            frames = [picture.n_frames] if animated else []  # type: ignore[attr-defined]
            pixels, notes = _Picture(path, picture, frames), picture.info
        with PIL.Image.open(path) as picture:
            if picture.format == "PNG":
                picture.verify()  # Its checksums show a cut without decoding it.
            else:
                pixels.probe()
    except PIL.Image.DecompressionBombError as error:
        raise ValueError(f"its size is too large for this format. {error}") from error
    axes = "T" * animated + "YX" + "S" * (pixels.ndim - animated > 2)
    image = Image(hold(pixels), axes)
    if animated and notes.get("duration"):
        step = (notes["duration"] / 1000, 1, 1)
        image = Image(image.data, axes, step, units=("second", None, None))
    return restored(image, notes.get(KEY))


class _Picture(Pixels):
    def __init__(self, path: Path, picture: PIL.Image.Image, frames: list[int]) -> None:
        with path.open("rb") as file:
            deep = picture.format == "PNG" and file.read(_HEADER_END)[_BIT_DEPTH] == 16
        self._frames, self._mode = frames, _mode(picture, bool(frames))
        self._deep_colour = deep and self._mode.startswith("RGB") and not frames
        sample = np.asarray(PIL.Image.new(self._mode, (1, 1)))
        shape = (*frames, picture.height, picture.width, *sample.shape[2:])
        super().__init__(path, shape, np.uint16 if self._deep_colour else sample.dtype, shape)

    def read(self, region: Region) -> NDArray[Any]:
        if self._deep_colour:  # Pillow would keep 8 of the 16 bits.
            import imagecodecs

            deep = imagecodecs.png_decode(self.path.read_bytes())
            return np.asarray(deep[..., [0, 0, 0, 1]] if deep.shape[-1] == 2 else deep)[region]
        whole = np.empty(self.shape, self.dtype)
        with PIL.Image.open(self.path) as picture:
            for number, frame in enumerate(whole if self._frames else [whole]):
                picture.seek(number)
                frame[...] = picture.convert(self._mode)
        return whole[region]


def _mode(picture: PIL.Image.Image, animated: bool) -> str:
    """The Pillow mode that holds a picture's values, as opposed to indices or inks."""
    if picture.mode in ("L", "I;16", "I", "F", "RGB", "RGBA"):
        return picture.mode
    if picture.has_transparency_data:
        return "RGBA"
    if picture.mode == "P" and picture.palette and not animated:
        colours = np.reshape(picture.copy().getpalette() or [], (-1, 3))
        return "L" if (colours == colours[:, :1]).all() else "RGB"
    return "L" if picture.mode == "1" else "RGB"


def write(image: Image, export: Export) -> None:
    """Write a PNG in the source's integer type."""
    import imagecodecs

    stored = image.axes if "Y" in image.axes else image.axes.replace("A", "Y")
    if any(size > 1 and axis not in "YXS" for axis, size in zip(stored, image.shape, strict=True)):
        raise ValueError(f"A PNG holds one plane, not the axes {image.axes}. Write a TIFF.")
    plane = rearranged(replace(image, axes=stored), "YXS" if "S" in stored else "YX")
    pixels, _ = export.scratch(plane, _png_type(image, export.dtype))
    encoded = bytes(imagecodecs.png_encode(pixels[()]))
    note = b"tEXt" + KEY.encode() + b"\0" + record_text(image, stored).encode()
    chunk = struct.pack(">I", len(note) - 4) + note + struct.pack(">I", zlib.crc32(note))
    export.path.write_bytes(encoded[:_HEADER_END] + chunk + encoded[_HEADER_END:])


def _png_type(image: Image, asked: np.dtype[Any] | None) -> np.dtype[Any]:
    own = np.dtype(image.source_dtype if image.dtype.kind == "f" else image.dtype)
    if asked in (np.uint8, np.uint16) or (asked is None and own.kind != "f"):
        return asked or np.dtype(np.uint8 if own.itemsize == 1 else np.uint16)
    raise ValueError(
        f"A PNG holds uint8 or uint16, not {asked or own}. "
        "Write a TIFF, or ask for one of these as the dtype to round the values."
    )
