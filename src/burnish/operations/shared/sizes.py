"""Sizes as users give them, in pixels or in physical units."""

import math
import numbers
import re
from typing import Any

from burnish.core import units
from burnish.core.image import Image
from burnish.operations.shared.inputs import spatial_axes, spatial_steps

_QUANTITY = re.compile(
    r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*([^\d\s^²³]+)\s*\^?([23²³]?)\s*", re.IGNORECASE
)
_POWERS = {"": 1, "2": 2, "²": 2, "3": 3, "³": 3}


def pixels_in(name: str, size: Any, image: Image) -> float:
    """The number of pixels in an object of some area, volume or diameter.

    Examples
    --------
    >>> import numpy as np
    >>> image = Image(np.zeros((9, 9)), scale=(0.5, 0.5), units=("micrometer",) * 2)
    >>> [round(pixels_in("size", each, image)) for each in (7, "20 um2", "10 µm")]
    [7, 80, 314]
    """
    if _is_number(size):
        return float(size)
    amount, power, steps = _measured(name, size, image)
    if power == 1:
        amount = math.pi / (2 * len(steps)) * amount ** len(steps)  # a disc, or a ball
    elif power != len(steps):
        wanted = "a volume, such as 50 um3" if len(steps) == 3 else "an area, such as 20 um2"
        raise ValueError(
            f"`{name}` must be {wanted}, or a diameter, for this image. It is {size!r}."
        )
    return amount / math.prod(steps)


def pixels_along_x(name: str, length: Any, image: Image) -> float:
    """A length, in pixels along X."""
    if _is_number(length):
        return float(length)
    amount, power, steps = _measured(name, length, image)
    if power != 1:
        raise ValueError(f"`{name}` must be a length, such as 2 um, not {length!r}.")
    return amount / steps[-1]


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and 0 <= float(value) < math.inf


def _measured(name: str, text: Any, image: Image) -> tuple[float, int, tuple[float, ...]]:
    """The amount in the image's own unit, its power, and the steps between pixels."""
    match = _QUANTITY.fullmatch(text) if isinstance(text, str) else None
    if not match or units.unit_named(match[2]) not in units.LENGTHS:
        raise ValueError(
            f"`{name}` must be a number of pixels from 0, or have a unit as in 5 um, not {text!r}."
        )
    steps, unit = spatial_steps(image, spatial_axes(image))
    if not (factor := unit and units.factor(match[2], unit)):
        raise ValueError(
            f"`{name}` is {text!r}, but the image has no pixel size. Set its scale, or give pixels."
        )
    return float(match[1]) * factor ** _POWERS[match[3]], _POWERS[match[3]], steps
