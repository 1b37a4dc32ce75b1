"""`burnish.measure`."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from burnish.core import units
from burnish.core.arrays import viewed
from burnish.core.contract import Footprint
from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.core.layers import is_layer
from burnish.execution.executor import collect_blocks
from burnish.execution.grid import Block
from burnish.execution.tiles import tile_grid, tiles_in
from burnish.io.table import Table
from burnish.operations.shared.inputs import (
    ImageLike,
    aligned_to,
    as_image,
    in_grey,
    spatial_axes,
    spatial_steps,
)
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.segmentation import objects
from burnish.segmentation.objects import ObjectSums, tile_sums


@documented
def measure(
    image: Input,
    regions: Annotated[ImageLike, "Labels, such as those of `segment`."],
    *,
    background: Annotated[int, "The label that `cnr` is measured against."] = 0,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> Table:
    """A row for each label: its size and shape in physical units, its intensity, and its noise.

    Regions that leave out leading axes get a row for each frame and channel.

    Returns
    -------
    Table
        The manual's page on segmentation defines the columns.

    Examples
    --------
    >>> image = Image(np.arange(16.0).reshape(4, 4), scale=(2, 2), units=("millimeter",) * 2)
    >>> table = measure(image, image.data > 11)
    >>> table["area"], table["unit"], table["mean"], table["on_border"]
    ([16.0], ['mm'], [13.5], [True])
    """
    grey, labels, repeated = _paired(image, regions, axes)
    plane, space = plane_axes(grey.axes), spatial_axes(grey)
    apart = {_title(grey, at): at for at in range(repeated) if at not in space}
    grid = tile_grid(grey, Footprint(plane, dict.fromkeys(plane, objects.HALO)))
    blocks = collect_blocks(
        partial(_sums, grey.axes, grey.shape, space, apart),
        grid,
        (grey.data, labels),
        progress,
        workers,
    )
    sums = objects.merged([part for block in blocks for part in block], [*apart, "label"])
    steps, unit = spatial_steps(grey, space)
    centres, shape = objects.shapes(sums, steps)
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            **{key: sums[key] for key in ("label", *apart)},
            "pixels": sums["pixels"].astype(int),
            "unit": np.full(len(centres), units.UNITS[unit].symbol if unit else "pixel"),
            **shape,
            **{
                f"centroid_{grey.axes[at].lower()}": step
                * (centre + grey.translate[at] / grey.scale[at])
                for at, step, centre in zip(space, steps, centres.T, strict=True)
            },
            "on_border": sums["on_border"] > 0,
            **_intensities(sums, list(apart), background),
            "edge_width": objects.edge_widths(sums) * np.sqrt(steps[-1] * steps[-2]),
        }
    return Table({name: column[sums["label"] != 0].tolist() for name, column in columns.items()})


def _paired(image: ImageLike, regions: ImageLike, axes: str | None) -> tuple[Image, Any, int]:
    """The image in grey, labels of its shape, and how many leading axes they did not have."""
    grey, given = in_grey(as_image(image, axes), None)[0], as_image(regions)
    given = aligned_to(grey, given)
    if not (isinstance(image, Image) or is_layer(image) or axes) and given.shape == grey.shape:
        grey = replace(given, data=grey.data)  # Only the labels may know the geometry.
    missing = len(grey.shape) - len(given.shape)
    if missing < 0 or given.shape != grey.shape[missing:]:
        raise ValueError(
            f"The regions' shape {given.shape} does not fit the image's {grey.shape}. "
            "It must match the image's last axes."
        )
    return grey, viewed(given.data, lambda labels: np.broadcast_to(labels, grey.shape)), missing


def _title(image: Image, axis: int) -> str:
    return f"axis_{axis}" if image.axes[axis] == "Q" else image.axes[axis].lower()


def _sums(
    axes: str,
    shape: tuple[int, ...],
    space: list[int],
    apart: dict[str, int],
    block: Block,
    pixels: NDArray[Any],
    labels: NDArray[Any],
) -> list[ObjectSums]:
    if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
        raise ValueError("The regions must be whole numbers. Give labels, such as `segment`'s.")
    core, parts = block.core, []
    inner = tuple(block.inner[at] for at in space[-2:])
    tiles = partial(tiles_in, mask=None, region=block.region, axes=axes, tile_axes=plane_axes(axes))
    for values, names in zip(tiles(pixels), tiles(labels.astype(np.int64)), strict=True):
        corner = [core[at].start if at in space[-2:] else values.origin[at] for at in space]
        sums = tile_sums(values.pixels, names.pixels, inner, corner, [shape[at] for at in space])
        frame = {key: np.full_like(sums["label"], values.origin[at]) for key, at in apart.items()}
        parts.append(sums | frame)
    return parts


def _intensities(sums: ObjectSums, apart: list[str], background: int) -> dict[str, NDArray[Any]]:
    mean, variance = sums["sum"] / sums["known"], sums["scatter"] / sums["known"]
    is_background = sums["label"] == background
    if background and not is_background.any():
        raise ValueError(f"No region has the label {background}. Name another `background`.")
    frames = np.unique([0 * sums["label"], *map(sums.get, apart)], axis=1, return_inverse=True)[1]
    level, noise = np.full((2, frames.max() + 1), np.nan)
    level[frames[is_background]], noise[frames[is_background]] = (
        mean[is_background],
        variance[is_background],
    )
    return {
        "mean": mean,
        "std": np.sqrt(variance),
        **{name: sums[name] for name in ("min", "max", "sum")},
        "snr": mean / np.sqrt(variance),
        "enl": mean**2 / variance,
        "cnr": abs(mean - level[frames]) / np.sqrt(variance + noise[frames]),
    }
