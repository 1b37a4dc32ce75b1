"""`burnish.ct.project` and `burnish.ct.back_project`."""

from typing import Annotated, Any

import numpy as np

from burnish.core.acquisition import Scan
from burnish.core.arrays import Floats, float_type, sliceable
from burnish.core.docstrings import documented
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.execution.grid import Block
from burnish.execution.slabs import SlabWork, run_slabs
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.parameters import Input, Reporting, Workers
from burnish.tomography.projector import Projector

Axis = Annotated[float | None, "The column of the axis of rotation. The default is the middle."]


@operation("Project", "projected", keeps_space=False, has_command=False, keeps_grid=False)
def project(
    image: Input,
    angles: Annotated[Any, "In degrees. The default is every degree of a half turn."] = None,
    *,
    center: Axis = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Take the parallel line integrals through a slice or a stack, as `reconstruct` needs.

    The detector is as wide as the longer side.

    Examples
    --------
    >>> project(np.pad(np.ones((8, 8)), 8), [0, 90]).sum(1).round().tolist()
    [64.0, 64.0]
    """
    degrees = np.arange(180.0) if angles is None else np.asarray(angles, float)
    if len(image.shape) > 3 or degrees.ndim != 1 or not np.isfinite(degrees).all():
        raise ValueError("Give one slice or one stack of slices, and a list of finite angles.")
    (height, width), pixel, unit = image.shape[-2:], abs(image.scale[-1]), image.units[-1]
    size, stack = max(height, width), sliceable(image.data).reshape(-1, height, width)
    projector = Projector(degrees, size, (size - 1) / 2 if center is None else center, size)
    margins = [((size - side) // 2, (size - side + 1) // 2) for side in (height, width)]

    def apply(block: Block, progress: Progress, slab: Any) -> Floats:
        return np.array([projector.project(np.pad(p.astype("f4"), margins)) * pixel for p in slab])

    work = SlabWork(apply, (len(degrees), size), float_type(stack))
    views = run_slabs(work, stack, range(len(stack)), progress, workers)
    stacked = len(image.shape) == 3
    return Image(
        views.transpose(1, 0, 2) if stacked else views[0],
        "AYX" if stacked else "AX",
        (1, *image.scale[:stacked], pixel),
        units=(None, *image.units[:stacked], unit),
        scan=Scan(degrees),
    )


@documented
def back_project(
    sinogram: Annotated[Any, "One array `(angle, column)`."],
    angles: Annotated[Any, "In degrees, one for each view."],
    *,
    center: Axis = None,
) -> Floats:
    """The transpose of `project`, for writing iterative methods.

    Returns
    -------
    array
        A square slice, as wide as the detector.

    Examples
    --------
    >>> back_project(np.ones((2, 8)), [0, 90]).shape
    (8, 8)
    """
    views, size = np.asarray(sinogram, np.float32), np.shape(sinogram)[-1]
    if views.shape != (len(angles), size):
        raise ValueError(f"Give a view for each of the {len(angles)} angles, not {views.shape}.")
    axis = (size - 1) / 2 if center is None else center
    return Projector(np.asarray(angles, float), size, axis, size).back_project(views)
