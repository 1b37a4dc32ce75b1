"""Data Exchange, with contiguous datasets: HDF5 takes one writer, but their bytes take many."""

from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from burnish.core.acquisition import Scan
from burnish.core.image import Image
from burnish.core.units import UNITS, unit_named
from burnish.io.axes import rearranged
from burnish.io.export import Export
from burnish.io.record import KEY, record_text


def write(image: Image, export: Export) -> None:
    """Write the pixels, and a scan's flats, darks, angles and geometry."""
    stored = rearranged(image, "AYX") if set(image.axes) - {"Y"} == {"A", "X"} else image
    scan, dtype = image.scan or Scan(), export.type_for(image)
    parts = {"data": (stored, dtype)}
    for name, frames in (("data_white", scan.flats), ("data_dark", scan.darks)):
        if frames is not None:
            part = Image(frames[:, None] if frames.ndim == 2 else frames, "AYX")
            parts[name] = part, part.dtype
    export.reserve(stored, dtype)
    with h5py.File(export.path, "w") as file:
        file["implements"] = "exchange:measurement:process"
        file[f"process/{KEY}"] = record_text(image, image.axes)
        _describe(file, stored, scan)
        offsets = {name: _allocate(file["exchange"], name, *part) for name, part in parts.items()}
    for name, (part, kind) in parts.items():
        job = export if name == "data" else replace(export, progress=None)
        job.write_raw(offsets[name], part, kind)


def _allocate(group: Any, name: str, image: Image, dtype: np.dtype[Any]) -> int:
    settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    settings.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    dataset = group.create_dataset(name, image.shape, dtype, dcpl=settings, fill_time="never")
    theta = name.replace("data", "theta")
    dataset.attrs["axes"] = ":".join(theta if axis == "A" else axis.lower() for axis in image.axes)
    return int(dataset.id.get_offset())


def _describe(file: Any, image: Image, scan: Scan) -> None:
    exchange, instrument = map(file.create_group, ("exchange", "measurement/instrument"))

    def put(group: Any, name: str, value: Any, unit: str) -> None:
        if value is not None:
            group.create_dataset(name, data=value).attrs["units"] = unit

    put(exchange, "theta", scan.angles, "degrees")
    put(instrument, "source/distance", scan.source_distance, "mm")
    put(instrument, "detector/distance", scan.detector_distance, "mm")
    if scan.beam:
        instrument["beam_geometry"] = scan.beam
    for axis, size, unit in zip(image.axes, image.scale, map(unit_named, image.units), strict=True):
        if axis in "YX" and unit:
            symbol = UNITS[unit].symbol.replace("µ", "u")
            put(instrument, f"detector/actual_pixel_size_{axis.lower()}", abs(size), symbol)
