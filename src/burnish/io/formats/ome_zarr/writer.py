"""OME-Zarr with a pyramid. The metadata that makes it an image is written last."""

import math
import re
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

from burnish.core.acquisition import Channel
from burnish.core.arrays import Array, is_lazy
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.regions import Region
from burnish.core.units import LENGTHS, TIMES, unit_named
from burnish.execution.executor import collect_blocks
from burnish.io.axes import as_stored, stored_axes
from burnish.io.conversion import ValueSummary
from burnish.io.export import Export, store_block
from burnish.io.journal import Journal
from burnish.io.pixels import chunks_for, grid_of, lazily
from burnish.io.record import KEY, record_of
from burnish.io.staging import JOURNAL

_AXES = "TCZYX"
_COARSEST_SIDE = 256  # The last level serves as a thumbnail.
_LONGEST_SIDE, _SMALL_PLANE = 2048, 128 * 128  # Larger chunks are slow to view, smaller too many.
_PYRAMID_SIZE = 4 / 3  # 1 + 1/4 + 1/16 + ..., relative to the finest level
_RGBA = ("red", "#ff0000"), ("green", "#00ff00"), ("blue", "#0000ff"), ("alpha", "#ffffff")


def write(image: Image, export: Export) -> None:
    """Write an image, and the labels that go with it."""
    if bad := [name for name in export.labels if not re.fullmatch(r"\w[\w .()\[\]+-]*", name)]:
        raise ValueError(f"{bad[0]!r} cannot name a folder. Rename the labels.")
    metadata = _write_pyramid(image, export, resumable=is_lazy(image.data))
    levels = len(metadata[0]["multiscales"][0]["datasets"])
    for name, labels in export.labels.items():
        dtype = np.dtype(np.int32) if labels.dtype.kind == "f" else None  # OME's are integers.
        part = replace(export, path=export.path / "labels" / name, dtype=dtype, progress=None)
        part.path.parent.mkdir(exist_ok=True)
        _write_metadata(part, *_write_pyramid(labels, part, resumable=False, levels=levels))
    if export.labels:
        _write_metadata(
            replace(export, path=export.path / "labels"), {"labels": [*export.labels]}, {}
        )
    _write_metadata(export, *metadata)


def _write_pyramid(
    image: Image, export: Export, resumable: bool, levels: int = 0
) -> tuple[Any, Any]:
    """Labels must have as many `levels` as their image. At 0 there are as many as are of use."""
    stored, dtype = as_stored(image, _AXES), export.type_for(image)
    data, finest = _in_regular_blocks(stored.data), export.path / "0"
    journal = None
    if resumable:
        settings = (dtype.name, export.ome_version)
        journal = Journal(export.path.with_name(JOURNAL), image, data, settings)
    if journal and journal.resume(lambda region: np.asarray(zarr.open_array(finest)[region])):
        export.reserve(stored, dtype, _PYRAMID_SIZE - len(journal.done) / data.npartitions)
        level = zarr.open_array(finest, mode="r+")
    else:
        shutil.rmtree(export.path, ignore_errors=True)
        export.reserve(stored, dtype, _PYRAMID_SIZE)
        level = _create(finest, data, stored.axes, dtype, export)
    summary = export.write_blocks(
        replace(stored, data=data), _ZarrSink(level, finest), dtype, journal
    )
    if levels and (summary.not_finite or not summary.whole):
        raise ValueError(
            f"The labels {export.path.name!r} are not all whole numbers. Save them as an image."
        )
    # Progress is complete by now, and is still reported so that the write can be cancelled.
    count, complete = 1, Progress.of(export.progress, data.npartitions).part(1, 1)
    while min(level.shape[-2:]) > 1 and (
        count < levels if levels else max(level.shape[-2:]) > _COARSEST_SIDE
    ):
        # Each level is made from the stored one before it, so the filter never runs again.
        data, place = _halved(level, image.is_labels), export.path / str(count)
        level, count = _create(place, data, stored.axes, dtype, export), count + 1
        function = partial(store_block, _ZarrSink(level, place), dtype)
        collect_blocks(function, grid_of(data), [data], complete, export.workers)
    pyramid = _multiscale(stored, count, export.ome_version)
    display = {"image-label": {}} if image.is_labels else {"omero": _omero(image, stored, summary)}
    record = {**record_of(image, stored_axes(image.axes, _AXES)), "written": pyramid}
    return {"multiscales": [pyramid], **display}, {KEY: record}


def _in_regular_blocks(data: Array) -> Array:
    """Blocks that each cover whole chunks of the store, so that no two tasks write one chunk."""
    if isinstance(data, np.ndarray):
        return lazily(data)
    regular = all(set(sizes[:-1]) <= {sizes[0]} and sizes[-1] <= sizes[0] for sizes in data.chunks)
    if regular and max(data.chunksize[-2:]) <= _LONGEST_SIDE:
        return data
    return data.rechunk(chunks_for(data.shape))


def _create(folder: Path, data: Array, axes: str, dtype: np.dtype[Any], export: Export) -> Any:
    *leading, rows, columns = data.chunksize
    # A viewer reads one plane at a time, but tiny planes would make too many files.
    chunks = (*(leading if rows * columns < _SMALL_PLANE else [1] * len(leading)), rows, columns)
    blosc: dict[str, Any] = {"cname": "zstd", "clevel": 1}
    layout: dict[str, Any] = {
        "zarr_format": 3,
        "compressors": BloscCodec(**blosc, shuffle="shuffle"),
        "dimension_names": list(axes.lower()),
    }
    if export.ome_version == "0.4":
        layout = {
            "zarr_format": 2,
            "compressors": {"id": "blosc", "shuffle": 1, **blosc},
            "chunk_key_encoding": {"name": "v2", "separator": "/"},
        }
    return zarr.create_array(
        folder, shape=data.shape, dtype=dtype, chunks=chunks, overwrite=True, **layout
    )


@dataclass(frozen=True)
class _ZarrSink:
    array: Any
    folder: Path

    def __setitem__(self, region: Region, block: NDArray[Any]) -> None:
        if not self.folder.exists():  # Zarr would make it, on this worker's own disk.
            raise FileNotFoundError(f"A worker cannot see {self.folder}. Use a shared disk.")
        self.array[region] = block


def _halved(level: Any, labels: bool) -> Array:
    """Means of 2 x 2 pixels, or one of the four for labels. An odd last row or column is left."""
    *leading, rows, columns = level.chunks
    even = (..., *(slice(size // 2 * 2) for size in level.shape[-2:]))
    chunks = (*leading, *(2 * min(side, _LONGEST_SIDE // 4) for side in (rows, columns)))
    data = da.from_array(level, chunks, name=False)[even]
    if labels:
        return data[..., ::2, ::2]
    halves = (*data.chunks[:-2], *(tuple(n // 2 for n in sizes) for sizes in data.chunks[-2:]))
    real = np.result_type(level.dtype, np.float32)
    return data.map_blocks(_mean_of_four, chunks=halves, meta=np.empty((0,) * data.ndim, real))


def _mean_of_four(block: NDArray[Any]) -> NDArray[Any]:
    quarters = block.astype(np.result_type(block.dtype, np.float32)) / 4
    with np.errstate(invalid="ignore"):  # Opposite infinities have no mean.
        rows = quarters[..., ::2, :] + quarters[..., 1::2, :]
        return np.asarray(rows[..., ::2] + rows[..., 1::2])


def _multiscale(image: Image, count: int, version: str) -> dict[str, Any]:
    axes = []
    for axis, unit in zip(image.axes, map(unit_named, image.units), strict=True):
        kind, known = {"T": ("time", TIMES), "C": ("channel", {})}.get(axis, ("space", LENGTHS))
        axes.append(
            {"name": axis.lower(), "type": kind} | ({"unit": unit} if unit in known else {})
        )
    datasets = []
    for level in range(count):
        scale = np.multiply(image.scale, [2**level if axis in "YX" else 1 for axis in image.axes])
        centre = image.translate + (scale - image.scale) / 2
        steps = [
            {"type": "scale", "scale": scale.tolist()},
            {"type": "translation", "translation": centre.tolist()},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    versioned = {"version": version} if version == "0.4" else {}
    return versioned | {"name": "image", "axes": axes, "datasets": datasets}


def _omero(image: Image, stored: Image, summary: ValueSummary) -> dict[str, Any]:
    count = stored.sizes.get("C", 1)
    channels = stored.channels or (Channel(),) * count
    if "S" in image.axes and "C" not in image.axes:
        channels = tuple(Channel(*pair) for pair in _RGBA[:count])
    low, high = (summary.low, summary.high) if math.isfinite(summary.low) else (0, 1)
    described = []
    for number, channel in enumerate(channels):
        start, end = channel.limits or (low, high)
        described.append(
            {
                "label": channel.name or f"channel {number}",
                "color": (channel.color or "#ffffff")[1:].upper(),
                "window": {"min": low, "max": high, "start": float(start), "end": float(end)},
                "active": True,
            }
        )
    return {"channels": described}


def _write_metadata(export: Export, ome: dict[str, Any], record: dict[str, Any]) -> None:
    old = export.ome_version == "0.4"
    metadata = ome if old else {"ome": {"version": export.ome_version} | ome}
    zarr.open_group(export.path, mode="a", zarr_format=2 if old else 3).attrs.update(
        metadata | record
    )
