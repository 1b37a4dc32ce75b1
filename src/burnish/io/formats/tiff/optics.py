"""The optics that a TIFF states: in OME's description, or in the notes that Fiji keeps of a CZI."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

from burnish.core.optics import Optics
from burnish.io.optics import optics_from

_ZEISS_FIELD = re.compile(
    r"^Information\|(Image\|Channel|Instrument\|Objective|Image(?:\|ObjectiveSettings)?)"
    r"\|(\w+)(?: #(\d+))? = (.*)$",
    re.MULTILINE,
)


def ome_optics(root: Element, image: Element, channel: Element) -> Optics | None:
    """Those of one channel. An instrument may list every objective in its turret."""
    used = next((each.attrib for each in image.iterfind("{*}ObjectiveSettings")), {})
    objectives = [
        each.attrib
        for each in root.iterfind("{*}Instrument/{*}Objective")
        if not used or each.get("ID") == used.get("ID")
    ]
    return optics_from((objectives[0] if len(objectives) == 1 else {}) | used | channel.attrib)


def imagej_optics(metadata: Mapping[str, Any], count: int) -> list[Optics | None]:
    """Those of each channel. Its slice label says which of the CZI's channels it once was."""
    original = _zeiss_channels(str(metadata.get("Info", "")))
    if len(original) < 2:
        return [optics_from(original[0]) if original and count == 1 else None] * count
    labels = metadata.get("Labels", [])
    labels = [labels] if isinstance(labels, str) else labels
    numbers = [re.match(rf"c:(\d+)/{len(original)}\b", label) for label in labels[:count]]
    numbered = dict(enumerate(original, 1))
    found = [optics_from(numbered.get(int(each[1]), {})) if each else None for each in numbers]
    return found + [None] * (count - len(found))


def _zeiss_channels(notes: str) -> list[dict[str, str]]:
    """The notes list each field's values in a row, and skip the channels that have none."""
    listed: dict[str, list[str]] = defaultdict(list)
    shared: dict[str, list[str]] = defaultdict(list)
    matches = sorted(_ZEISS_FIELD.findall(notes), key=lambda match: int(match[2] or 0))
    for group, name, _, value in matches:
        (listed if group == "Image|Channel" else shared)[name].append(value.strip())
    common = {name: values[0] for name, values in shared.items() if len(values) == 1}
    channels = [dict(common) for _ in listed["Id"]]
    modes = zip(channels, listed["AcquisitionMode"], strict=False)
    # A scanned channel always has its wavelengths and its pinhole, where a camera's may not.
    scanned = [each for each, mode in modes if mode.startswith("LaserScanning")]
    if len(listed["AcquisitionMode"]) != len(channels):
        scanned = []
    for name, values in listed.items():
        owners = channels if len(values) == len(channels) else scanned
        if len(values) == len(owners):
            for channel, value in zip(owners, values, strict=True):
                channel[name] = value
    return channels
