"""PNG, JPEG, BMP and GIF. Their dots per inch are meant for printing, so they are ignored."""

from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from burnish.core.image import Image
from burnish.core.regions import Region
from burnish.io.pixels import Pixels
from burnish.io.record import KEY, restored
from burnish.io.series import Series, ToArray

PNG_HEADER_END, _PNG_BIT_DEPTH = 33, 24  # byte offsets


def series(path: Path) -> list[Series]:
    """The one picture or animation."""
    return [Series(path.stem, partial(_load, path))]


def _load(path: Path, to_array: ToArray) -> Image:
    try:
        with PIL.Image.open(path) as picture:
            animated = picture.format in ("GIF", "PNG") and getattr(picture, "n_frames", 1) > 1
            frames = [picture.n_frames] if animated else []  # type: ignore[attr-defined]
            pixels, metadata = _PicturePixels(path, picture, frames), picture.info
        with PIL.Image.open(path) as picture:
            if picture.format == "PNG":
                picture.verify()  # The checksums reveal truncation without decoding.
            else:
                pixels.probe()
    except PIL.Image.DecompressionBombError as error:
        raise ValueError(f"its size is too large for this format. {error}") from error
    axes = "TYX" if animated else "YX"
    if pixels.ndim > len(axes):
        axes += "S"
    image = Image(to_array(pixels), axes)
    if animated and metadata.get("duration"):
        step = (metadata["duration"] / 1000, 1, 1)
        image = Image(image.data, axes, step, units=("second", None, None))
    return restored(image, metadata.get(KEY))


class _PicturePixels(Pixels):
    def __init__(self, path: Path, picture: PIL.Image.Image, frames: list[int]) -> None:
        with path.open("rb") as file:
            is_16_bit = picture.format == "PNG" and file.read(PNG_HEADER_END)[_PNG_BIT_DEPTH] == 16
        self._frames, self._mode = frames, _mode(picture, bool(frames))
        self._is_16_bit_colour = is_16_bit and self._mode.startswith("RGB") and not frames
        sample = np.asarray(PIL.Image.new(self._mode, (1, 1)))
        shape = (*frames, picture.height, picture.width, *sample.shape[2:])
        super().__init__(path, shape, np.uint16 if self._is_16_bit_colour else sample.dtype, shape)

    def read(self, region: Region) -> NDArray[Any]:
        if self._is_16_bit_colour:  # Pillow would keep 8 of the 16 bits.
            rgb = imagecodecs.png_decode(self.path.read_bytes())
            return np.asarray(rgb[..., [0, 0, 0, 1]] if rgb.shape[-1] == 2 else rgb)[region]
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
