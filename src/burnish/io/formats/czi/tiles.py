"""The pixels of a CZI scene: tiles, each with its place along every axis."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from burnish.core.regions import Region, overlap, relative, shape_of
from burnish.io.pixels import Pixels
from burnish.io.series import require_bytes

_UNCOMPRESSED, _JPEG, _LZW, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER = 0, 1, 2, 4, 5, 6
_PICTURE_CODECS: dict[int, Callable[[bytes], Any]] = {
    _JPEG: imagecodecs.jpeg8_decode,
    _JPEG_XR: imagecodecs.jpegxr_decode,
}
_BYTE_CODECS: dict[int, Callable[[bytes], Any]] = {
    _UNCOMPRESSED: bytes,
    _LZW: imagecodecs.lzw_decode,
    _ZSTD: imagecodecs.zstd_decode,
}


class Tile(NamedTuple):
    """One subblock at full resolution."""

    scene: int
    layer: int
    """Where tiles overlap, the higher one shows."""
    spans: dict[str, tuple[int, int]]
    """Its start and its size along each axis."""
    samples: int
    dtype: np.dtype[Any]
    compression: int
    offset: int
    size: int


def tiles_of(file: Any) -> list[Tile]:
    """The tiles of an open `CziFile`, without those of its pyramid."""
    tiles = []
    for block in file.subblocks():
        entry = block.directory_entry
        if tuple(entry.stored_shape) != tuple(entry.shape):
            continue
        # The last czifile for Python 3.11 calls them `axes`, and has the scene among them.
        names = entry.axes if hasattr(entry, "axes") else entry.dims
        spans = dict(zip(names[:-1], zip(entry.start, entry.shape, strict=True), strict=False))
        scene = spans.pop("S")[0] if "S" in spans else getattr(entry, "scene_index", 0)
        stored = np.dtype(entry.dtype).base, int(entry.compression)
        place = block.data_offset, block.data_size
        tiles.append(Tile(scene, entry.mosaic_index or 0, spans, entry.shape[-1], *stored, *place))
    return tiles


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
        require_bytes(path, max(tile.offset + tile.size for tile in tiles))

    def read(self, region: Region) -> NDArray[Any]:
        """The tiles that reach into the region, from the lowest up."""
        inside, colour = region[: len(self.letters)], region[len(self.letters) :]
        low, high = np.array([(part.start, part.stop) for part in inside]).T
        box = np.zeros((*shape_of(inside), self.shape[-1] if colour else 1), self.dtype)
        with self.path.open("rb") as file:
            for i in np.flatnonzero(((self._starts < high) & (self._stops > low)).all(axis=1)):
                tile, place = (
                    self._tiles[i],
                    tuple(map(slice, self._starts[i], self._stops[i], strict=True)),
                )
                file.seek(tile.offset)
                pixels, shared = _decoded(file.read(tile.size), tile), overlap(place, inside)
                pixels = self._in_our_order(pixels, tile).reshape(*shape_of(place), tile.samples)
                box[relative(shared, inside)] = pixels[relative(shared, place)]
        return box[..., colour[0] if colour else 0]

    @staticmethod
    def _in_our_order(pixels: NDArray[Any], tile: Tile) -> NDArray[Any]:
        names = list(tile.spans)
        order = [names.index(name) for name in sorted(names, key="TCZYX".find)]
        return pixels.transpose(*order, len(names))


def _decoded(data: bytes, tile: Tile) -> NDArray[Any]:
    """Czifile cannot decode Zstandard on Python 3.11, and ZEN now saves with it."""
    shape = (*(size for _, size in tile.spans.values()), tile.samples)
    if tile.compression in _PICTURE_CODECS:
        return np.reshape(_PICTURE_CODECS[tile.compression](data), shape)
    if tile.compression == _ZSTD_WITH_HEADER:
        header, data = data[: data[0]], bytes(imagecodecs.zstd_decode(data[data[0] :]))
        if header[1:3] == b"\1\1":  # All the low bytes come before all the high ones.
            data = np.frombuffer(data, np.uint8).reshape(2, -1).T.tobytes()
    elif tile.compression in _BYTE_CODECS:
        data = _BYTE_CODECS[tile.compression](data)
    else:
        raise ValueError("its kind of compression is not known. Save it uncompressed in ZEN.")
    pixels = np.frombuffer(data, tile.dtype, int(np.prod(shape))).reshape(shape)
    return pixels[..., [2, 1, 0, 3][: tile.samples]] if tile.samples > 1 else pixels  # from BGR
