"""The pixels of a CZI scene: tiles, each with its place along every axis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import czifile
import numpy as np
from numpy.typing import NDArray

from burnish.core.regions import Region, overlap, relative, shape_of
from burnish.io.pixels import Pixels


class Tile(NamedTuple):
    """One subblock at full resolution."""

    scene: int
    layer: int
    """Where tiles overlap, the higher one shows."""
    spans: dict[str, tuple[int, int]]
    """Its start and its size along each axis."""
    samples: int
    dtype: np.dtype[Any]
    position: int
    """Of its segment in the file."""


def tiles_of(file: czifile.CziFile) -> list[Tile]:
    """The tiles of an open file, without those of its pyramid."""
    return [
        Tile(
            entry.scene_index,
            entry.mosaic_index,
            {name: (entry.start[i], entry.shape[i]) for i, name in enumerate(entry.dims[:-1])},
            entry.pixel_type.samples,
            entry.pixel_type.dtype,
            entry.file_position,
        )
        for entry in file.subblock_directory
        if not entry.is_pyramid
    ]


class Mosaic(Pixels):
    """Tiles in their places, with zeros between them. Axes of length 1 are left out."""

    def __init__(self, path: Path, tiles: Sequence[Tile]) -> None:
        self._tiles = sorted(tiles, key=lambda tile: tile.layer)
        names = sorted(tiles[0].spans, key="TCZYX".find)
        spans = np.array([[tile.spans[name] for name in names] for tile in self._tiles])
        starts = spans[..., 0] - spans[..., 0].min(axis=0)
        stops = starts + spans[..., 1]
        kept = [i for i, name in enumerate(names) if stops[:, i].max() > 1 or name in "YX"]
        self.letters = "".join(names[i] for i in kept)
        self.first_channel = min(tile.spans.get("C", (0, 1))[0] for tile in tiles)
        self._starts, self._stops = starts[:, kept], stops[:, kept]
        samples = max(tile.samples for tile in tiles)
        colour = [samples] * (samples > 1)
        super().__init__(
            path,
            [*self._stops.max(axis=0), *colour],
            np.result_type(*{tile.dtype for tile in tiles}),
            [*(self._stops - self._starts).max(axis=0), *colour],
        )

    def read(self, region: Region) -> NDArray[Any]:
        """The tiles that reach into the region, from the lowest up."""
        inside, colour = region[: len(self.letters)], region[len(self.letters) :]
        low, high = np.array([(part.start, part.stop) for part in inside]).T
        box = np.zeros((*shape_of(inside), self.shape[-1] if colour else 1), self.dtype)
        with czifile.CziFile(self.path) as file:
            for i in np.flatnonzero(((self._starts < high) & (self._stops > low)).all(axis=1)):
                place = tuple(map(slice, self._starts[i], self._stops[i], strict=True))
                pixels = _pixels_of(self._tiles[i], file).reshape(*shape_of(place), -1)
                shared = overlap(place, inside)
                box[relative(shared, inside)] = pixels[relative(shared, place)]
        return box[..., colour[0] if colour else 0]


def _pixels_of(tile: Tile, file: czifile.CziFile) -> NDArray[Any]:
    """Decoded, with the axes in our order."""
    subblock = cast(
        "czifile.CziSubBlockSegmentData", czifile.CziSegment(file, tile.position).data()
    )
    names = list(tile.spans)
    order = [names.index(name) for name in sorted(names, key="TCZYX".find)]
    return subblock.data().transpose(*order, len(names))
