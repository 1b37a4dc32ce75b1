"""`burnish.edges` and `burnish.regions`."""

from typing import Annotated, Literal

from burnish.core.image import plane_axes
from burnish.core.parameters import Control
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.execution.runner import fit, run
from burnish.operations.description import Axes, Marked, Workers, operation
from burnish.operations.inputs import ImageLike, as_labels, as_mask, in_grey

Smoothing = Annotated[float, Control("The sigma of a blur first, in pixels.", (0, 50), (0, 8))]


@operation("Find edges", "edges")
def edges(
    image: ImageLike,
    *,
    smoothing: Smoothing = 2.0,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Mark the edges that stand out from the noise, one pixel wide.

    Examples
    --------
    >>> import numpy as np
    >>> step = np.random.default_rng(0).normal(10 * (np.arange(64) >= 32), 1, (64, 64))
    >>> set(np.nonzero(edges(step))[1].tolist()) <= {31, 32}
    True
    """
    from burnish.segmentation.views import Edges  # scipy is slow to import.

    grey, marked = in_grey(image, as_mask(mask, image))
    work = Edges(plane_axes(grey.axes), smoothing)
    found = run(work, fit(work, grey, marked), grey, marked, progress, workers)
    parameters = {"smoothing": smoothing, "masked": mask is not None}
    return as_labels(grey, found, with_step(image.provenance, "edges", parameters))


@operation("Find regions", "regions")
def regions(
    image: ImageLike,
    classes: Annotated[int, Control("How many levels to tell apart.", (2, 5))] = 3,
    *,
    by: Annotated[
        Literal["thresholds", "clusters"], Control("Otsu's multi-level thresholds, or k-means.")
    ] = "thresholds",
    smoothing: Smoothing = 2.0,
    mask: Marked = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Label classes of intensity, from 1 for the darkest.

    Examples
    --------
    >>> import numpy as np
    >>> regions(np.array([[5, 5, 20, 21, 90]]), smoothing=0).tolist()
    [[1, 1, 2, 2, 3]]
    """
    from burnish.segmentation.views import Regions

    grey, marked = in_grey(image, as_mask(mask, image))
    work = Regions(plane_axes(grey.axes), smoothing, classes, by)
    limits = fit(work, grey, marked)
    parameters = {"classes": classes, "by": by, "smoothing": smoothing, "masked": mask is not None}
    record = with_step(image.provenance, "regions", parameters, {"thresholds": limits})
    return as_labels(grey, run(work, limits, grey, marked, progress, workers), record)
