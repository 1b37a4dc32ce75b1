"""The description by which ImageJ, which does not read OME's, knows channels and voxel size."""

from dataclasses import replace
from typing import Any

import numpy as np
import tifffile

from burnish.core.acquisition import Channel
from burnish.core.image import Image
from burnish.core.units import TIMES, factor, unit_named

AXES = "TZCYXS"
"""The only order of pages that ImageJ knows."""

_SAMPLES = {"red": "#ff0000", "green": "#00ff00", "blue": "#0000ff", "alpha": "#ffffff"}
_UNITS = {
    "meter": "meter",
    "inch": "inch",
    "centimeter": "cm",
    "millimeter": "mm",
    "micrometer": "micron",
    "nanometer": "nm",
    "angstrom": "\\u00C5",
    "picometer": "pm",
}


def openable(image: Image, dtype: np.dtype[Any]) -> Image:
    """ImageJ opens colour only in 8 bits, so other colour becomes three channels."""
    if "S" not in image.axes or "C" in image.axes or dtype == np.uint8:
        return image
    limits = (0, 255) if image.source_dtype == np.uint8 else None
    channels = tuple(Channel(name, colour, limits) for name, colour in _SAMPLES.items())
    return replace(image, axes=image.axes[:-1] + "C", channels=channels[: image.shape[-1]])


def tags_for(image: Image) -> dict[str, Any]:
    """The arguments of `TiffWriter.write` that describe an image on ImageJ's axes."""
    units = dict(zip(image.axes, map(unit_named, image.units), strict=True))
    steps = dict(zip(image.axes, map(abs, image.scale), strict=True))
    fields: dict[str, Any] = {"mode": "composite"} if "C" in image.axes else {}
    tags: dict[str, Any] = {}
    if (unit := units["X"]) in _UNITS:
        sizes = {axis: steps[axis] * (factor(units[axis], unit) or 0) for axis in steps}
        if all(2**-31 < sizes[axis] < 2**31 for axis in "XY"):  # A resolution is a fraction.
            tags = {"resolution": (1 / sizes["X"], 1 / sizes["Y"]), "resolutionunit": "NONE"}
            fields["unit"] = _UNITS[unit]
            if "Z" in sizes:
                fields |= {"spacing": sizes["Z"]} if sizes["Z"] else {"zunit": "pixel"}
            for axis, start, step in zip(image.axes, image.translate, image.scale, strict=True):
                fields |= {f"{axis.lower()}origin": -start / step} if start and sizes[axis] else {}
    if units.get("T") in TIMES:
        fields["finterval"] = steps["T"] * TIMES[str(units["T"])].size
    if len(image.channels) == 1 and image.channels[0].limits:
        fields["min"], fields["max"] = image.channels[0].limits
    description = tifffile.imagej_description(image.shape, image.axes, **fields)
    second = ("ImageDescription", "s", 0, description, True)  # tifffile repeats a tag only by name.
    return tags | {"extratags": [second, *tifffile.imagej_metadata_tag(_notes(image), "<")]}


def _notes(image: Image) -> dict[str, Any]:
    """Each channel's colour and contrast, and its name on each of its planes."""
    channels, notes = image.channels, dict[str, Any]()
    if any(each.name for each in channels):
        planes = int(np.prod(image.shape[: image.axes.index("Y")]))
        names = [each.name.encode(errors="replace").decode() for each in channels]
        notes["Labels"] = names * (planes // len(channels))
    if len(channels) > 1 and any(each.color for each in channels):
        tops = [bytes.fromhex((each.color or "#ffffff")[1:]) for each in channels]
        ramps = (np.linspace(0, list(top), 256, axis=1) for top in tops)
        notes["LUTs"] = [np.rint(ramp).astype(np.uint8) for ramp in ramps]
    if len(channels) > 1 and all(each.limits for each in channels):
        notes["Ranges"] = [float(limit) for each in channels for limit in each.limits or ()]
    return notes
