"""The series of a TIFF, with what OME, ImageJ or the plain tags say of them."""

import struct
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from burnish.core.acquisition import Channel
from burnish.core.arrays import Array
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.units import factor
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated, warn_dropped
from burnish.io.formats import stem_of
from burnish.io.formats.tiff.optics import imagej_optics, ome_optics
from burnish.io.formats.tiff.pages import path_of, pixels_of
from burnish.io.record import KEY, restored
from burnish.io.series import Series, ToArray

# Programs fill in a screen's or a printer's resolution, which says nothing of the specimen.
_USUAL_DPI = (1, 2.54, 25.4, 72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)
_DPI_TOLERANCE = 0.003  # relative, since a resolution stored per centimetre is rounded
_PER_INCH = {2: 1, 3: 2.54, 4: 25.4, 5: 25400}  # by ResolutionUnit
_DESCRIPTIONS = (270, 50839)  # the tags of the description, and of ImageJ's own notes
_STRAIGHT_LINE, _SIGNED = 0, (-32768, 1)  # of ImageJ's calibration functions
_COMPOSITE = ("#ff0000", "#00ff00", "#0000ff", "#ffffff", "#00ffff", "#ff00ff", "#ffff00")


def series(path: Path) -> list[Series]:
    """Every series but a slide's label, overview and thumbnail."""
    with tifffile.TiffFile(path) as tiff:
        found = [
            Series(
                each.name or f"{stem_of(path)} {number}",
                partial(_load, path, number),
                tuple({path_of(page): 0 for page in each if page}) if each.is_multifile else (),
            )
            for number, each in enumerate(tiff.series)
            if not (number and tiff.is_svs)
        ]
        _check_complete(tiff)
    return found


def _check_complete(tiff: Any) -> None:
    """A file cut between pages looks like a shorter one, but for its last link."""
    if not tiff.series:
        raise ValueError("it has no pages: it is cut short or damaged.")
    # A field whose value lies past the end is skipped. OME's description often comes last.
    first, layout = tiff.pages.first, tiff.tiff
    tiff.filehandle.seek(first.offset)
    (count,) = struct.unpack(layout.tagnoformat, tiff.filehandle.read(layout.tagnosize))
    fields = tiff.filehandle.read(count * layout.tagsize)
    codes = np.frombuffer(fields, f"{tiff.byteorder}u2")[:: layout.tagsize // 2].tolist()
    if any(code in _DESCRIPTIONS and code not in first.tags for code in codes):
        raise ValueError("it is cut short: its description is missing. Copy it again.")
    if tiff.is_imagej and tiff.imagej_metadata.get("images", 1) > 1:
        whole = tiff.series[0].kind in ("imagej", "ome", "mmstack")
    elif tiff.series[0].kind in ("generic", "uniform", "shaped"):
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        link = tiff.filehandle.read(tiff.tiff.offsetsize)
        whole = struct.unpack(tiff.tiff.offsetformat, link)[0] == 0
    else:
        return
    if not whole:
        raise ValueError("it is cut short: some of its pages are missing. Copy it again.")


def _load(path: Path, number: int, to_array: ToArray) -> Image:
    with tifffile.TiffFile(path) as tiff:
        chosen: Any = tiff.series[number]
        page, arrays = chosen.keyframe, [to_array(pixels_of(level)) for level in chosen.levels]
        arrays = [
            data.reshape(each.shape) for data, each in zip(arrays, chosen.levels, strict=True)
        ]
        levels, axes = zip(*(_with_colour_last(data, chosen) for data in arrays), strict=True)
        image = Image(levels[0], axes[0], levels=levels if len(levels) > 1 else ())
        if chosen.kind == "ome":
            return _with_ome(image, path, ElementTree.fromstring(str(tiff.ome_metadata)), number)
        if tiff.is_imagej:
            return _with_imagej(image, path, tiff.imagej_metadata, page)
        return _with_resolution(image, path, page)


def _with_colour_last(data: Array, chosen: Any) -> tuple[Array, str]:
    page, letters = chosen.keyframe, chosen.axes
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and chosen.kind not in ("ome", "imagej"):
        # ImageJ and OME store measurements with a lookup table. Elsewhere an index means nothing.
        table = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        if (table != table[:, :1]).any():
            data = data.astype(np.uint16)
            return np.stack([_apply_palette(data, part) for part in table.T], -1), known_axes(
                letters
            ) + "S"
    if "S" not in letters:
        return data, known_axes(letters)
    at = letters.index("S")
    is_rgb = page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
    if chosen.kind == "shaped" and letters.endswith("SYX"):
        # tifffile stores any array of 3 or 4 planes as separate colours, unless told not to.
        return data, known_axes(letters)
    # ImageJ marks three deep channels as RGB for other programs. Its own RGB has no channels.
    is_composite = (
        chosen.kind == "imagej"
        and "C" not in letters
        and chosen.parent.imagej_metadata.get("channels", 1) > 1
    )
    if is_rgb and not is_composite and data.shape[at] in (3, 4):
        return np.moveaxis(data, at, -1), known_axes(letters.replace("S", "")) + "S"
    return data, known_axes(letters.replace("S", "C"))


def _apply_palette(indices: Array, table: Any) -> Array:
    if isinstance(indices, np.ndarray):
        return table[indices]
    return indices.map_blocks(table.take, meta=np.empty((0,) * indices.ndim, table.dtype))


def _with_ome(image: Image, path: Path, root: ElementTree.Element, number: int) -> Image:
    element = root.findall("{*}Image")[number]
    (pixels,) = element.iterfind("{*}Pixels")
    stated = {
        axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    } | {"T": (pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))}
    image = calibrated(image, path, stated)
    plane = next((each.attrib for each in pixels.iterfind("{*}Plane")), {})
    translate = tuple(
        float(plane.get(f"Position{axis}", 0))
        * (factor(plane.get(f"Position{axis}Unit"), unit) or 0 if unit else 0)
        for axis, unit in zip(image.axes, image.units, strict=True)
    )
    channels = tuple(
        Channel(
            each.get("Name", ""),
            _ome_colour(each.get("Color")),
            optics=ome_optics(root, element, each),
        )
        for each in pixels.iterfind("{*}Channel")
    )
    record = root.findtext(f".//{{*}}M[@K='{KEY}']")
    return restored(replace(image, translate=translate, channels=channels), record)


def _ome_colour(rgba: str | None) -> str | None:
    return rgba and f"#{int(rgba) % 2**32 >> 8:06x}"


def _with_imagej(image: Image, path: Path, metadata: Any, page: Any) -> Image:
    unit, (across, down) = metadata.get("unit"), page.resolution
    stated: dict[str, tuple[object, object]] = {
        "T": (metadata.get("finterval"), metadata.get("tunit", "s"))
    }
    if unit == "inch" and round(across, 1) in _USUAL_DPI:
        warn_dropped(path, f"{across:g} dots an inch is a screen's or a printer's resolution")
    elif unit and across and down:
        stated |= {
            "X": (1 / across, unit),
            "Y": (1 / down, metadata.get("yunit", unit)),
            "Z": (metadata.get("spacing", 1), metadata.get("zunit", unit)),
        }
    image, count = calibrated(image, path, stated), image.sizes.get("C", 1)
    origins = [metadata.get(f"{axis.lower()}origin", 0) for axis in image.axes]
    tables = np.reshape(metadata.get("LUTs", []), (-1, 3, 256))
    colours = ["#" + bytes(table[:, -1].tolist()).hex() for table in tables]
    colours = colours or list(_COMPOSITE if metadata.get("mode") == "composite" else ())
    image, (offset, gain) = _with_real_values(image, path, metadata)
    ranges = np.sort(offset + gain * np.reshape(metadata.get("Ranges", []), (-1, 2))).tolist()
    channels = tuple(
        Channel(
            "",
            next(iter(colours[i:]), None),
            tuple(ranges[i]) if i < len(ranges) else None,
            optics=optics,
        )
        for i, optics in enumerate(imagej_optics(metadata, count))
    )
    return replace(image, translate=tuple(0 - np.multiply(origins, image.scale)), channels=channels)


def _with_real_values(image: Image, path: Path, metadata: Any) -> tuple[Image, tuple[float, float]]:
    """ImageJ stores signed pixels as unsigned ones, with a calibration that takes 32768 off."""
    if "cf" not in metadata or image.dtype.kind == "f":
        return image, (0, 1)
    if metadata["cf"] != _STRAIGHT_LINE:
        warn(f"{path.name} has a curved calibration of its values, which is not applied.")
        return image, (0, 1)
    offset, gain = line = metadata.get("c0", 0), metadata.get("c1", 1)
    dtype = np.dtype(np.int16 if line == _SIGNED and image.dtype == np.uint16 else np.float32)
    data = (image.data.astype(np.float32) * gain + offset).astype(dtype)
    return replace(image, data=data, levels=(), source_dtype=dtype), line


def _with_resolution(image: Image, path: Path, page: Any) -> Image:
    across, down = (each * _PER_INCH.get(page.resolutionunit, 0) for each in page.resolution)
    if not (across and down) or "XResolution" not in page.tags:
        return image
    if np.isclose(across, _USUAL_DPI, rtol=_DPI_TOLERANCE).any():
        if across > 25.4:
            warn_dropped(path, f"{across:.0f} dots an inch is a screen's or a printer's resolution")
        return image
    return calibrated(image, path, {"X": (25400 / across, "µm"), "Y": (25400 / down, "µm")})
