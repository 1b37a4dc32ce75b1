"""Our record in a saved file: provenance, and whatever else the format has no field for."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.acquisition import Channel, Scan
from burnish.core.image import Image
from burnish.core.provenance import check_format, checked_provenance, plain
from burnish.core.units import factor, unit_named
from burnish.io.axes import rearranged

FORMAT = 2  # Format 1 had no optics.
KEY = "burnish"
Record = Mapping[str, Any]

_GEOMETRY = ("scale", "translate", "units")
_FIELDS = (
    "axes",
    "shape",
    "affine",
    "space",
    "is_labels",
    "is_ultrasound",
    "provenance",
    *_GEOMETRY,
)
_SCAN = ("angles", "beam", "source_distance", "detector_distance")


def record_of(image: Image, stored_axes: str) -> Record:
    """The record of an image whose axes the file calls `stored_axes`. `source` stays out."""
    record: Record = plain(
        {"format": FORMAT, "stored_axes": stored_axes, "source_dtype": str(image.source_dtype)}
        | {name: getattr(image, name) for name in _FIELDS}
        | {"channels": [channel.to_dict() for channel in image.channels]}
        | {"scan": image.scan and {name: getattr(image.scan, name) for name in _SCAN}}
    )
    return record


def record_text(image: Image, stored_axes: str) -> str:
    """The record as JSON in plain ASCII."""
    return json.dumps(record_of(image, stored_axes))


def restored(image: Image, stored: Record | str | bytes | None, *, geometry: bool = True) -> Image:
    """The image as it was before it was saved. Without `geometry`, the file's own stands."""
    if not stored:
        return image
    try:
        return _restored(
            image, json.loads(stored) if isinstance(stored, str | bytes) else stored, geometry
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"the record that Burnish saved in it is damaged ({error!r}).") from error


def record_with_header(image: Image, stored_axes: str, geometry: ArrayLike) -> str:
    """The record as JSON, with the numbers by which the file's own header places the image."""
    return json.dumps({KEY: record_of(image, stored_axes), "header": np.ravel(geometry).tolist()})


def restored_by_header(image: Image, text: bytes, geometry: ArrayLike) -> Image:
    """The inverse of `record_with_header`. If those numbers have been changed, they stand."""
    saved = json.loads(text)
    is_unmoved = np.allclose(saved["header"], np.ravel(geometry), 1e-5, 1e-9)
    recorded = restored(image, saved[KEY], geometry=is_unmoved)
    if is_unmoved:
        return replace(recorded, space=saved[KEY]["space"])
    return recorded if image.is_oriented else replace(recorded, space="unknown")


def _restored(image: Image, record: Record, geometry: bool) -> Image:
    check_format(record, FORMAT)
    provenance = checked_provenance(record["provenance"])
    image = replace(image, provenance=provenance, is_ultrasound=bool(record.get("is_ultrasound")))
    letters = record["stored_axes"]
    if letters.endswith("S") and image.axes == letters[:-1] + "Q":
        image = replace(image, axes=letters)
    if _lengths(image.axes, image.shape) != _lengths(letters, record["shape"]):
        return image  # Another program has cropped or resized it since.
    image = rearranged(image, letters)
    fields = {name: tuple(record[name]) for name in _GEOMETRY if geometry}
    if geometry or image.affine is None:
        fields["affine"] = record["affine"]
    if not image.is_oriented:
        fields["space"] = record.get("space", "aligned")
    recorded = replace(
        image,
        axes=record["axes"],
        source_dtype=np.dtype(record["source_dtype"]),
        is_labels=record["is_labels"],
        channels=tuple(map(Channel.from_dict, record["channels"])),
        scan=image.scan or _scan(record["scan"]),
        **fields,  # type: ignore[arg-type]
    )
    return _with_corrections(recorded, image)


def _with_corrections(recorded: Image, header: Image) -> Image:
    """Where the header's step is not the one that was saved, another program has corrected it."""
    scale, translate, units = list(recorded.scale), list(recorded.translate), list(recorded.units)
    for i, (step, unit) in enumerate(zip(header.scale, map(unit_named, header.units), strict=True)):
        conversion = (unit and factor(recorded.units[i], unit)) or 1
        is_stated = header.shape[i] > 1 and (unit is not None or step != 1)
        if is_stated and not math.isclose(
            abs(step), abs(recorded.scale[i]) * conversion, rel_tol=1e-5
        ):
            scale[i], units[i] = step, header.units[i]
            translate[i] = header.translate[i] or recorded.translate[i] * conversion
    return replace(recorded.with_geometry(scale, translate), units=tuple(units))


def _lengths(axes: str, shape: tuple[int, ...]) -> list[tuple[str, int]]:
    return sorted((axis, size) for axis, size in zip(axes, shape, strict=True) if size > 1)


def _scan(fields: Any) -> Scan | None:
    if not fields:
        return None
    return Scan(**fields | {"angles": fields["angles"] and np.array(fields["angles"], float)})
