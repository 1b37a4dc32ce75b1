"""The table of labelled objects. It reads a block at a time, and keeps little of each."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, Doubles
from burnish.core.contract import Footprint
from burnish.core.progress import Progress
from burnish.execution.executor import collect_blocks, run_blocks
from burnish.execution.grid import Block, Grid
from burnish.execution.tiles import tile_grid
from burnish.operations.measuring.layout import Columns, Frames, Layout, side_by_side, whole_numbers
from burnish.quality import centrelines, pieces
from burnish.quality.perimeter import boundaries
from burnish.quality.pieces import Joined, Piece
from burnish.segmentation import objects
from burnish.segmentation.objects import LabelledTile, ObjectSums

# For centrelines, in the finest pixel step, by the number of dimensions. They bound the memory.
_TUBE_SIDE = {2: 1024, 3: 192}
_MOST_TUBE_HALO = {2: 512, 3: 64}
_TUBE_HALO = 3  # widths. A cut disturbs a centreline for about one, and hides a spur for another.

Key = tuple[int, int]
"""The number of an object's frame, and its label."""


class _Census:
    """The size of each object, and the number of blocks that hold it in their core or halo."""

    def __init__(self) -> None:
        self.sizes, self.blocks = Counter[Key](), Counter[Key]()

    def add(self, _: Block, sizes: dict[Key, int]) -> None:
        self.sizes.update(sizes)
        self.blocks.update(sizes.keys())


class _Summary(NamedTuple):
    """Of one frame in one block."""

    keys: NDArray[Any]
    shape: ObjectSums
    channels: list[ObjectSums]
    pieces: dict[Key, Piece]


class _Collector:
    """Joins an object's pieces as soon as it has them all, so that only unfinished ones wait."""

    def __init__(self, blocks: Counter[Key]) -> None:
        self.sums: dict[int, list[_Summary]] = {}
        self.joined: dict[Key, Joined] = {}
        self._blocks, self._waiting = blocks, defaultdict[Key, list[Piece]](list)

    def add(self, block: Block, summaries: list[_Summary]) -> None:
        self.sums[block.number] = [each._replace(pieces={}) for each in summaries]
        for summary in summaries:
            for key, piece in summary.pieces.items():
                self._waiting[key].append(piece)
                if len(self._waiting[key]) == self._blocks[key]:
                    self.joined[key] = pieces.joined(self._waiting.pop(key))


def label_columns(
    layout: Layout,
    labels: Array,
    background: int,
    tubes: Sequence[bool],
    progress: Progress,
    workers: int | None,
) -> Columns:
    """A row for each label in each frame. `tubes` has one entry, or one for each channel."""
    image, frames, steps = layout.image, layout.frames, layout.steps
    first = progress.part(0, 0.5 if any(tubes) else 1)
    found = _collected(layout, labels, first, workers)
    parts = [part for number in sorted(found.sums) for part in found.sums[number]]
    keys, which = _rows([part.keys for part in parts])
    sums = objects.merged([part.shape for part in parts], which)
    centres, shape = objects.shapes(sums, steps)
    nothing = Joined(np.nan, *[[np.nan] * len(layout.channels)] * 2)
    whole = [found.joined.get((frame, label), nothing) for frame, label in keys.tolist()]
    hulls, medians, backgrounds = (np.array(each).T for each in zip(*whole, strict=True))
    indices = frames.indices(keys[:, 0])
    with np.errstate(divide="ignore", invalid="ignore"):
        shape["perimeter" if len(steps) == 2 else "surface"] = sums["boundary"]
        shape["solidity"] = np.minimum(sums["pixels"] / hulls, 1)
        if any(tubes):
            own = indices[image.axes.index("C")] if len(tubes) > 1 else np.zeros(len(keys), int)
            wanted = np.array(tubes)[own] & (keys[:, 1] != 0)
            shape |= _tube_columns(layout, labels, sums, wanted, progress.part(0.5, 1), workers)
        channels = [
            _intensities(objects.merged(each, which), keys, background, *more)
            for each, *more in zip(
                zip(*(part.channels for part in parts), strict=True),
                medians,
                backgrounds,
                strict=True,
            )
        ]
    columns = {
        "label": keys[:, 1],
        **layout.frame_columns(indices),
        "pixels": sums["pixels"].astype(int),
        "unit": np.full(len(keys), layout.unit),
        **shape,
        **{
            f"centroid_{image.axes[at].lower()}": step
            * (centre + image.translate[at] / image.scale[at])
            for at, step, centre in zip(frames.space, steps, centres.T, strict=True)
        },
        "on_border": sums["on_border"] > 0,
        **side_by_side(channels, list(layout.channels)),
    }
    return {name: column[keys[:, 1] != 0].tolist() for name, column in columns.items()}


def _collected(
    layout: Layout, labels: Array, progress: Progress, workers: int | None
) -> _Collector:
    image, frames, steps = layout.image, layout.frames, layout.steps
    axes = "".join(image.axes[at] for at in frames.space)
    halo = dict.fromkeys(axes, objects.HALO)
    if len(axes) == 3:
        halo["Z"] = math.ceil(pieces.REACH * min(steps[1:]) / steps[0])
    grid, census = tile_grid(image, Footprint(axes, halo)), _Census()
    run_blocks(partial(_sizes, frames), grid, [labels], census.add, progress.part(0, 0.1), workers)
    found, summarise = _Collector(census.blocks), partial(_summaries, frames, steps, census.sizes)
    inputs = [labels, *layout.channels.values()]
    run_blocks(summarise, grid, inputs, found.add, progress.part(0.1, 1), workers)
    return found


def _tiles(
    frames: Frames, block: Block, labels: NDArray[Any], *channels: NDArray[Any]
) -> Iterator[tuple[int, LabelledTile, list[Any]]]:
    inner = tuple(block.inner[at] for at in frames.space)
    corner = [block.core[at].start for at in frames.space]
    for frame, (own, *values) in frames.among(block, whole_numbers(labels), *channels):
        yield frame, LabelledTile.of(own, inner, corner), values


def _keys(frame: int, tile: LabelledTile) -> NDArray[Any]:
    return np.stack([np.full_like(tile.names, frame), tile.names], 1)


def _rows(keys: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    return np.unique(np.concatenate(keys), axis=0, return_inverse=True)


def _in_reach(tile: LabelledTile) -> list[int]:
    return [int(label) for label in np.unique(tile.labels[tile.labels != 0])]


def _sizes(frames: Frames, block: Block, labels: NDArray[Any]) -> dict[Key, int]:
    sizes: dict[Key, int] = {}
    for frame, tile, _ in _tiles(frames, block, labels):
        own = dict(zip(tile.names.tolist(), tile.total().astype(int).tolist(), strict=True))
        sizes |= {(frame, label): own.get(label, 0) for label in _in_reach(tile)}
    return sizes


def _summaries(
    frames: Frames,
    steps: tuple[float, ...],
    sizes: Counter[Key],
    block: Block,
    *arrays: NDArray[Any],
) -> list[_Summary]:
    summaries = []
    for frame, tile, channels in _tiles(frames, block, *arrays):
        shape = objects.shape_sums(tile, frames.extent) | {"boundary": boundaries(tile, steps)}
        sums = [objects.intensity_sums(tile, values, steps) for values in channels]
        near = {label: sizes[frame, label] for label in _in_reach(tile)}
        found = pieces.pieces_in(tile, channels, steps, near)
        by_key = {(frame, label): piece for label, piece in found.items()}
        summaries.append(_Summary(_keys(frame, tile), shape, sums, by_key))
    return summaries


def _intensities(
    sums: ObjectSums, keys: NDArray[Any], background: int, median: Doubles, around: Doubles
) -> Columns:
    mean, variance = sums["sum"] / sums["known"], sums["scatter"] / sums["known"]
    frames, is_background = keys[:, 0], keys[:, 1] == background
    if background and not is_background.any():
        raise ValueError(f"No region has the label {background}. Name another `background`.")
    level, noise = np.full((2, frames.max() + 1), np.nan)
    level[frames[is_background]] = mean[is_background]
    noise[frames[is_background]] = variance[is_background]
    return {
        "mean": mean,
        "median": median,
        "std": np.sqrt(variance),
        **{name: sums[name] for name in ("min", "max", "sum")},
        "local_background": around,
        "corrected_mean": mean - around,
        "corrected_sum": sums["sum"] - around * sums["known"],
        "snr": mean / np.sqrt(variance),
        "enl": mean**2 / variance,
        "cnr": abs(mean - level[frames]) / np.sqrt(variance + noise[frames]),
        "edge_width": objects.edge_widths(sums),
    }


def _tube_columns(
    layout: Layout,
    labels: Array,
    sums: ObjectSums,
    wanted: NDArray[Any],
    progress: Progress,
    workers: int | None,
) -> Columns:
    frames, steps = layout.frames, layout.steps
    count, sizes = len(steps), sums["pixels"] * math.prod(steps)
    # A long tube's width follows from its size and its boundary, and sets the halo.
    widest = np.max(2 * (count - 1) * sizes / sums["boundary"], where=wanted, initial=0)
    reach = min(_TUBE_HALO * widest / min(steps) + objects.HALO, _MOST_TUBE_HALO[count])
    sides, halo = [1] * len(frames.shape), [0] * len(frames.shape)
    for at, step in zip(frames.space, steps, strict=True):
        sides[at], halo[at] = (math.ceil(n * min(steps) / step) for n in (_TUBE_SIDE[count], reach))
    grid = Grid.regular(frames.shape, sides, halo)
    blocks = collect_blocks(partial(_tube_sums, frames, steps), grid, [labels], progress, workers)
    keys, parts = zip(*(each for block in blocks for each in block), strict=True)
    found = objects.merged(parts, _rows(keys)[1])
    columns = {
        "length": found["length"],
        "mean_width": centrelines.mean_widths(sizes, found["length"], count),
        "branch_points": found["branch_points"].astype(int),
    }
    return {name: np.where(wanted, each.astype(object), np.nan) for name, each in columns.items()}


def _tube_sums(
    frames: Frames, steps: Sequence[float], block: Block, labels: NDArray[Any]
) -> list[tuple[NDArray[Any], ObjectSums]]:
    tiles = _tiles(frames, block, labels)
    return [(_keys(frame, tile), centrelines.tube_sums(tile, steps)) for frame, tile, _ in tiles]
