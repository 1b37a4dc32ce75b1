"""`burnish.inpaint`."""

from typing import Annotated, Any

import numpy as np

from burnish.core.arrays import is_lazy, unbroadcast
from burnish.core.contract import Footprint
from burnish.core.parameters import Control, build_method
from burnish.execution.methods import fit, run
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, as_mask, picture_axes
from burnish.operations.shared.parameters import Axes, Input, QualityChoice, Reporting, Workers
from burnish.resolution.inpainting import METHODS, Inpainting
from burnish.resolution.value_scale import ValueScaleEstimator


@operation("Inpaint", "inpainted (estimate)", preview="exact")
def inpaint(
    image: Input,
    damaged: Annotated[Any, Control("Marks the pixels to replace.", image=True)],
    *,
    method: Annotated[
        Any, Control("How the missing pixels are predicted.", methods=METHODS, advanced=True)
    ] = "auto",
    quality: QualityChoice = "balanced",
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Fill damaged pixels from their surroundings, and leave all others as they are.

    Examples
    --------
    >>> stripes = np.tile(100.0 * (np.arange(64) // 8 % 2), (64, 1))
    >>> scratch = np.zeros((64, 64), bool)
    >>> scratch[30:33] = True
    >>> bool(abs(inpaint(np.where(scratch, 255, stripes), scratch) - stripes).max() < 5)
    True
    """
    if (marked := as_mask(damaged, image)) is None:
        raise ValueError("`damaged` must mark the pixels to replace.")
    sound = ~marked if is_lazy(marked) else np.broadcast_to(~unbroadcast(marked), image.shape)
    if not is_lazy(sound) and not unbroadcast(sound).any():
        raise ValueError("Every pixel is marked as damaged. Mark only those to replace.")
    fill, tile_axes = build_method(method, METHODS), picture_axes(image)
    scales = fit(ValueScaleEstimator(Footprint(tile_axes)), image, sound)
    result = run(Inpainting(fill, quality, tile_axes), scales, image, sound, progress, workers)
    return Outcome(image.with_data(result), {"estimate": True})
