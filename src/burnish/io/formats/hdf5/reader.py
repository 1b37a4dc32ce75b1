"""Tomographic scans with their flats, darks and angles, or else every image-like dataset."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from burnish.core.acquisition import Scan
from burnish.core.arrays import Array
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.units import factor
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated
from burnish.io.formats.hdf5.datasets import DatasetPixels, member, text, walk
from burnish.io.record import KEY, restored
from burnish.io.series import NoImageError, Series, ToArray

_PROJECTION, _FLAT, _DARK = 0, 1, 2  # NXtomo's image keys
_IMAGE_KEYS = ("instrument/detector/image_key", "data/image_key")
_BEAM_FIELDS = ("geometry", "beam", "beam_geometry", "beam_type", "beam_shape", "geometry_type")
_FLATS_AND_DARKS = ("data_white", "data_dark")
_INSTRUMENT = "/measurement/instrument"
_PIXEL_SIZE_GROUPS = ("sample", "instrument/detector")

Loader = Callable[[Any, Path, ToArray], Image]


def series(path: Path) -> list[Series]:
    """The file's scans, if it has any, and otherwise its datasets of two dimensions or more."""
    scans: dict[str, Loader] = {}
    arrays: dict[str, Loader] = {}

    with h5py.File(path) as file:
        seen = set()  # One dataset can have several names.
        for name, node in walk(file):
            if node in seen:
                continue
            seen.add(node)
            if isinstance(node, h5py.Dataset):
                if _is_image(node):
                    arrays[name] = _plain
            elif any(key in node for key in _IMAGE_KEYS):
                scans[name] = _nxtomo
            elif name.startswith("exchange") and member(node, "data") is not None:
                scans[name] = _exchange
        if not (found := scans or arrays):
            for name in file:
                member(file, name)  # An entry whose file is missing is the likelier cause.
            raise NoImageError("it has no dataset of two dimensions or more.", path)
    return [Series(name, partial(_load, path, name, loader)) for name, loader in found.items()]


def count_images(path: Path) -> int:
    """How many image-like datasets a file has, not counting flats and darks."""
    with h5py.File(path) as file:
        return len(
            {
                node
                for name, node in walk(file)
                if _is_image(node) and not name.endswith(_FLATS_AND_DARKS)
            }
        )


def _is_image(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and node.ndim > 1 and node.dtype.kind in "biuf"


def _load(path: Path, name: str, loader: Loader, to_array: ToArray) -> Image:
    with h5py.File(path) as file:
        return loader(file[name], path, to_array)


def _plain(dataset: Any, path: Path, to_array: ToArray) -> Image:
    image = Image(to_array(DatasetPixels(dataset)), _declared_axes(dataset))
    sizes = np.ravel(dataset.attrs.get("element_size_um", ()))[::-1]  # as ilastik and Fiji write
    return calibrated(image, path, {a: (n, "um") for a, n in zip("XYZ", sizes, strict=False)})


def _exchange(group: Any, path: Path, to_array: ToArray) -> Image:
    data, file = group["data"], group.file
    axes = _declared_axes(data) or {2: "AX", 3: "AYX"}.get(data.ndim, "")
    image = _calibrated(Image(to_array(DatasetPixels(data)), axes), path, _exchange_steps(file))
    if "A" in image.axes:
        flats, darks = (_frames(member(group, name), axes, to_array) for name in _FLATS_AND_DARKS)
        angles = _degrees(member(group, "theta"))
        if angles is not None and len(angles) != image.sizes["A"]:
            warn(f"{path.name} has {len(angles)} angles for {image.sizes['A']} projections.")
            angles = None
        image = replace(image, scan=Scan(angles, flats, darks, *_beam(file, file.get(_INSTRUMENT))))
    return restored(image, text(file[f"process/{KEY}"]) if f"process/{KEY}" in file else None)


def _frames(dataset: Any, axes: str, to_array: ToArray) -> Array | None:
    if dataset is None or not dataset.size:
        return None
    frames = to_array(DatasetPixels(dataset))
    return np.moveaxis(frames, axes.index("A"), 0) if frames.ndim == len(axes) else frames[None]


def _exchange_steps(file: Any) -> dict[str, Any]:
    """The size of a pixel at the sample. The detector's own is right only where no lens is."""
    lens = member(file, f"{_INSTRUMENT}/objective", f"{_INSTRUMENT}/detection_system/objective")
    steps = {}
    for axis in "XY":
        name = f"pixel_size_{axis.lower()}"
        steps[axis] = member(file, f"{_INSTRUMENT}/detector/actual_{name}")
        if steps[axis] is None and lens is not None:
            steps[axis] = member(lens, "resolution")
        elif steps[axis] is None:
            steps[axis] = member(file, f"{_INSTRUMENT}/detector/{name}")
    return steps


def _nxtomo(entry: Any, path: Path, to_array: ToArray) -> Image:
    data, keys = (
        member(entry, "instrument/detector/data", "data/data"),
        member(entry, *_IMAGE_KEYS)[()],
    )
    if data is None or len(keys) != len(data) or _PROJECTION not in keys:
        raise ValueError("its image keys mark no projections, or do not match its frames.")
    # The control keys also mark the frames that were taken for alignment.
    keys = np.where(entry.get(f"{_IMAGE_KEYS[0]}_control", keys)[()] < 0, -1, keys)
    upright = _unflipping(entry.get("instrument/detector", {}))
    projections, flats, darks = (
        to_array(DatasetPixels(data, np.flatnonzero(keys == key).tolist()))[upright]
        if key in keys
        else None
        for key in (_PROJECTION, _FLAT, _DARK)
    )
    angles = _degrees(member(entry, "sample/rotation_angle", "data/rotation_angle"))
    if angles is not None and len(angles) == len(keys):
        angles = angles[keys == _PROJECTION]
    elif angles is not None and len(angles) != (keys == _PROJECTION).sum():
        raise ValueError(f"it has {len(angles)} angles for {len(keys)} frames.")
    scan = Scan(angles, flats, darks, *_beam(entry, entry.get("instrument")))
    # A fan's magnification is applied later, so it needs the detector's own pixel size.
    groups = _PIXEL_SIZE_GROUPS[1:] if scan.beam == "fan" else _PIXEL_SIZE_GROUPS
    steps = {
        axis: member(entry, *(f"{part}/{axis.lower()}_pixel_size" for part in groups))
        for axis in "XY"
    }
    return _calibrated(Image(projections, "AYX", scan=scan), path, steps)


def _unflipping(detector: Any) -> tuple[slice, ...]:
    """The slices that undo a detector's flips, as the nxtomo package records them.

    Older files have flags. Newer ones have half turns: about y for left and right, about x for up
    and down, and about the beam for both.
    """
    flips = [
        bool(np.ravel(detector[flag][()])[0]) if flag in detector else False
        for flag in ("y_flipped", "x_flipped")
    ]
    rotations = [
        each
        for each in detector.get("transformations", {}).values()
        if text(each.attrs.get("transformation_type", "")) == "rotation"
    ]
    if rotations:
        flips = [False, False]
    for rotation in rotations:
        if (angles := _degrees(rotation)) is not None and np.allclose(angles % 360, 180, atol=0.5):
            x, y, z = np.abs(rotation.attrs["vector"]) > 0.99
            flips = [flips[0] != (x or z), flips[1] != (y or z)]
    return (slice(None), *(slice(None, None, -1 if flip else 1) for flip in flips))


def _declared_axes(dataset: Any) -> str:
    names = text(dataset.attrs.get("axes", "")).upper().replace("THETA", "A")
    letters = names.split(":") if ":" in names else list(names)
    if len(letters) != dataset.ndim:
        return ""
    return known_axes("".join(each if len(each) == 1 else "Q" for each in letters))


def _degrees(dataset: Any) -> NDArray[np.float64] | None:
    if dataset is None:
        return None
    angles = np.ravel(dataset[()]).astype(np.float64)
    return np.degrees(angles) if _unit(dataset).lower().startswith("rad") else angles


def _calibrated(image: Image, path: Path, steps: dict[str, Any]) -> Image:
    stated = {
        axis: (np.ravel(step[()])[0], _unit(step) or "in no stated unit")
        for axis, step in steps.items()
        if step is not None
    }
    return calibrated(image, path, stated)


def _beam(root: Any, instrument: Any) -> tuple[str | None, float | None, float | None]:
    """The declared shape of the beam, and the distances of the source and the detector."""
    words: list[str] = []

    def collect(name: str, node: Any) -> None:
        words.extend(text(node.attrs[field]) for field in _BEAM_FIELDS if field in node.attrs)
        is_field = name.rpartition("/")[2].lower() in _BEAM_FIELDS
        if is_field and isinstance(node, h5py.Dataset) and node.size == 1:
            words.append(text(node))

    collect("", root)
    root.visititems(collect)
    declared = " ".join(words).lower()
    shape = next((each for each in ("cone", "fan", "parallel") if each in declared), None)
    return shape, _distance(instrument, "source"), _distance(instrument, "detector")


def _distance(instrument: Any, part: str) -> float | None:
    dataset = None if instrument is None else instrument.get(f"{part}/distance")
    if dataset is None or not (size := factor(_unit(dataset), "millimeter")):
        return None
    return abs(float(np.ravel(dataset[()])[0])) * size


def _unit(dataset: Any) -> str:
    return text(dataset.attrs.get("units", dataset.attrs.get("unit", "")))
