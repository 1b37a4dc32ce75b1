"""An image's metadata other than its geometry: channels, CT scan, and source files."""

import hashlib
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array
from burnish.core.optics import Optics

# Magenta and green come first, since colour-blind readers can tell those apart.
_DEFAULT_COLOURS = ("#ff00ff", "#00ff00", "#00ffff", "#ffff00", "#ff0000", "#0000ff")


@dataclass(frozen=True)
class Channel:
    """The name, display settings and optics of one channel."""

    name: str = ""
    color: str | None = None
    """The colour of its brightest value, as `#rrggbb`."""
    limits: tuple[float, float] | None = None
    """The values shown darkest and brightest."""
    inverted: bool = False
    """Low values are shown bright, as on X-ray film."""
    optics: Optics | None = None
    """What the file says of the microscope."""

    def __post_init__(self) -> None:
        has_color = self.color is None or re.fullmatch("#[0-9a-fA-F]{6}", str(self.color))
        has_limits = self.limits is None or (
            np.shape(self.limits) == (2,) and np.asarray(self.limits).dtype.kind in "iuf"
        )
        if not (isinstance(self.name, str) and has_color and has_limits):
            raise ValueError(
                f"A channel has a name, a colour as #rrggbb and two limits, unlike {self}."
            )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, for a file's record or a layer's metadata."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        limits, optics = stored.get("limits"), stored.get("optics")
        parts = {"limits": limits and tuple(limits), "optics": optics and Optics(**optics)}
        return cls(**{**stored, **parts})


def with_colours(channels: Sequence[Channel]) -> list[Channel]:
    """Channels that are shown together. Where their file does not tell them apart, colours do."""
    if len(channels) == 1:
        return list(channels)
    differ = len({channel.color for channel in channels}) > 1
    return [
        channel if differ and channel.color else replace(channel, color=colour)
        for channel, colour in zip(channels, itertools.cycle(_DEFAULT_COLOURS))
    ]


@dataclass(frozen=True, eq=False)
class Scan:
    """The angles, flat and dark fields and beam geometry of CT projections."""

    angles: NDArray[np.float64] | None = None
    """In degrees, one for each projection."""
    flats: Array | None = None
    """Frames of the projections' size, stacked along a first axis. So are `darks`."""
    darks: Array | None = None
    beam: str | None = None
    """`"parallel"`, `"fan"` or `"cone"`, where the file declares it."""
    source_distance: float | None = None
    """In millimetres from the axis of rotation. So is `detector_distance`."""
    detector_distance: float | None = None


class Header(Protocol):
    """What a format's reader keeps of a file's header, for its writer and for operations.

    A subclass inherits these defaults, which suit a header that knows none of it.
    """

    @property
    def slice_offsets(self) -> NDArray[np.float64] | None:
        """For uneven slices, how far each lies from where the affine puts it: x, y, z in mm."""
        return None

    def tissue_boxes(self, shape: tuple[int, ...]) -> Sequence[tuple[slice, slice]]:
        """The rows and columns that show ultrasound echoes, in a plane of this shape."""
        return ()

    def within(self, shape: tuple[int, ...], region: tuple[slice, ...]) -> Self:
        """The header after cropping an image of this shape to a region."""
        return self

    def with_slice_offsets(self, offsets: NDArray[np.float64]) -> Self:
        """The header after the affine has changed, so that the slices have these offsets."""
        return self

    def with_even_slices(self, nearest: NDArray[np.intp]) -> Self:
        """The header after resampling to even slices, given the old slice nearest to each."""
        return self


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """The files behind an image. This can identify a patient, so it is never printed or stored."""

    paths: tuple[Path, ...] = ()
    series: str = ""
    header: Header | None = None

    def __repr__(self) -> str:
        return "Source(...)"

    def within(self, shape: tuple[int, ...], region: tuple[slice, ...]) -> Source:
        """The source after cropping an image of this shape to a region."""
        return replace(self, header=self.header and self.header.within(shape, region))

    def fingerprint(self) -> str:
        """A digest that changes when any of the files does."""
        digest = hashlib.sha256(self.series.encode())
        for path in filter(Path.exists, self.paths):  # A layer can outlive its file.
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                status = file.stat()
                digest.update(ascii((str(file), status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()
