"""Pixel sizes, as files state them and as users type them."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.units import LENGTHS, TIMES, UNITS, unit_named

Spacing = tuple[float, str | None]
"""The distance between pixels along an axis, and its unit."""

_NO_UNIT = ("", "none", "pixel", "pixels", "px", "frame", "frames", "unknown")
_MAX_DRIFT = 0.02  # of the duration. A dropped frame stays within it, and a pause does not.


def calibrated(image: Image, path: Path, stated: Mapping[str, tuple[object, object]]) -> Image:
    """The image with the steps that a file states for some of its axes, less the doubtful ones."""
    steps: dict[str, Spacing] = {}
    for axis, (number, spelled) in stated.items():
        if axis not in image.axes or number is None:
            continue
        size, unit = float(str(number)), unit_named(spelled)
        known = unit in (TIMES if axis == "T" else LENGTHS) or str(spelled).lower() in _NO_UNIT
        if 0 < size < math.inf and known:
            steps[axis] = size, unit
        elif image.sizes[axis] > 1:
            warn_dropped(path, f"its step along {axis} is {size:g} {spelled or ''}".strip())
    return with_spacing(image, steps)


def warn_dropped(path: Path, reason: str) -> None:
    """Say that a calibration is not used."""
    warn(f"The calibration of {path.name} was dropped: {reason}. Set the scale if you know it.")


def warn_if_uneven(image: Image, title: str) -> None:
    """Say that a format gives a step to slices that have none in common."""
    units = dict(zip(image.axes, image.units, strict=True))
    if image.is_oriented and image.sizes.get("Z", 1) > 1 and units["X"] and not units["Z"]:
        warn(
            f"{title} has one distance between slices, and these have none that holds for all. "
            "The first and the last are in their places. `even_slices` puts them all there."
        )


def time_step(path: Path, times: Mapping[int, float]) -> float | None:
    """The mean step between frames, from the times of some by their numbers, if it is steady."""
    numbers, seconds = np.array(list(times)), np.array(list(times.values()))
    if len(times) < 2:
        return None
    step = float((seconds[-1] - seconds[0]) / (numbers[-1] - numbers[0]))
    drift = np.abs(seconds - seconds[0] - step * (numbers - numbers[0])).max()
    if drift > max(step, _MAX_DRIFT * (seconds[-1] - seconds[0])):
        warn_dropped(path, "its frames are unevenly spaced in time")
        return None
    return step


def with_spacing(image: Image, steps: Mapping[str, Spacing]) -> Image:
    """The image with new steps along some axes."""
    spare = {"Y"} if "A" in image.axes and "X" in steps else set()  # A sinogram has no rows.
    if missing := sorted(set(steps) - set(image.axes) - spare):
        raise ValueError(f"The image has no axis {missing[0]}: its axes are {image.axes}.")
    old = zip(image.axes, image.scale, image.units, strict=True)
    scale, units = zip(*(steps.get(axis, (size, unit)) for axis, size, unit in old), strict=True)
    return replace(image.with_geometry(scale, image.translate), units=units)


def parse_spacing(text: str) -> Spacing:
    """A step as a user types it.

    Examples
    --------
    >>> parse_spacing("0.5 um"), parse_spacing("2")
    ((0.5, 'micrometer'), (2.0, None))
    """
    match = re.fullmatch(r"\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*(\D*)", text)
    if not match or not 0 < float(match[1]) < math.inf:
        raise ValueError(f"{text!r} is no step. Give a number above 0 and a unit, like 0.5 mm.")
    unit = unit_named(match[2])
    if unit is None and match[2].strip().lower() not in _NO_UNIT:
        symbols = ", ".join(each.symbol for each in UNITS.values())
        raise ValueError(f"{match[2]!r} is no unit. Use one of {symbols}.")
    return float(match[1]), unit
