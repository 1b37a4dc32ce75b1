"""`burnish.scale_from_line`."""

from typing import Annotated, Any

import numpy as np

from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.core.units import LENGTHS
from burnish.io.calibration import parse_spacing, with_spacing
from burnish.operations.measuring.lines import checked_line
from burnish.operations.shared.inputs import as_image, spatial_steps
from burnish.operations.shared.parameters import Axes, Input


@documented
def scale_from_line(
    image: Input,
    line: Annotated[Any, "Two or more `(row, column)` points in pixels, as along a scale bar."],
    length: Annotated[str, "The line's true length with its unit, such as `'10 mm'`."],
    *,
    axes: Axes = None,
) -> Image:
    """Set the pixel size from a line of known length. Pixels keep their shape, and Z its step.

    Returns
    -------
    Image
        The same pixels, with the new scale and unit along Y and X.

    Examples
    --------
    >>> scaled = scale_from_line(np.zeros((64, 64)), [(0, 0), (30, 40)], "10 mm")
    >>> scaled.scale, scaled.units
    ((0.2, 0.2), ('millimeter', 'millimeter'))
    """
    source = as_image(image, axes)
    try:
        size, unit = parse_spacing(str(length))
    except ValueError:
        size, unit = 0, None
    if unit not in LENGTHS:
        raise ValueError(f"{length!r} is no length. Give a number above 0 and a unit, like 10 mm.")
    plane = [source.axes.index(axis) for axis in plane_axes(source.axes)]
    steps = np.array(spatial_steps(source, plane)[0])
    legs = np.diff(checked_line(line, 2), axis=0) * steps
    steps *= size / np.linalg.norm(legs, axis=1).sum()
    spacing = {
        source.axes[at]: (float(np.copysign(step, source.scale[at])), unit)
        for at, step in zip(plane, steps, strict=True)
    }
    return with_spacing(source, spacing)
