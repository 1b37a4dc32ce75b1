"""What a file says of an image beside its pixels and their place."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array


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

    def __post_init__(self) -> None:
        has_color = self.color is None or re.fullmatch("#[0-9a-fA-F]{6}", str(self.color))
        has_limits = self.limits is None or (
            np.shape(self.limits) == (2,) and np.asarray(self.limits).dtype.kind in "iuf"
        )
        if not (isinstance(self.name, str) and has_color and has_limits):
            raise ValueError(
                f"A channel has a name, a colour as #rrggbb and two limits, unlike {self}."
            )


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


class Header(Protocol):
    """What a format's reader keeps of a file, for that format's writer."""

    def within(self, shape: tuple[int, ...], region: tuple[slice, ...]) -> "Header":
        """What holds for a box of the image, which had this shape."""


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """The files behind an image. This can identify a patient, so it is never printed or stored."""

    paths: tuple[Path, ...] = ()
    series: str = ""
    header: "Header | None" = None

    def __repr__(self) -> str:
        return "Source(...)"

    def within(self, shape: tuple[int, ...], region: tuple[slice, ...]) -> "Source":
        """The source of a box of the image, which had this shape."""
        return replace(self, header=self.header and self.header.within(shape, region))

    def fingerprint(self) -> str:
        """A digest that changes when any of the files does."""
        digest = hashlib.sha256(self.series.encode())
        for path in filter(Path.exists, self.paths):  # A layer can outlive its file.
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                status = file.stat()
                digest.update(ascii((str(file), status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()
