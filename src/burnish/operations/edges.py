"""`burnish.edges`."""

from burnish.core.image import plane_axes
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike, as_labels, as_mask, in_grey
from burnish.operations.shared.parameters import (
    Axes,
    Input,
    MaskImage,
    Reporting,
    Smoothing,
    Workers,
)
from burnish.segmentation.views import Edges


@operation("Find edges", "edges", preview="local", cites=(Edges,))
def edges(
    image: Input,
    *,
    smoothing: Smoothing = 2.0,
    mask: MaskImage = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Mark the edges that stand out from the noise, one pixel wide.

    Examples
    --------
    >>> import numpy as np
    >>> step = np.random.default_rng(0).normal(10 * (np.arange(64) >= 32), 1, (64, 64))
    >>> set(np.nonzero(edges(step))[1].tolist()) <= {31, 32}
    True
    """
    grey, marked = in_grey(image, as_mask(mask, image))
    work = Edges(plane_axes(grey.axes), smoothing)
    return as_labels(grey, run(work, fit(work, grey, marked), grey, marked, progress, workers))
