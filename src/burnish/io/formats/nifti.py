"""NIfTI 1 and 2. Its first index runs fastest, so `(x, y, z, t)` reads as TZYX with no copy."""

import gzip
import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from burnish.geometry import is_sound
from burnish.image import Image
from burnish.io.axes import as_stored, rearranged, stored_axes
from burnish.io.calibration import calibrated, drop
from burnish.io.export import Export
from burnish.io.formats import stem_of
from burnish.io.gzipped import GzippedPixels
from burnish.io.raw import RawPixels
from burnish.io.record import KEY, record_of, restored
from burnish.io.series import Hold, Series
from burnish.units import factor, unit_named

_SLOTS = "CTZYX"
_SPACE = {"meter": "meter", "millimeter": "mm", "micrometer": "micron"}
_TIME = {"second": "sec", "millisecond": "msec", "microsecond": "usec"}
_COMMENT, _LABELS, _ALIGNED, _LONGEST_IN_1 = 6, 1002, 2, 32767


def series(path: Path) -> list[Series]:
    """The one volume."""
    return [Series(stem_of(path), partial(_load, path))]


def _load(path: Path, hold: Hold) -> Image:
    volume: Any = nibabel.load(path)
    header, body = volume.header, volume.dataobj
    shape, colours = body.shape[::-1], len(body.dtype.names or ())
    pixels = GzippedPixels if path.suffix.lower() == ".gz" else RawPixels
    layout = ((*shape, colours), np.uint8) if colours else (shape, body.dtype)
    data = hold(pixels(path, body.offset, *layout))
    if (body.slope, body.inter) != (1, 0) and not colours:
        real = np.result_type(data.dtype, np.float32)
        data = (data.astype(float) * body.slope + body.inter).astype(real)
    axes = _SLOTS[-len(shape) :].rjust(len(shape), "Q") + "S" * bool(colours)
    space, time = header.get_xyzt_units()
    units = tuple(unit_named(space) if axis in "ZYX" else None for axis in axes)
    if is_sound(volume.affine):
        image = Image(data, axes, units=units, affine=volume.affine)
    else:
        drop(path, "its affine is singular")
        image = Image(data, axes)
    if "T" in axes:
        start = [float(header["toffset"]) * (axis == "T") for axis in axes]
        image = replace(image, translate=tuple(np.add(image.translate, start)))
        image = calibrated(image, path, {"T": (header["pixdim"][4], time)})
    image = replace(image, is_labels=header["intent_code"] == _LABELS and data.dtype.kind in "iu")
    notes = [each.content.rstrip(b"\0") for each in header.extensions if each.code == _COMMENT]
    ours: Any = next(
        (json.loads(note) for note in notes if note.startswith(b'{"%b"' % KEY.encode())), {}
    )
    # Other programs change an affine and keep the comments.
    unmoved = bool(ours) and np.allclose(ours["written_affine"], volume.affine, 1e-5, 1e-9)
    return restored(image, ours.get(KEY), geometry=unmoved)


def write(image: Image, export: Export) -> None:
    """Write NIfTI 1, or 2 where an axis is too long for it."""
    stored = as_stored(image, _SLOTS)
    stored = rearranged(stored, _SLOTS[_SLOTS.index(stored.axes[0]) :])
    dtype = export.type_for(image, float16=np.float32)
    header, affine = _header(stored, dtype)
    record = record_of(image, stored_axes(image.axes, _SLOTS))
    note = json.dumps({KEY: record, "written_affine": affine.tolist()}).encode()
    header.extensions.append(nibabel.nifti1.Nifti1Extension(_COMMENT, note))
    zipped = export.target.suffix.lower() == ".gz"
    export.reserve(stored, dtype, copies=1 + zipped)
    with export.path.open("wb") as file:
        header.write_to(file)
    export.pour_at(header.get_data_offset(), stored, dtype)
    if zipped:
        plain = export.path.rename(export.path.with_name("scratch"))
        with plain.open("rb") as source, gzip.open(export.path, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(source, packed)


def _header(image: Image, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    wide = max(image.shape) > _LONGEST_IN_1
    header: Any = nibabel.Nifti2Header() if wide else nibabel.Nifti1Header()
    header.set_data_shape(image.shape[::-1])
    header.set_data_dtype(dtype)
    units = dict(zip(image.axes, map(unit_named, image.units), strict=True))
    space = units["X"] if units["X"] in _SPACE else "millimeter"
    time = units.get("T") if units.get("T") in _TIME else "second"
    sizes = [factor(units.get(axis, units["X"]), str(space)) for axis in "XYZ"]
    seconds = factor(units.get("T"), str(time))
    affine = np.diag([size or 1 for size in sizes] + [1]) @ image.world_affine()
    header.set_xyzt_units(sizes[0] and _SPACE[str(space)], seconds and _TIME[str(time)])
    header.set_qform(affine, _ALIGNED)
    header.set_sform(affine, _ALIGNED)
    if "T" in image.axes:
        header["pixdim"][4] = image.scale[image.axes.index("T")] * (seconds or 1)
        header["toffset"] = image.translate[image.axes.index("T")] * (seconds or 1)
    header["intent_code"] = _LABELS * image.is_labels
    return header, affine
