"""The record of the steps that made an image, as plain JSON values in one versioned format."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from burnish.core.version import __version__

FORMAT = 1
Provenance = Mapping[str, Any]
"""`{"format": 1, "steps": [...]}`, or empty for an image as it was acquired."""


def with_step(
    provenance: Provenance,
    operation: str,
    parameters: Mapping[str, Any],
    measured: Mapping[str, Any] | None = None,
) -> Provenance:
    """The record extended by one step. Paths and header fields must never be passed in."""
    step = {
        "operation": operation,
        "version": __version__,
        "parameters": plain(parameters),
        "measured": plain(measured or {}),
    }
    return {"format": FORMAT, "steps": [*provenance.get("steps", ()), step]}


def check_format(record: Mapping[str, Any], known: int = FORMAT) -> None:
    """Refuse a stored record that a later version wrote."""
    number = record.get("format", known)
    if not isinstance(number, int) or number < 1:
        raise ValueError(f"The format number of its record is {number!r}, so it is damaged.")
    if number > known:
        raise ValueError(
            f"A newer Burnish wrote its record, in format {record['format']}, and this one reads "
            f"format {known}. Upgrade napari-burnish."
        )


def checked_provenance(stored: Any) -> Provenance:
    """A record from a file, if it is laid out as `with_step` lays it out."""
    check_format(stored)
    kinds = {"operation": str, "parameters": Mapping, "measured": Mapping}
    steps = stored.get("steps", [])
    if not isinstance(steps, list) or not all(
        isinstance(step.get(name), kind) for step in steps for name, kind in kinds.items()
    ):
        raise ValueError("The record of its steps is damaged.")
    provenance: Provenance = stored
    return provenance


def plain(value: Any) -> Any:
    """A value as JSON can hold it. A method becomes its name and fields."""
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return plain(({"name": value.name} if hasattr(value, "name") else {}) | fields)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value
