"""What NRRD and MetaImage share: ITK's order of axes, its world, and a header of text fields.

That world is LPS in millimetres, where ours is RAS.
"""

import base64
import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.geometry import Matrix, along, in_space, is_sound, join_affine, split_affine
from burnish.core.image import Image
from burnish.core.units import factor
from burnish.io.axes import as_stored, rearranged, stored_axes
from burnish.io.calibration import calibrated, warn_dropped, warn_if_uneven
from burnish.io.record import KEY, record_with_header, restored_by_header

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
_AXES = "TZYXC"
_FIELD_LENGTH = 240  # Some versions of MetaIO cut a longer value short.


class StoredVolume(NamedTuple):
    """An image as these formats hold it."""

    image: Image
    """On some of the axes TZYXC."""
    matrix: Matrix
    """From `(x, y, z)` indices to the file's world."""
    is_in_millimetres: bool
    seconds: float | None
    """The step along T, if it has a unit."""
    record: dict[str, str]
    """Fields for the header."""


def stored_volume(image: Image, title: str) -> StoredVolume:
    """Time is always the fourth axis, and a slice needs a third to have a place in the patient."""
    stored = as_stored(image, _AXES)
    if "Z" not in stored.axes and (image.is_oriented or "T" in stored.axes):
        stored = rearranged(stored, stored.axes.replace("Y", "ZY"))
    warn_if_uneven(stored, title)
    units = dict(zip(stored.axes, stored.units, strict=True))
    across = factor(units["X"], "millimeter")
    sizes = np.array([factor(units.get(axis), "millimeter") or 1 for axis in "XYZ"])
    if image.is_oriented:
        directions, steps, offsets = split_affine(LPS_TO_RAS @ stored.world_affine())
    else:
        directions, steps = np.eye(3), abs(in_space(stored.scale, stored.axes, 1))
        offsets = in_space(stored.translate, stored.axes, 0)
    matrix = join_affine(directions, steps * sizes, offsets * sizes)
    second = factor(units.get("T"), "second")
    text = record_with_header(image, stored_axes(image.axes, _AXES), matrix)
    pieces = textwrap.wrap(base64.b64encode(text.encode()).decode(), _FIELD_LENGTH)
    record = {f"{KEY}_{number:05}": piece for number, piece in enumerate(pieces)}
    seconds = second and abs(stored.scale[0]) * second
    return StoredVolume(stored, matrix, across is not None, seconds, record)


def matrix_of(steps: ArrayLike, origin: ArrayLike) -> Matrix:
    """The 4 x 4 matrix of an origin and a step vector for each axis, in two dimensions or more."""
    columns, start = np.array(steps, float)[:3, :3].T, np.array(origin, float)[:3]
    matrix = np.eye(4)
    matrix[: columns.shape[0], : columns.shape[1]], matrix[: len(start), 3] = columns, start
    if columns.shape == (3, 2):
        normal = np.cross(*columns.T)
        matrix[:3, 2] = normal / (np.linalg.norm(normal) or 1)
    return matrix


def placed(image: Image, path: Path, matrix: Matrix, unit: object, to_ras: Matrix | None) -> Image:
    """The image where a header puts it. Without `to_ras`, the world is not a patient's."""
    if not is_sound(matrix):
        warn_dropped(path, "its axes' steps are zero or parallel")
        return image
    _, steps, offsets = split_affine(matrix)
    sized = calibrated(image, path, {axis: (steps[i], unit) for i, axis in enumerate("XYZ")})
    moved = replace(sized, translate=along(image.axes, offsets, 0))
    return moved if to_ras is None else replace(moved, affine=to_ras @ matrix, space="scanner")


def finished(image: Image, fields: Mapping[str, Any], matrix: Matrix, *, is_rgb: bool) -> Image:
    """The image as we saved it. In other files, 3 or 4 bytes for each pixel are its colour."""
    names = sorted(name for name in fields if re.fullmatch(rf"{KEY}_\d+", name))
    if names:
        text = base64.b64decode("".join(fields[name] for name in names))
        return restored_by_header(image, text, matrix)
    if image.axes.endswith("C") and image.shape[-1] in (3, 4) and (is_rgb or image.dtype == "u1"):
        return replace(image, axes=image.axes[:-1] + "S")
    return image


def data_file(header: Path, name: str) -> Path:
    """The file of pixels that a detached header names."""
    if name.split()[0].upper() == "LIST" or "%" in name:
        raise ValueError("its pixels are spread over many files. Save it again as one file.")
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError("it names pixels outside its own folder. Save it again as one file.")
    if not (path := header.parent / name).is_file():
        raise ValueError(f"its pixels are in {name}, which is missing. Copy that file too.")
    return path
