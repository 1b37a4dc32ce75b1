"""The images of a LIF. Each is one uncompressed block, and each tile of a scan is a series."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import liffile
import numpy as np

from burnish.core.image import Image
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated
from burnish.io.formats.lif.channels import EMISSION, EXCITATION, channels_of, descriptions_of
from burnish.io.raw import RawPixels
from burnish.io.series import NoImageError, Series, ToArray

_TILES = "M"
_BLUE = "3"  # as a ChannelTag


class _Block(NamedTuple):
    """What the library says of an image, kept after the file is closed."""

    sizes: dict[str, int]
    coordinates: dict[str, Any]
    """In metres and seconds."""
    dtype: np.dtype[Any]
    offset: int
    size: int
    element: Element


def series(path: Path) -> list[Series]:
    """Every image but raw photon counts and the results of line scans."""
    found = []
    with liffile.LifFile(path) as file:
        for each in file.images:
            if not isinstance(each, liffile.LifImage) or len(each.sizes) < 2:
                continue
            place = each.memory_block.offset, each.memory_block.size
            block = _Block(each.sizes, each.coords, each.dtype, *place, each.xml_element)
            count = each.sizes.get(_TILES, 1)
            names = [f"{each.path} tile {i}" for i in range(count)] if count > 1 else [each.path]
            found += [Series(name, partial(_load, path, block, i)) for i, name in enumerate(names)]
    if not found:
        raise NoImageError("its project is empty.", path)
    return found


def _load(path: Path, block: _Block, tile: int, to_array: ToArray) -> Image:
    stored = block.sizes | ({"X": _padded_width(block)} if "S" in block.sizes else {})
    if math.prod(stored.values()) * block.dtype.itemsize > block.size:
        raise ValueError("an image lacks some of its planes. Save it again in LAS X.")
    data = to_array(RawPixels(path, block.offset, tuple(stored.values()), block.dtype))
    is_bgr = descriptions_of(block.element)[0].get("ChannelTag") == _BLUE
    picks = {name: slice(size) for name, size in block.sizes.items()}
    picks |= {"S": slice(None, None, -1)} if is_bgr and "S" in picks else {}
    data = data[tuple(tile if name == _TILES else pick for name, pick in picks.items())]
    names = [name for name in block.sizes if name != _TILES]
    # A sweep of wavelengths makes the channels of an image that has no others.
    sweep = next(
        (name for name in (EMISSION, EXCITATION) if name in names and "C" not in names), ""
    )
    letters = "".join(
        "C" if name == sweep else name if name in [*"TCZYXS"] else "Q" for name in names
    )
    is_rgb = letters.endswith("S") and data.shape[-1] == 3
    image = Image(data, known_axes(letters[:-1]) + "S" if is_rgb else known_axes(letters))
    steps = {
        name: abs(at[1] - at[0]) for name, at in block.coordinates.items() if name in [*"TZYX"]
    }
    stated = {
        name: (step, "s") if name == "T" else (round(step * 1e6, 12), "µm")
        for name, step in steps.items()
    }
    channels = () if is_rgb else channels_of(block.element, sweep, block.coordinates.get(sweep, ()))
    return calibrated(replace(image, channels=channels), path, stated)


def _padded_width(block: _Block) -> int:
    """Rows of colour pixels are padded to whole words."""
    found = block.element.iterfind("Data/Image/ImageDescription/Dimensions/DimensionDescription")
    strides = {each.get("DimID"): int(each.attrib["BytesInc"]) for each in found}
    return strides["2"] // strides["1"]
