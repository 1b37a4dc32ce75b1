"""`burnish.compare`."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, Mask, float_type, sliceable
from burnish.core.contract import Footprint
from burnish.core.errors import warn
from burnish.core.image import Image, plane_axes
from burnish.core.layers import is_layer
from burnish.core.progress import ProgressCallback
from burnish.core.regions import Region, relative
from burnish.execution.blocks import tiles_in
from burnish.execution.grid import Grid
from burnish.execution.reduction import summaries
from burnish.io.table import Table
from burnish.operations.inputs import ImageLike, aligned_to, as_image, as_mask
from burnish.operations.lineage import is_denoised_from

if TYPE_CHECKING:
    from burnish.quality.metrics import Sums


def compare(
    reference: ImageLike,
    image: ImageLike,
    *,
    data_range: float | None = None,
    mask: ImageLike | None = None,
    axes: str | None = None,
    workers: int | None = None,
    progress: ProgressCallback | None = None,
) -> dict[str, float]:
    """Score an image against a reference of the same shape.

    The keys are `mse`, `rmse`, `psnr`, `mae`, `pearson`, `uqi`, `structural_content`, `ssim`, and
    the `data_range` that PSNR and SSIM used: by default the reference's maximum less its minimum.
    Alpha, pixels outside `mask` and pixels that are not finite do not count.

    Examples
    --------
    >>> ramp = np.arange(101.0) * np.ones((20, 1))
    >>> scores = compare(ramp, ramp + 1)
    >>> scores["data_range"], round(scores["psnr"], 6)
    (100.0, 40.0)
    """
    options: dict[str, Any] = {"mask": mask, "axes": axes, "workers": workers, "progress": progress}
    table = compare_all(reference, {"The image": image}, data_range=data_range, **options)
    return {name: values[0] for name, values in table.items() if name != "image"}


def compare_all(
    reference: ImageLike,
    images: Mapping[str, ImageLike],
    *,
    data_range: float | None = None,
    mask: ImageLike | None = None,
    axes: str | None = None,
    workers: int | None = None,
    progress: ProgressCallback | None = None,
) -> Table:
    """`compare` for several named images, as a table with one data range throughout."""
    from burnish.quality import metrics  # scipy is slow to import.

    stated = isinstance(data_range, numbers.Real) and 0 < float(data_range) < math.inf
    if not (stated or data_range is None):
        raise ValueError(f"`data_range` must be a number above 0, not {data_range!r}.")
    described = [each for each in (reference, *images.values()) if _knows_its_axes(each)]
    truth = as_image(reference)
    others = {name: _comparable(name, each, truth) for name, each in images.items()}
    truth = as_image(truth, axes or (as_image(described[0]).axes if described else None))
    plane, marked = plane_axes(truth.axes), _counted(truth, as_mask(mask, truth))
    grid = Grid(truth.shape, truth.axes, Footprint(plane, dict.fromkeys(plane, metrics.HALO)))
    passes = len(others) + (data_range is None)

    def over_blocks(number: int, summarise: Any, *arrays: Array | None) -> list[Any]:
        report = progress and (lambda done, total: progress(number * total + done, passes * total))
        blocks = summaries(partial(summarise, grid), grid, arrays, report, workers)
        if not any(blocks):
            raise ValueError("No pixel is left to compare: all are masked out or not finite.")
        return [each for block in blocks for each in block]

    if data_range is None:
        data_range = float(np.ptp(over_blocks(0, _extremes, truth.data, marked)))
        if not data_range:
            warn("The reference is constant, so PSNR and SSIM need a `data_range`.")
    rows = []
    for number, (name, other) in enumerate(others.items(), passes - len(others)):
        sums = over_blocks(number, partial(_sums, data_range), truth.data, other.data, marked)
        rows.append({"image": name, **metrics.scores(sums, data_range)})
    return Table.of_rows(rows)


def error_map(reference: Image, image: Image) -> Image:
    """The image less the reference, where the image lies. Colour gives its worst sample."""
    error = sliceable(image.data).astype(float_type(image.data)) - sliceable(
        aligned_to(image, reference).data
    )
    if not image.axes.endswith("S"):
        return replace(image.with_data(error, {}), source=None, channels=())
    high, low = error[..., :3].max(-1), error[..., :3].min(-1)
    place = (image.scale[:-1], image.translate[:-1], image.units[:-1])
    return Image(np.where(high >= -low, high, low), image.axes[:-1], *place, image.affine)


def _knows_its_axes(given: ImageLike) -> bool:
    return (isinstance(given, Image) or is_layer(given)) and "Q" not in as_image(given).axes


def _comparable(name: str, given: ImageLike, truth: Image) -> Image:
    image = as_image(given)
    if image.shape != truth.shape:
        raise ValueError(
            f"{name} has the shape {image.shape}, but the reference has {truth.shape}. "
            "Crop or resample one of them."
        )
    if is_denoised_from(image, truth):
        warn(
            f"{name} was denoised from this very reference, so its scores say how much was "
            "removed, and not how good it is. Use a clean reference, or `measure`."
        )
    return aligned_to(truth, image)


def _counted(truth: Image, mask: Array | None) -> Array | None:
    """The mask, less alpha."""
    if truth.sizes.get("S") != 4:
        return mask
    colour = np.broadcast_to(np.arange(4) < 3, truth.shape)
    return colour if mask is None else mask & colour[(0,) * (colour.ndim - 1)]


def _extremes(grid: Grid, core: Region, pixels: NDArray[Any], mask: Mask | None) -> list[float]:
    values = pixels[np.isfinite(pixels) if mask is None else np.isfinite(pixels) & mask]
    return [float(values.min()), float(values.max())] if values.size else []


def _sums(
    data_range: float, grid: Grid, core: Region, x: NDArray[Any], y: NDArray[Any], mask: Mask | None
) -> list["Sums"]:
    from burnish.quality.metrics import plane_sums

    region, plane = grid.with_halo(core), grid.footprint.axes
    inner = tuple(relative(core, region)[grid.axes.index(axis)] for axis in plane)
    pairs = zip(*(tiles_in(each, mask, region, grid.axes, plane) for each in (x, y)), strict=True)
    found = (
        plane_sums((a.pixels, b.pixels), a.usable() & b.usable(), inner, data_range)
        for a, b in pairs
    )
    return [sums for sums in found if sums is not None]
