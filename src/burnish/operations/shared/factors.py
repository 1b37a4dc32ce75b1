"""The `factor` parameter of upscaling: as it is typed, and what it means along each axis."""

import numbers
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any

from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control, number_or_word
from burnish.operations.shared.inputs import spatial_axes, spatial_steps

WHOLE_FACTORS = (2, 3, 4)
_MOST = 16  # along an axis: slices of 5 mm on pixels of 0.3 mm
_MOST_IN_ALL = 64
_NEARLY_CUBIC = 1.05  # A side that is longer by less than this is not worth resampling.
_LARGEST_DENOMINATOR = 100  # so that a voxel size in float32 still gives a whole factor


def parse_factor(text: str) -> Any:
    """Typed text as a `factor` argument.

    Examples
    --------
    >>> parse_factor("3"), parse_factor("Isotropic"), parse_factor("z=2.5, yx=2")
    (3, 'isotropic', {'Z': 2.5, 'Y': 2, 'X': 2})
    """

    def value(words: str) -> float | str:
        parsed = number_or_word(words.strip())
        return int(parsed) if isinstance(parsed, float) and parsed.is_integer() else parsed

    if "=" not in str(text):
        return value(str(text))
    parts = (part.partition("=") for part in text.split(","))
    return {axis: value(times) for axes, _, times in parts for axis in axes.strip().upper()}


Factor = Annotated[
    Any,
    Control(
        "2, 3 or 4 enlarges each plane. z=3 makes slices three times thinner, and isotropic "
        "makes the voxels cubic.",
        parse=parse_factor,
    ),
]


def factors_for(factor: Any, image: Image) -> dict[str, int | Fraction]:
    """The factor along the two axes of a plane, after the slices' axis if it is a volume."""
    plane = plane_axes(image.axes)
    if isinstance(factor, numbers.Real) and factor in WHOLE_FACTORS:
        return dict.fromkeys(plane, round(float(factor)))
    if isinstance(factor, str) and factor.lower() == "isotropic":
        named = isotropic_factors(image)
    elif isinstance(factor, Mapping) and factor:
        named = {str(axis).upper(): times for axis, times in factor.items()}
    else:
        raise ValueError(
            f"`factor` must be one of 2, 3, 4, 'isotropic', or a factor for each axis as in "
            f"{{'Z': 3}}, not {factor!r}."
        )
    for axis, times in named.items():
        _check(axis, times, image)
    exact = {
        a: Fraction(float(n)).limit_denominator(_LARGEST_DENOMINATOR) for a, n in named.items()
    }
    rows, columns = (exact.get(axis, 1) for axis in plane)
    has_slices = "Z" in exact or image.sizes.get("Z", 1) > 1
    is_volume = exact.get("Z", 1) > 1 or (has_slices and rows != columns)
    if exact.get("Z", 1) * rows * columns > _MOST_IN_ALL:
        raise ValueError(f"These factors make over {_MOST_IN_ALL} voxels of each. Choose smaller.")
    return {axis: exact.get(axis, 1) for axis in "Z" * is_volume + plane}


def isotropic_factors(image: Image) -> dict[str, float]:
    """What brings every side of a voxel down to the shortest."""
    if "Q" in image.axes and "Z" not in image.axes:
        raise ValueError(f"The axes are {image.axes}. Say which is Z with `axes`, such as ZYX.")
    space = spatial_axes(image)
    steps, unit = spatial_steps(image, space)
    if unit is None and set(steps) == {1}:
        raise ValueError(
            "The voxel size is not known, so it cannot be made cubic. Give it with Set scale, "
            "with --scale or as the image's `scale`, or name a factor as in z=3."
        )
    ratios = {image.axes[at]: step / min(steps) for at, step in zip(space, steps, strict=True)}
    return {axis: ratio if ratio > _NEARLY_CUBIC else 1 for axis, ratio in ratios.items()}


def _check(axis: str, times: Any, image: Image) -> None:
    if axis not in ("Z", *plane_axes(image.axes)) or axis not in image.axes:
        raise ValueError(
            f"Only Z, Y and X can be upscaled, and {axis!r} is not such an axis of {image.axes}. "
            "Say what the axes mean with `axes`."
        )
    if not (isinstance(times, numbers.Real) and 1 <= float(times) <= _MOST):
        raise ValueError(f"The factor along {axis} must be from 1 to {_MOST}, not {times!r}.")
