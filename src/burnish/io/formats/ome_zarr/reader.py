"""The images in a Zarr store."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from burnish.core.acquisition import Channel
from burnish.core.image import Image
from burnish.core.regions import Region
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated
from burnish.io.folder import natural_order
from burnish.io.formats import stem_of
from burnish.io.formats.ome_zarr import is_store
from burnish.io.pixels import Pixels, lazily
from burnish.io.record import KEY, restored
from burnish.io.series import NoImageError, Series, ToArray, errors_naming

_NEWEST_VERSION = (0, 5)
_MAX_DEPTH = 8  # of nested groups, so that a looping link ends the search
_METADATA = ("zarr.json", ".zgroup", ".zarray", ".zattrs", ".zmetadata", ".DS_Store")
_CHUNK = re.compile(r"c?[\d.]*")
_LETTERS = {"time": "T", "channel": "C", "angle": "A", "theta": "A"}


def series(path: Path) -> list[Series]:
    """Each multiscale image with its labels, wherever it lies, and each plain array."""
    store = path if path.is_dir() else path.parent
    if not (found := list(_search(store, store, attached=False))):
        raise NoImageError("it has no array of two dimensions or more.", path)
    return found


def other_contents(folder: Path, labels: Collection[str]) -> str:
    """Something in a store that is no part of its one image or of the named labels, or nothing."""
    if not is_store(folder):
        return next(folder.iterdir()).name
    with errors_naming(folder):
        node = zarr.open(folder, mode="r")
        pyramids = [] if isinstance(node, zarr.Array) else _ome(node).get("multiscales", [])[:1]
        levels = {Path(level["path"]).parts[0] for each in pyramids for level in each["datasets"]}
    for entry in _contents(folder):
        if entry.name == "labels" and pyramids and entry.is_dir():
            if kept := [each.name for each in _contents(entry) if each.name not in labels]:
                return f"labels/{kept[0]}"
        elif not (
            _CHUNK.fullmatch(entry.name) if isinstance(node, zarr.Array) else entry.name in levels
        ):
            return entry.name
    return ""


def _contents(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.name not in _METADATA)


def _search(store: Path, folder: Path, attached: bool) -> Iterator[Series]:
    inside = folder.relative_to(store)
    if not is_store(folder) or len(inside.parts) > _MAX_DEPTH:
        return
    node, name = zarr.open(folder, mode="r"), inside.as_posix() if inside.parts else ""
    name = name or stem_of(store)
    if isinstance(node, zarr.Array):
        if node.ndim > 1:
            yield Series(name, partial(_load_plain, folder), (folder,))
    elif "multiscales" in _ome(node):
        yield Series(name, partial(_load, folder, attached), (folder,), attached)
        yield from _search(store, folder / "labels", attached=True)
    else:
        children = [each for each in folder.iterdir() if each.is_dir()]
        for child in sorted(children, key=natural_order):
            yield from _search(store, child, attached)


def _ome(group: Any) -> Any:
    """A group's OME metadata, which 0.5 moved under a key."""
    metadata = group.attrs.get("ome", group.attrs)
    version = str(
        metadata.get("version") or metadata.get("multiscales", [{}])[0].get("version", "0.4")
    )
    if tuple(int(part) for part in re.findall(r"\d+", version)[:2]) > _NEWEST_VERSION:
        raise ValueError(f"it is OME-Zarr {version}, newer than 0.5. Upgrade napari-burnish.")
    return metadata


def _load_plain(folder: Path, to_array: ToArray) -> Image:
    pixels = _ZarrPixels(folder)
    names: Any = getattr(pixels.array.metadata, "dimension_names", None)
    names = names or pixels.array.attrs.get("_ARRAY_DIMENSIONS")
    return Image(to_array(pixels), _axes([{"name": name} for name in names]) if names else "")


def _load(folder: Path, attached: bool, to_array: ToArray) -> Image:
    group = zarr.open_group(folder, mode="r")
    metadata = _ome(group)
    pyramid = metadata["multiscales"][0]
    places = [folder / level["path"] for level in pyramid["datasets"]]
    if not all(place.resolve().is_relative_to(folder.resolve()) for place in places):
        raise ValueError("one of its levels lies outside the store.")
    finest = to_array(_ZarrPixels(places[0]))
    levels = (finest, *(lazily(_ZarrPixels(place)) for place in places[1:]))
    declared = pyramid.get("axes", "tczyx"[-finest.ndim :])
    declared = [{"name": each} if isinstance(each, str) else each for each in declared]
    scale, translate = np.ones(finest.ndim), np.zeros(finest.ndim)
    for scope in (pyramid["datasets"][0], pyramid):
        for step in scope.get("coordinateTransformations", ()):
            scale, translate = scale * step.get("scale", 1), translate * step.get("scale", 1)
            translate += step.get("translation", 0)
    image = Image(
        finest,
        _axes(declared),
        translate=tuple(translate),
        levels=levels if len(levels) > 1 else (),
        channels=tuple(map(_channel, metadata.get("omero", {}).get("channels", ()))),
        is_labels=attached or "image-label" in metadata,
    )
    steps = zip(image.axes, scale, declared, strict=True)
    stated = {axis: (size, each.get("unit")) for axis, size, each in steps if axis != "Q"}
    record: Any = group.attrs.get(KEY)
    unmoved = bool(record) and record.get("written") == pyramid
    return restored(calibrated(image, folder, stated), record, geometry=unmoved)


def _axes(declared: list[Any]) -> str:
    def letter(axis: Any) -> str:
        name = str(axis["name"]).lower()
        own = name.upper() if len(name) == 1 else _LETTERS.get(name, "Q")
        return _LETTERS.get(axis.get("type"), own)

    letters = [letter(axis) for axis in declared]
    if "X" not in letters:  # Axes of space may go by any names.
        spatial = [i for i, axis in enumerate(declared) if axis.get("type") == "space"]
        for i, own in zip(reversed(spatial), "XYZ", strict=False):
            letters[i] = own
    return known_axes("".join(letters))


def _channel(metadata: Any) -> Channel:
    window, colour = (
        metadata.get("window", {}),
        str(metadata.get("color")).removeprefix("#").lower(),
    )
    return Channel(
        str(metadata.get("label") or ""),
        f"#{colour}" if re.fullmatch("[0-9a-f]{6}", colour) else None,
        (window["start"], window["end"]) if {"start", "end"} <= set(window) else None,
    )


class _ZarrPixels(Pixels):
    def __init__(self, folder: Path) -> None:
        self.array = zarr.open_array(folder, mode="r")
        header = folder / (".zarray" if self.array.metadata.zarr_format == 2 else "zarr.json")
        super().__init__(header, self.array.shape, self.array.dtype, self.array.chunks)

    def read(self, region: Region) -> NDArray[Any]:
        return np.asarray(self.array[region])
