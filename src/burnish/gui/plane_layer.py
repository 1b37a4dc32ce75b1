"""A Labels layer of one plane, which lies over every slice of its source."""

from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap
from numpy.typing import NDArray


def plane_labels(marks: NDArray[Any], source: Layer, suffix: str) -> Labels:
    """The layer, in register with the source."""
    plane = [source.ndim - 2, source.ndim - 1]
    return Labels(
        marks,
        name=f"{source.name} {suffix}",
        scale=source.scale[plane],
        translate=source.translate[plane],
        rotate=source.rotate[np.ix_(plane, plane)],
        shear=source.shear[-1:],
        affine=source.affine.affine_matrix[-3:, -3:],
        units=source.units[-2:],
        axis_labels=source.axis_labels[-2:],
        # A dictionary of colours would make napari compile on the GUI thread.
        colormap=CyclicLabelColormap(colors=["transparent", "gold"]),
    )
