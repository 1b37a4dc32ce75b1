"""What a file says of an image beside its pixels and their place."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Array


@dataclass(frozen=True)
class Channel:
    """How one channel is called and shown."""

    name: str = ""
    color: str | None = None
    """The colour of its brightest value, as `#rrggbb`."""
    limits: tuple[float, float] | None = None
    """The values shown darkest and brightest."""
    inverted: bool = False
    """Low values are shown bright, as on X-ray film."""


@dataclass(frozen=True, eq=False)
class Scan:
    """What goes with CT projections."""

    angles: NDArray[np.float64] | None = None
    """In degrees, one for each projection."""
    flats: Array | None = None
    darks: Array | None = None
    """Like `flats`, frames of the projections' size, stacked along a first axis."""
    beam: str | None = None
    """`"parallel"`, `"fan"` or `"cone"`, where the file declares it."""
    source_distance: float | None = None
    detector_distance: float | None = None
    """Like `source_distance`, in millimetres from the axis of rotation."""


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """The files behind an image. This can identify a patient, so it is never printed or stored."""

    paths: tuple[Path, ...] = ()
    series: str = ""
    header: Any = None
    """A DICOM source's frames, for the DICOM writer alone."""

    def __repr__(self) -> str:
        return "Source(...)"

    def fingerprint(self) -> str:
        """A digest that changes when any of the files does."""
        digest = hashlib.sha256(self.series.encode())
        for path in filter(Path.exists, self.paths):  # A layer can outlive its file.
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                status = file.stat()
                digest.update(ascii((str(file), status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()
