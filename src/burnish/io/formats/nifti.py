"""NIfTI 1 and 2. Its first index runs fastest, so `(x, y, z, t)` reads as TZYX with no copy.

nibabel is slow to import, so the functions that need it import it.
"""

import gzip
import json
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from burnish.core.acquisition import Header, Source
from burnish.core.geometry import is_sound, split_affine
from burnish.core.image import SPACES, Image
from burnish.core.units import factor, unit_named
from burnish.io.axes import as_stored, rearranged, stored_axes
from burnish.io.calibration import calibrated, warn_dropped, warn_if_uneven
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.formats import stem_of
from burnish.io.gzipped import GzippedPixels
from burnish.io.raw import RawPixels
from burnish.io.record import KEY, record_of, restored
from burnish.io.series import Series, ToArray

_AXES = "CTZYX"
_SPACE = {"meter": "meter", "millimeter": "mm", "micrometer": "micron"}
_TIME = {"second": "sec", "millisecond": "msec", "microsecond": "usec"}
_COMMENT_CODE, _LABEL_INTENT, _NIFTI1_MAX_LENGTH = 6, 1002, 32767
_SLICE_TIMING = ("slice_code", "slice_start", "slice_end", "slice_duration")


@dataclass(frozen=True, eq=False)
class _NiftiHeader(Header):
    """A source's header, of which only numbers are written again. Its text may name a patient."""

    header: Any

    def restore_timing(self, header: Any, shape: tuple[int, ...]) -> None:
        """The directions of encoding, and the slices' timing if all the slices are still there."""
        header["dim_info"], axis = self.header["dim_info"], self.header.get_dim_info()[2]
        if axis is None or shape[axis : axis + 1] == self.header.get_data_shape()[axis : axis + 1]:
            for name in _SLICE_TIMING:
                header[name] = self.header[name]


def _series(path: Path) -> list[Series]:
    """The one volume."""
    return [Series(stem_of(path), partial(_load, path))]


def _load(path: Path, to_array: ToArray) -> Image:
    import nibabel

    volume: Any = nibabel.load(path)
    header, body = volume.header, volume.dataobj
    shape, colours = body.shape[::-1], len(body.dtype.names or ())
    pixels = GzippedPixels if path.suffix.lower() == ".gz" else RawPixels
    layout = ((*shape, colours), np.uint8) if colours else (shape, body.dtype)
    data = to_array(pixels(path, body.offset, *layout))
    if (body.slope, body.inter) != (1, 0) and not colours:
        real = np.result_type(data.dtype, np.float32)
        data = (data.astype(float) * body.slope + body.inter).astype(real)
    axes = _AXES[-len(shape) :].rjust(len(shape), "Q") + ("S" if colours else "")
    image = _with_geometry(
        Image(data, axes, source=Source(header=_NiftiHeader(header))), volume, path
    )
    if "T" in axes:
        start = [float(header["toffset"]) if axis == "T" else 0 for axis in axes]
        image = replace(image, translate=tuple(np.add(image.translate, start)))
        image = calibrated(image, path, {"T": (header["pixdim"][4], header.get_xyzt_units()[1])})
    image = replace(
        image, is_labels=header["intent_code"] == _LABEL_INTENT and data.dtype.kind in "iu"
    )
    comments = [
        each.content.rstrip(b"\0") for each in header.extensions if each.code == _COMMENT_CODE
    ]
    saved: Any = next(
        (
            json.loads(comment)
            for comment in comments
            if comment.startswith(b'{"%b"' % KEY.encode())
        ),
        {},
    )
    # Other programs change an affine and keep the comments.
    is_unmoved = not image.is_oriented or (
        bool(saved) and np.allclose(saved["written_affine"], volume.affine, 1e-5, 1e-9)
    )
    recorded = restored(image, saved.get(KEY), geometry=is_unmoved)
    orientation_was_cleared = recorded.is_oriented and not image.is_oriented
    return replace(recorded, space="unknown") if orientation_was_cleared else recorded


def _with_geometry(image: Image, volume: Any, path: Path) -> Image:
    """With codes of 0 a file has a voxel size alone. nibabel's affine is then its own guess."""
    header = volume.header
    unit, code = (
        unit_named(header.get_xyzt_units()[0]),
        int(header["sform_code"] or header["qform_code"]),
    )
    if not code:
        return calibrated(
            image,
            path,
            {axis: (size, unit) for axis, size in zip("XYZ", header["pixdim"][1:4], strict=True)},
        )
    if not is_sound(volume.affine):
        warn_dropped(path, "its affine is singular")
        return image
    units = tuple(unit or "millimeter" if axis in "ZYX" else None for axis in image.axes)
    return Image(
        image.data,
        image.axes,
        units=units,
        affine=volume.affine,
        source=image.source,
        space=SPACES[code],
    )


def _write(image: Image, export: Export) -> None:
    """Write NIfTI 1, or 2 where an axis is too long for it."""
    import nibabel

    stored = as_stored(image, _AXES)
    stored = rearranged(stored, _AXES[_AXES.index(stored.axes[0]) :])
    dtype = export.type_for(image, float16=np.float32)
    header, affine = _header(stored, dtype)
    record = record_of(image, stored_axes(image.axes, _AXES))
    comment = json.dumps({KEY: record, "written_affine": affine.tolist()}).encode()
    header.extensions.append(nibabel.nifti1.Nifti1Extension(_COMMENT_CODE, comment))
    zipped = export.target.suffix.lower() == ".gz"
    export.reserve(stored, dtype, copies=2 if zipped else 1)
    with export.path.open("wb") as file:
        header.write_to(file)
    export.write_raw(header.get_data_offset(), stored, dtype)
    if zipped:
        plain = export.path.rename(export.path.with_name("scratch"))
        with plain.open("rb") as source, gzip.open(export.path, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(source, packed)


def _header(image: Image, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    import nibabel

    wide = max(image.shape) > _NIFTI1_MAX_LENGTH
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
    header["pixdim"][1:4] = np.linalg.norm(affine[:3, :3], axis=0)
    original = image.source.header if image.source else None
    if image.is_oriented:
        _orient(
            header,
            affine,
            SPACES.index(image.space),
            original if isinstance(original, _NiftiHeader) else None,
        )
    warn_if_uneven(image, "NIfTI")
    if isinstance(original, _NiftiHeader):
        original.restore_timing(header, image.shape[::-1])
    if "T" in image.axes:
        header["pixdim"][4] = image.scale[image.axes.index("T")] * (seconds or 1)
        header["toffset"] = image.translate[image.axes.index("T")] * (seconds or 1)
    header["intent_code"] = _LABEL_INTENT if image.is_labels else 0
    return header, affine


def _orient(header: Any, affine: Any, code: int, source: _NiftiHeader | None) -> None:
    """A source keeps its two codes, and its qform stays as far from its sform as it was."""
    sform_code, qform, qform_code = code, affine, code
    if source and int(source.header["sform_code"] or source.header["qform_code"]) == code:
        sform_code, qform_code = int(source.header["sform_code"]), int(source.header["qform_code"])
        if sform_code and qform_code:
            qform = source.header.get_qform() @ np.linalg.inv(source.header.get_sform()) @ affine
    directions = split_affine(qform)[0]
    if not np.allclose(directions.T @ directions, np.eye(3), atol=1e-4):
        sform_code, qform_code = code, 0  # A qform cannot hold a shear.
    if qform_code:
        header.set_qform(qform, qform_code)
    header.set_sform(affine, sform_code)


FORMAT = Format(title="NIfTI", endings=(".nii.gz", ".nii"), series=_series, write=_write)
