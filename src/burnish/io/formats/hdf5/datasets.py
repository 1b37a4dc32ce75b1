"""The pixels and small values of an HDF5 file."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from burnish.core.regions import Region
from burnish.io.pixels import Pixels

_MAX_DEPTH = 16  # of groups and virtual datasets, which can refer to each other in a loop


class DatasetPixels(Pixels):
    """A dataset, or some of the frames along its first axis."""

    def __init__(self, dataset: Any, frames: Sequence[int] | None = None) -> None:
        self._name, self._frames = dataset.name, frames
        shape = dataset.shape if frames is None else (len(frames), *dataset.shape[1:])
        piece = _checked(dataset).chunks or ()
        super().__init__(Path(dataset.file.filename), shape, dataset.dtype, piece)

    def read(self, region: Region) -> NDArray[Any]:
        """The region."""
        _load_filters()  # This may be a cluster's worker.
        with h5py.File(self.path) as file:
            dataset = file[self._name]
            if self._frames is None:
                return np.asarray(dataset[region])
            return np.stack([dataset[(frame, *region[1:])] for frame in self._frames[region[0]]])


@cache
def _load_filters() -> str:
    """Register hdf5plugin's filters. Returns a message if it is installed but broken."""
    try:
        import hdf5plugin  # noqa: F401
    except ModuleNotFoundError:
        pass
    except (ImportError, OSError) as error:
        return f"The hdf5plugin package that has it is broken ({error}). "
    return ""


def _checked(dataset: Any, depth: int = 0) -> Any:
    """Refuse what HDF5 would read as zeros, or could not decompress."""
    _load_filters()
    settings = dataset.id.get_create_plist()
    for code, *_, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise ValueError(
                f"it needs the compression filter {text(name)[:40] or code}. {_load_filters()}"
                'Install it with pip install "napari-burnish[hdf5plugin]".'
            )
    here, parts = (
        Path(dataset.file.filename),
        dataset.virtual_sources() if dataset.is_virtual else (),
    )
    for file_name, name in {(part.file_name, part.dset_name) for part in parts}:
        places = (here.parent / file_name, here.parent / Path(file_name).name)
        source = here if file_name == "." else next(filter(os.path.exists, places), None)
        with h5py.File(source) if source else contextlib.nullcontext({}) as file:
            if name not in file or depth > _MAX_DEPTH:
                raise ValueError(
                    f"its virtual dataset {dataset.name} takes pixels from {name} in {file_name}, "
                    "which is missing. Put that file beside this one."
                )
            _checked(file[name], depth + 1)
    return dataset


def walk(group: Any, inside: str = "", above: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
    """All that lies in a group, with its name. Unlike `visititems`, this follows external links."""
    for name in group:
        if isinstance(group.get(name, getlink=True), h5py.SoftLink):
            continue
        node = group.get(name)
        if node is not None and node not in above:
            yield inside + name, node
            if isinstance(node, h5py.Group) and len(above) < _MAX_DEPTH:
                yield from walk(node, f"{inside}{name}/", (*above, group))


def member(group: Any, *names: str) -> Any:
    """The first of some members that a group has, or None. A broken link is refused."""
    for name in names:
        if (found := group.get(name)) is not None:
            return found
        if isinstance(link := group.get(name, getlink=True), h5py.ExternalLink):
            raise ValueError(f"its {name} lies in {link.filename}, which is missing.")
    return None


def text(value: Any) -> str:
    """A string attribute or dataset, however it was stored."""
    first = next(iter(np.ravel(value[()] if isinstance(value, h5py.Dataset) else value)), "")
    return first.decode(errors="replace") if isinstance(first, bytes) else str(first)
