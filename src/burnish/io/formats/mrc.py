"""MRC 2014, of electron microscopy. Its lengths are in ångströms, and it has no orientation."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from burnish.core.geometry import Matrix, along, in_space
from burnish.core.image import Image
from burnish.core.units import factor
from burnish.io.axes import as_stored, stored_axes
from burnish.io.calibration import calibrated, warn_dropped
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.raw import RawPixels, RawSink
from burnish.io.record import KEY, record_with_header, restored_by_header
from burnish.io.series import Series, ToArray

_AXES = "TZYX"
_NEAREST_TYPES = {
    **dict.fromkeys(("bool", "uint8", "uint32", "uint64"), "uint16"),
    **dict.fromkeys(("int32", "int64"), "int16"),
    **dict.fromkeys(("float16", "float64"), "float32"),
}
_IMAGE_STACK = 0  # the space group of sections that make no volume
_IMOD_STAMP, _IMOD_STAMP_AT = b"IMOD", 152  # The next byte's lowest bit says that bytes are signed.
_LINE_BYTES = 80  # Crystallographic programs read the extended header as such lines.


def _series(path: Path) -> list[Series]:
    """The one image, stack or volume."""
    return [Series(path.stem, partial(_load, path))]


def _load(path: Path, to_array: ToArray) -> Image:
    from mrcfile import mrcfile, utils

    # Many microscopes leave out the stamps that MRC 2014 asks for.
    with mrcfile.MrcFile(path, permissive=True, header_only=True) as file:
        header, extension = file.header, np.asarray(file.extended_header).tobytes()
    shape, dtype = utils.data_shape_from_header(header), utils.data_dtype_from_header(header)
    imod = header.tobytes()[_IMOD_STAMP_AT:]
    if dtype == np.int8 and imod.startswith(_IMOD_STAMP) and not imod[len(_IMOD_STAMP)] & 1:
        dtype = np.dtype(np.uint8)
    data = to_array(RawPixels(path, header.nbytes + int(header.nsymbt), shape, dtype))
    order = [int(header[name]) for name in ("maps", "mapr", "mapc")]
    letters = "".join("XYZ"[i - 1] for i in order) if sorted(order) == [1, 2, 3] else "ZYX"
    axes = f"T{letters}"[-len(shape) :] if len(shape) > 2 else "YX"
    image, (steps, origin) = Image(data, axes), _geometry(header, letters)
    if any(angle not in (0, 90) for angle in header.cellb.item()):
        warn_dropped(path, "its cell is not rectangular")
    else:
        stated = {axis: (step, "Å") for axis, step in zip("XYZ", steps, strict=True) if step}
        image = replace(calibrated(image, path, stated), translate=along(axes, origin, 0))
    is_stack = header.ispg == _IMAGE_STACK and axes == "ZYX"
    if extension.startswith(b'{"%b"' % KEY.encode()):
        image = replace(image, axes="TYX", units=(None, *image.units[1:])) if is_stack else image
        return restored_by_header(image, extension, [steps, origin])
    return replace(image, axes="QYX" if is_stack else axes.replace("T", "Q"))


def _geometry(header: Any, letters: str) -> tuple[Matrix, Matrix]:
    """The steps and the origin along x, y and z. Older files give the first voxel's number."""
    counts = np.array([header.mx, header.my, header.mz])
    steps = np.divide(header.cella.item(), counts, out=np.zeros(3), where=counts > 0)
    steps = np.array([float(f"{step:.7g}") for step in steps])  # The header holds float32.
    first = in_space([header.nzstart, header.nystart, header.nxstart], letters, 0)
    origin = np.nan_to_num(header.origin.item())
    return steps, origin if origin.any() else np.nan_to_num(first * steps)


def _write(image: Image, export: Export) -> None:
    """Write the header, the pixels, and then their range, by which viewers set the contrast."""
    import mrcfile

    stored = as_stored(image, _AXES)
    is_numbering = image.is_labels and export.dtype is None
    dtype = np.dtype(np.uint16) if is_numbering else export.type_for(image, **_NEAREST_TYPES)
    sizes = [factor(unit, "angstrom") or 0 for unit in stored.units]
    steps = abs(in_space(np.multiply(stored.scale, sizes).tolist(), stored.axes, 0))
    origin = in_space(np.multiply(stored.translate, sizes).tolist(), stored.axes, 0)
    text = record_with_header(image, stored_axes(image.axes, _AXES), [steps, origin])
    extension = text.ljust(math.ceil(len(text) / _LINE_BYTES) * _LINE_BYTES).encode()
    export.reserve(stored, dtype)
    mode = mrcfile.utils.mode_from_dtype(dtype)
    with mrcfile.new_mmap(
        export.path,
        stored.shape,
        mode,
        overwrite=True,
        extended_header=np.frombuffer(extension, "V1"),
        exttyp=b"MRCO",
    ) as file:
        if stored.axes == "TYX":
            file.set_image_stack()
        file.voxel_size, file.header.origin = tuple(steps), tuple(origin)
        header = file.header.copy()
    sink = RawSink(export.path, header.nbytes + len(extension), stored.shape)
    summary = export.write_blocks(stored, sink, dtype)
    if summary.low <= summary.high:
        limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        header.dmin, header.dmax = np.clip([summary.low, summary.high], limits.min, limits.max)
        header.dmean = np.nextafter(header.dmin, -np.inf) - 1  # Below the range means unknown.
    with export.path.open("r+b") as written:
        written.write(header.tobytes())


FORMAT = Format(
    title="MRC",
    endings=(".mrc",),
    read_only_endings=(".mrcs",),
    series=_series,
    write=_write,
    keeps_format_in_batch=True,
)
