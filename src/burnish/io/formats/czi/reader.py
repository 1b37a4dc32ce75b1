"""The scenes of a CZI, with their scale, channels and optics."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import czifile

from burnish.core.acquisition import Channel
from burnish.core.image import Image
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated, time_step
from burnish.io.formats.czi.tiles import Mosaic, Tile, tiles_of
from burnish.io.optics import number_in, optics_from
from burnish.io.series import Series, ToArray, require_bytes

_IMAGE = "Metadata/Information/Image"


def series(path: Path) -> list[Series]:
    """One for each scene."""
    with czifile.CziFile(path) as file:
        header = file.header
        require_bytes(path, max(header.directory_position, header.metadata_position))
        if _is_one_of_several(file):
            raise ValueError("it is spread over several files. Save it as one file in ZEN.")
        scenes = defaultdict(list)
        for tile in tiles_of(file):
            scenes[tile.scene].append(tile)
        root = ElementTree.fromstring(file.metadata() or "<ImageDocument/>")
        attached = file.attachments() if header.attachment_directory_position else ()
        stamps = (each for each in attached if each.attachment_entry.name == "TimeStamps")
        times = [float(time) for each in stamps for time in each.data()]
    if not scenes:
        raise ValueError(
            "it has no pixels at their own resolution. Export it from ZEN as OME-TIFF."
        )
    return [
        Series(
            f"scene {i}" if len(scenes) > 1 else path.stem, partial(_load, path, tiles, root, times)
        )
        for i, (_, tiles) in enumerate(sorted(scenes.items()))
    ]


def _is_one_of_several(file: czifile.CziFile) -> bool:
    """`subblock_directory` drops the tiles of the other files, which would then be black."""
    listing = czifile.CziSegment(file, file.header.directory_position).data()
    entries = (
        listing.entries if isinstance(listing, czifile.CziSubBlockDirectorySegmentData) else ()
    )
    return bool(file.header.file_part) or any(entry.file_part for entry in entries)


def _load(
    path: Path, tiles: list[Tile], root: Element, times: list[float], to_array: ToArray
) -> Image:
    pixels = Mosaic(path, tiles)
    pixels.probe()
    axes = known_axes(pixels.letters).ljust(pixels.ndim, "S")
    image = Image(to_array(pixels), axes)
    described = root.findall(f"{_IMAGE}/Dimensions/Channels/Channel")[pixels.first_channel :]
    channels = tuple(_channel(root, each) for each in described[: image.sizes.get("C", 1)])
    stated: dict[str, tuple[object, object]] = {
        each.get("Id", ""): (round(metres * 1e6, 12), "µm")
        for each in root.iterfind("Metadata/Scaling/Items/Distance")
        if each.get("Id") in ("X", "Y", "Z") and (metres := float(each.findtext("Value") or 0))
    }
    if len(times) == image.sizes.get("T"):
        stated["T"] = time_step(path, dict(enumerate(times))), "s"
    else:
        interval = root.findtext(f"{_IMAGE}/Dimensions/T/Positions/Interval/Increment")
        stated["T"] = number_in(interval) or None, "s"
    return calibrated(Image(image.data, axes, channels=channels), path, stated)


def _channel(root: Element, channel: Element) -> Channel:
    settings = root.find(f"{_IMAGE}/ObjectiveSettings")
    used = root.find(f"{_IMAGE}/ObjectiveSettings/ObjectiveRef")
    objectives = [
        each
        for each in root.iterfind("Metadata/Information/Instrument/Objectives/Objective")
        if used is None or each.get("Id") == used.get("Id")
    ]
    objective = objectives[0] if len(objectives) == 1 else None
    displays = root.iterfind("Metadata/DisplaySetting/Channels/Channel")
    display = next((each for each in displays if each.get("Id") == channel.get("Id")), None)
    parts = (part for part in (objective, settings, channel, display) if part is not None)
    fields = {field.tag: field.text for part in parts for field in part}
    colour = re.fullmatch("#(?:[0-9a-f]{2})?([0-9a-f]{6})", str(fields.get("Color")).lower())
    return Channel(channel.get("Name", ""), colour and f"#{colour[1]}", optics=optics_from(fields))
