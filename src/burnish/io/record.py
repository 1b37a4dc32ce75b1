"""Our record in a saved file: provenance, and whatever else the format has no field for."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from burnish.acquisition import Channel, Scan
from burnish.image import Image
from burnish.io.axes import rearranged
from burnish.provenance import check_format, plain

FORMAT = 1
KEY = "burnish"
Record = Mapping[str, Any]

_GEOMETRY = ("scale", "translate", "units")
_FACTS = ("axes", "shape", "affine", "is_labels", "provenance", *_GEOMETRY)
_SCAN = ("angles", "beam", "source_distance", "detector_distance")


def record_of(image: Image, stored_axes: str) -> Record:
    """The record of an image whose axes the file calls `stored_axes`. `source` stays out."""
    record: Record = plain(
        {"format": FORMAT, "stored_axes": stored_axes, "source_dtype": str(image.source_dtype)}
        | {name: getattr(image, name) for name in _FACTS}
        | {"channels": [vars(channel) for channel in image.channels]}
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
    record = json.loads(stored) if isinstance(stored, str | bytes) else stored
    check_format(record, FORMAT)
    check_format(record["provenance"])
    image = replace(image, provenance=record["provenance"])
    letters = record["stored_axes"]
    if letters.endswith("S") and image.axes == letters[:-1] + "Q":
        image = replace(image, axes=letters)
    if _lengths(image.axes, image.shape) != _lengths(letters, record["shape"]):
        return image  # Another program has cropped or resized it since.
    image = rearranged(image, letters)
    fields = {name: tuple(record[name]) for name in _GEOMETRY if geometry}
    if geometry or image.affine is None:
        fields["affine"] = record["affine"]
    return replace(
        image,
        axes=record["axes"],
        source_dtype=np.dtype(record["source_dtype"]),
        is_labels=record["is_labels"],
        channels=tuple(
            Channel(**channel | {"limits": channel["limits"] and tuple(channel["limits"])})
            for channel in record["channels"]
        ),
        scan=image.scan or _scan(record["scan"]),
        **fields,  # type: ignore[arg-type]
    )


def _lengths(axes: str, shape: tuple[int, ...]) -> list[tuple[str, int]]:
    return sorted((axis, size) for axis, size in zip(axes, shape, strict=True) if size > 1)


def _scan(fields: Any) -> Scan | None:
    if not fields:
        return None
    return Scan(**fields | {"angles": fields["angles"] and np.array(fields["angles"], float)})
