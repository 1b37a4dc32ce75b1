"""The steps that made an image, as plain JSON values. The same record is a recipe."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from burnish.core.version import __version__

FORMAT = 2
Provenance = Mapping[str, Any]
"""`{"format": 2, "steps": [...]}`, or empty for an image as it was acquired."""


class Step(TypedDict):
    """One call of an operation. It never holds a path, a header field or a pixel."""

    operation: str
    """Its name after `burnish.`, such as `denoise` or `ct.process`."""
    version: str
    parameters: dict[str, Any]
    """The arguments. One that is an image, such as a mask, is just True or False."""
    measured: dict[str, Any]
    """What the operation found out, its estimates included."""
    estimates: dict[str, Literal["found", "fixed"]]
    """The parameters that were left to it. A recipe finds each again, or fixes it as measured."""
    channel: NotRequired[int]
    """The one channel that it changed, where an image's channels were processed apart."""
    input: NotRequired[str]
    """A checksum of some of the input's pixels."""


def new_step(
    operation: str,
    parameters: Mapping[str, Any],
    measured: Mapping[str, Any],
    estimated: Sequence[str] = (),
) -> Step:
    """The record of a call that this version made."""
    return Step(
        operation=operation,
        version=__version__,
        parameters=plain(parameters),
        measured=plain(measured),
        estimates=dict.fromkeys(estimated, "found"),
    )


def steps_of(provenance: Provenance) -> list[Step]:
    """The steps, from the first."""
    return list(provenance.get("steps", ()))


def provenance_of(steps: Sequence[Step]) -> Provenance:
    """The inverse of `steps_of`."""
    return {"format": FORMAT, "steps": list(steps)} if steps else {}


def check_format(record: Mapping[str, Any], known: int) -> None:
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
    """A record from a file, in the present format."""
    check_format(stored, FORMAT)
    steps = stored.get("steps", [])
    if not isinstance(steps, list) or not all(map(_is_step, steps)):
        raise ValueError("Its steps are not laid out as Burnish saves them, so it is damaged.")
    is_old = stored.get("format", 1) == 1
    complete = [{"version": "", "measured": {}, "estimates": {}} | step for step in steps]
    return provenance_of(list(map(_from_format_1, complete)) if is_old else complete)


def plain(value: Any) -> Any:
    """A value as JSON can hold it. A method becomes its name and fields."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return plain(({"name": value.name} if hasattr(value, "name") else {}) | fields)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list | range):
        return [plain(item) for item in value]
    return value


def _is_step(step: Any) -> bool:
    return (
        isinstance(step, dict)
        and isinstance(step.get("operation"), str)
        and isinstance(step.get("parameters"), dict)
        and all(isinstance(step.get(name, {}), dict) for name in ("measured", "estimates"))
        and type(channel := step.get("channel", 0)) is int
        and channel >= 0
    )


def _from_format_1(step: dict[str, Any]) -> Any:
    """Format 1 told estimates only by their names, and kept some facts in other places."""
    parameters, measured = dict(step["parameters"]), dict(step["measured"])
    if "masked" in parameters:
        parameters["mask"] = parameters.pop("masked")
    if channels := measured.pop("channels", None):
        measured |= {name: [each[name] for each in channels] for name in channels[0]}
    if step.pop("ultrasound", False) or step["operation"] == "despeckle":
        measured["ultrasound"] = True
    if step["operation"] == "regions":
        parameters.setdefault("thresholds", None)
    found = {name: "found" for name in measured if parameters.get(name, 0) in (None, "auto")}
    estimates = found | step["estimates"]
    return step | {"parameters": parameters, "measured": measured, "estimates": estimates}
