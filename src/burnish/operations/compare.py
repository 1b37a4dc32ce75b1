"""`burnish.compare`."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, Mask, float_type, sliceable
from burnish.core.contract import Footprint
from burnish.core.docstrings import documented
from burnish.core.errors import warn
from burnish.core.image import Image, plane_axes
from burnish.core.layers import is_layer
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.execution.executor import collect_blocks
from burnish.execution.grid import Block
from burnish.execution.tiles import tile_grid, tiles_in
from burnish.io.table import Table
from burnish.operations.measuring.agreement import agreement, is_label_like
from burnish.operations.shared.inputs import ImageLike, aligned_to, as_image, as_mask
from burnish.operations.shared.lineage import is_denoised_from
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.quality import metrics
from burnish.quality.metrics import ScoreSums, plane_sums

Truth = Annotated[ImageLike, "The clean image."]
DataRange = Annotated[
    float | None,
    Control("For PSNR and SSIM. Left out, it is the reference's maximum less its minimum."),
]
Scored = Annotated[Any, Control("Only the pixels that this marks are scored.", image=True)]
AsLabels = Annotated[
    bool | None,
    "Add Dice and object F1. Left out, they come for labels, and for bool or wide integer arrays.",
]


@documented
def compare(
    reference: Truth,
    image: Input,
    *,
    labels: AsLabels = None,
    data_range: DataRange = None,
    mask: Scored = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> dict[str, float]:
    """Score an image against a reference of the same shape.

    Alpha, and pixels that are not finite, do not count.

    Returns
    -------
    dict
        `mse`, `rmse`, `psnr`, `mae`, `pearson`, `uqi`, `structural_content`, `ssim`, and the
        `data_range` that was used. Labels also get `dice`, over their pixels, and `f1`, over their
        objects, with the numbers `matched`, `missed` and `extra`. Two objects match where their
        overlap is more than half of their union.

    Examples
    --------
    >>> ramp = np.arange(101.0) * np.ones((20, 1))
    >>> scores = compare(ramp, ramp + 1)
    >>> scores["data_range"], round(scores["psnr"], 6)
    (100.0, 40.0)
    >>> scores = compare(np.array([[1, 1, 1, 0, 2]]), np.array([[0, 7, 7, 0, 0]]))
    >>> round(scores["dice"], 2), round(scores["f1"], 2), scores["missed"]
    (0.67, 0.67, 1)
    """
    options: dict[str, Any] = {"mask": mask, "axes": axes, "workers": workers, "progress": progress}
    table = compare_all(
        reference, {"The image": image}, labels=labels, data_range=data_range, **options
    )
    return {name: values[0] for name, values in table.items() if name != "image"}


@documented
def compare_all(
    reference: Truth,
    images: Annotated[Mapping[str, ImageLike], "The images to score, by name."],
    *,
    labels: AsLabels = None,
    data_range: DataRange = None,
    mask: Scored = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> Table:
    """`compare` for several named images, with one data range throughout.

    Returns
    -------
    Table
        A row for each image.

    Examples
    --------
    >>> ramp = np.arange(101.0) * np.ones((20, 1))
    >>> compare_all(ramp, {"near": ramp + 1, "far": ramp + 3})["mae"]
    [1.0, 3.0]
    """
    stated = isinstance(data_range, numbers.Real) and 0 < float(data_range) < math.inf
    if not (stated or data_range is None):
        raise ValueError(f"`data_range` must be a number above 0, not {data_range!r}.")
    described = [each for each in (reference, *images.values()) if _knows_its_axes(each)]
    truth = as_image(reference)
    others = {name: _comparable(name, each, truth) for name, each in images.items()}
    truth = as_image(truth, axes or (as_image(described[0]).axes if described else None))
    plane, marked = plane_axes(truth.axes), _counted(truth, as_mask(mask, truth))
    grid = tile_grid(truth, Footprint(plane, dict.fromkeys(plane, metrics.HALO)))
    report, passes = Progress.of(progress), len(others) + (1 if data_range is None else 0)

    def over_blocks(number: int, summarise: Any, *arrays: Array | None) -> list[Any]:
        blocks = collect_blocks(summarise, grid, arrays, report.step(number, passes), workers)
        if not any(blocks):
            raise ValueError("No pixel is left to compare: all are masked out or not finite.")
        return [each for block in blocks for each in block]

    overlapped = [
        name
        for name, other in others.items()
        if (is_label_like(truth, other) if labels is None else labels)
    ]
    if data_range is None:
        data_range = float(np.ptp(over_blocks(0, _extremes, truth.data, marked)))
        if not data_range and len(overlapped) < len(others):
            warn("The reference is constant, so PSNR and SSIM need a `data_range`.")
    rows = []
    for number, (name, other) in enumerate(others.items(), passes - len(others)):
        sums = over_blocks(
            number, partial(_sums, truth.axes, data_range), truth.data, other.data, marked
        )
        row: dict[str, Any] = {"image": name}
        if name in overlapped:
            row |= agreement(truth, other.data, marked, report.part(0, 0), workers)
        rows.append(row | metrics.scores(sums, data_range))
    return Table.of_rows(rows)


def error_map(reference: Image, image: Image) -> Image:
    """The image less the reference, where the image lies. Colour gives its worst sample."""
    error = sliceable(image.data).astype(float_type(image.data)) - sliceable(
        aligned_to(image, reference).data
    )
    if not image.axes.endswith("S"):
        return replace(image.with_data(error), provenance={}, source=None, channels=())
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


def _extremes(block: Block, pixels: NDArray[Any], mask: Mask | None) -> list[float]:
    values = pixels[np.isfinite(pixels) if mask is None else np.isfinite(pixels) & mask]
    return [float(values.min()), float(values.max())] if values.size else []


def _sums(
    axes: str, data_range: float, block: Block, x: NDArray[Any], y: NDArray[Any], mask: Mask | None
) -> list[ScoreSums]:
    plane = plane_axes(axes)
    inner = tuple(block.inner[axes.index(axis)] for axis in plane)
    pairs = zip(*(tiles_in(each, mask, block.region, axes, plane) for each in (x, y)), strict=True)
    found = (
        plane_sums((a.pixels, b.pixels), a.usable() & b.usable(), inner, data_range)
        for a, b in pairs
    )
    return [sums for sums in found if sums is not None]
