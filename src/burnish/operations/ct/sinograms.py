"""Any scan as `(row, angle, column)`, and what is stated or found of its geometry."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from burnish.core import units
from burnish.core.acquisition import Scan
from burnish.core.arrays import Array, Doubles, Floats, sliceable
from burnish.core.image import Image
from burnish.core.parameters import Control

_SAMPLED_ROWS = 3  # that estimates are made from, in case one misses the object
_WIDEST = 16384  # columns. A slice of that side is 1 GB.


def parse_angles(text: str) -> dict[str, float]:
    """A range of angles as users type it.

    Examples
    --------
    >>> parse_angles("360"), parse_angles("-90..90")
    ({'start': 0.0, 'stop': 360.0}, {'start': -90.0, 'last': 90.0})
    """
    first, dots, last = str(text).rpartition("..")
    try:
        return {"start": float(first or 0), "last" if dots else "stop": float(last)}
    except ValueError:
        raise ValueError(f"Give the angles as 180, 360 or FIRST..LAST, not {text!r}.") from None


def parse_rows(text: str) -> list[int]:
    """A row, or a range of rows that leaves out its end.

    Examples
    --------
    >>> parse_rows("7"), parse_rows("10:20")
    ([7, 8], [10, 20])
    """
    start, colon, stop = str(text).partition(":")
    try:
        return [int(start or 0), int(stop) if colon else int(start) + 1]
    except ValueError:
        raise ValueError(f"Give the rows as ROW or START:STOP, not {text!r}.") from None


Angles = Annotated[
    Any,
    Control(
        "In degrees: 180 or 360 for even steps short of that, or FIRST..LAST. "
        "Left out, they are the file's or are found.",
        parse=parse_angles,
    ),
]
Rows = Annotated[
    Any, Control("The detector rows, as ROW or START:STOP. All if left out.", parse=parse_rows)
]
Center = Annotated[
    float | None,
    Control(
        "The column of the axis of rotation, from 0. It is found if left out.",
        estimated=True,
        label="Centre",
    ),
]
Tilt = Annotated[
    float | None,
    Control(
        "The columns that the axis moves from one row to the next. `center` is then that of the "
        "middle row. Left out, it is found with the centre, or is 0 if that is given.",
        (-1, 1),
        advanced=True,
        estimated=True,
    ),
]
Distance = Annotated[
    float | None,
    Control(
        "From the axis, for a fan beam: in the unit of the pixel size, or else in pixels. "
        "Cone beam is not covered.",
        (0, math.inf),
        advanced=True,
    ),
]


@dataclass(frozen=True)
class Sinograms:
    """An image whose axes include A, and the rows of it that are wanted."""

    image: Image
    rows: range

    @classmethod
    def of(cls, image: Image, rows: Any = None) -> Self:
        """Axes that do not name the angle are taken for `(angle, [row,] column)`."""
        if "A" not in image.axes and len(image.axes) <= 3:
            image = replace(image, axes="AYX" if len(image.axes) == 3 else "AX")
        if not set(image.axes) <= set("AYX") or "A" not in image.axes:
            raise ValueError(
                f"A scan has the axes AX or AYX (angle, row, column), not {image.axes}. "
                "Choose one time point and one channel."
            )
        if not 2 <= image.sizes["X"] <= _WIDEST:
            raise ValueError(f"A scan has 2 to {_WIDEST} columns, not {image.sizes['X']}.")
        count = image.sizes.get("Y", 1)
        span = np.asarray((0, count) if rows is None else rows)
        if span.shape != (2,) or span.dtype.kind not in "iu" or not 0 <= span[0] < span[1] <= count:
            raise ValueError(f"`rows` must be a start and a stop from 0 to {count}, not {rows}.")
        return cls(image, range(*span.tolist()))

    @property
    def scan(self) -> Scan:
        """What the file said."""
        return self.image.scan or Scan()

    @cached_property
    def stack(self) -> Array:
        """The pixels as `(row, angle, column)`."""
        data, axes = sliceable(self.image.data), self.image.axes
        data, axes = (data, axes) if "Y" in axes else (data[None], "Y" + axes)
        return data.transpose([axes.index(axis) for axis in "YAX"])

    @property
    def sampled_rows(self) -> list[int]:
        """Spread over the whole detector, so that what is found does not depend on `rows`."""
        places = (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS * len(self.stack)
        return sorted(set(places.astype(int).tolist()))

    @property
    def heights(self) -> Doubles:
        """How many rows each lies past the detector's middle."""
        return np.arange(len(self.stack), dtype=np.float64) - (len(self.stack) - 1) / 2

    @cached_property
    def sample(self) -> Floats:
        """The pixels of the sampled rows."""
        rows = np.stack([self.stack[row] for row in self.sampled_rows])
        return np.asarray(rows).astype(np.float32, copy=False)

    def step(self, axis: str) -> tuple[float, str | None]:
        """The distance between rows or columns, and its unit. A lone row is as high as wide."""
        at = self.image.axes.index(axis if axis in self.image.axes else "X")
        return abs(self.image.scale[at]), self.image.units[at]

    def stated_angles(self, angles: ArrayLike | dict[str, float] | None) -> Doubles | None:
        """The angles that were given, or else the scan's own."""
        count, given = self.stack.shape[1], self.scan.angles if angles is None else angles
        if given is None:
            return None
        if isinstance(given, str) or (np.isscalar(given) and count > 1):
            given = parse_angles(str(given))
        if isinstance(given, dict):
            end = given.get("last", given.get("stop", 180))
            given = np.linspace(given.get("start", 0), end, count, endpoint="last" in given)
        degrees = np.asarray(given, float)
        if degrees.shape != (count,) or not np.isfinite(degrees).all():
            raise ValueError(
                f"There are {degrees.size} angles for {count} views. Give a finite angle for "
                "each, and check that the angle is the first axis."
            )
        if count > 8 and np.ptp(degrees) <= 2.01 * np.pi:
            raise ValueError(
                f"The angles span only {np.ptp(degrees):.2f} degrees, so they look like radians. "
                "Pass `numpy.degrees(angles)`."
            )
        return degrees

    def fan(self, source: float | None, detector: float | None) -> tuple[float, float]:
        """The source's distance in columns at the axis, and how much the fan magnifies."""
        scan, (pitch, unit) = self.scan, self.step("X")
        if scan.beam == "cone":
            raise ValueError(
                "The file declares a cone beam, which Burnish does not cover. Reconstruct it with "
                "a cone-beam tool; `ct.normalize` can still prepare its projections."
            )
        if source is None and detector is None:
            if scan.beam != "fan":
                return math.inf, 1
            millimetre = unit and units.factor("millimeter", unit)
            if millimetre and scan.source_distance and scan.detector_distance is not None:
                source = abs(scan.source_distance) * millimetre
                detector = abs(scan.detector_distance) * millimetre
        if not source or detector is None:
            raise ValueError("A fan beam needs both `source_distance` and `detector_distance`.")
        return (source + detector) / pitch, (source + detector) / source
