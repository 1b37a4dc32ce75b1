"""What is found out about a scan from a few of its rows, and what the user is told of that."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.errors import warn
from burnish.operations.ct.sinograms import Sinograms
from burnish.tomography.center import UNSURE, find_angles, find_geometry
from burnish.tomography.gaps import bridged
from burnish.tomography.geometry import Geometry
from burnish.tomography.screening import Screening

_LISTED_RUNS = 8  # of bad views, in a message


@dataclass(frozen=True)
class Survey:
    """A scan's faults, and the geometry of its good views."""

    screening: Screening
    geometry: Geometry
    angles: Doubles
    """Of all the views."""
    are_angles_assumed: bool
    center_error: float

    @classmethod
    def of(
        cls,
        scan: Sinograms,
        sample: Floats,
        screening: Screening,
        stated: Doubles | None,
        center: float | None = None,
        tilt: float | None = None,
        source: float = math.inf,
    ) -> Self:
        """Find what is not given, from the sampled rows as mended line integrals."""
        width, error = sample.shape[2], 0.0
        if center is not None and not 0 <= center <= width - 1:
            raise ValueError(f"`center` must be a column from 0 to {width - 1}, not {center}.")
        if stated is not None and center is not None and math.isinf(source):
            angles, geometry = stated, Geometry(stated[~screening.bad], center)
        else:
            sample, good = bridged(sample), ~screening.bad
            angles = find_angles(sample, source) if stated is None else stated
            heights = scan.heights[scan.sampled_rows]
            geometry, error = find_geometry(sample[:, good], heights, angles[good], center, source)
        if tilt is not None:
            geometry = replace(geometry, tilt=tilt)
            ends = geometry.center + tilt * scan.heights[[0, -1]]
            if ends.min() < 0 or ends.max() > width - 1:
                raise ValueError(
                    f"A `tilt` of {tilt} columns a row takes the axis off the detector."
                )
        return cls(screening, geometry, angles, stated is None, error)

    def centers(self, scan: Sinograms) -> Doubles:
        """The axis's column in each detector row."""
        return self.geometry.center + self.geometry.tilt * scan.heights

    def measured(self) -> dict[str, Any]:
        """What a step records."""
        axis = {"center": self.geometry.center, "tilt": self.geometry.tilt}
        return axis | {"angle_range": self.angles[[0, -1]]} | measured_faults(self.screening)

    def report(self) -> None:
        """Say what was left out, and what is a guess."""
        report_bad_views(self.screening, "left out")
        if self.are_angles_assumed:
            first, last = self.angles[[0, -1]]
            warn(f"No angles were given, so they are taken as even from {first:g} to {last:.5g}.")
        if self.center_error > UNSURE:
            warn(
                f"The centre is unsure, and was taken as column {self.geometry.center:.1f}. If "
                "edges are doubled, give `center`. Sweep centre, in the widget, helps to choose it."
            )


def measured_faults(screening: Screening) -> dict[str, Any]:
    """The bad views, and by what share the beam fell from its brightest, where there are such."""
    measured: dict[str, Any] = {}
    if screening.bad.any():
        measured["bad_views"] = np.flatnonzero(screening.bad).tolist()
    if screening.drift is not None:
        measured["beam_drift"] = 1 - math.exp(-np.ptp(screening.drift[~screening.bad]))
    return measured


def report_bad_views(screening: Screening, treatment: str) -> None:
    """Name the views that are not used, if there are any."""
    if screening.bad.any():
        views = in_runs(np.flatnonzero(screening.bad).tolist())
        warn(f"Views that are blank, or unlike all the others, were {treatment}: {views}.")


def in_runs(numbers: list[int]) -> str:
    """Rising numbers in few words.

    Examples
    --------
    >>> in_runs([0, 70, 71, 72])
    '0, 70 to 72'
    """
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    words = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    others = sum(map(len, runs[_LISTED_RUNS:]))
    return ", ".join(words[:_LISTED_RUNS]) + (f" and {others} more" if others else "")
