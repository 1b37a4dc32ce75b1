"""`burnish.wavelet_bands`."""

from dataclasses import replace

from burnish.core.image import plane_axes
from burnish.execution.methods import run
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.resolution.wavelets import Selections, Wavelet


@operation("Wavelet bands", "wavelet bands")
def wavelet_bands(
    image: Input,
    *,
    wavelet: Wavelet = "haar",
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Show wavelet-NARM's selections R, RA, RZ1, RZ2, RZ3, R1, R2 and R3, along a new first axis.

    Examples
    --------
    >>> import numpy as np
    >>> wavelet_bands(np.zeros((32, 32))).shape
    (8, 32, 32)
    """
    bands = run(Selections(plane_axes(image.axes), wavelet), [None], image, None, progress, workers)
    return replace(image.with_axis(0, "Q", bands), is_labels=False, scan=None)
