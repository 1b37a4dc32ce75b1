"""Reading and writing PNG and TIFF."""

from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

from burnish.image import Image


def read(path: str | Path) -> Image:
    """Open an image."""
    return Image(iio.imread(path))


def check_target(path: str | Path, *, overwrite: bool) -> None:
    """Refuse a path that cannot be written, before any work is done."""
    if Path(path).suffix.lower() not in (".png", ".tif", ".tiff"):
        raise ValueError(f"Cannot write {path}: its name must end in .png or .tif.")
    if Path(path).exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")


def write(image: Image, path: str | Path, *, overwrite: bool = False) -> None:
    """Save an image. PNG takes the source's integer type, rounded and clipped."""
    check_target(path, overwrite=overwrite)
    pixels: Any = np.asarray(image)
    if Path(path).suffix.lower() == ".png":
        if image.source_dtype not in (np.uint8, np.uint16):
            raise ValueError(f"PNG cannot hold {image.source_dtype} values. Write a TIFF instead.")
        kind: Any = image.source_dtype
        pixels = np.clip(np.rint(pixels), 0, np.iinfo(kind).max).astype(kind)
    iio.imwrite(path, pixels)
