"""Fit a method once for each channel, then apply it to every tile."""

import pickle
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, Mask, digest_of, file_under, float_type
from burnish.core.contract import Applies, Fits, Footprint, Sample
from burnish.core.image import Image
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.regions import relative, shape_of, zoomed
from burnish.execution.executor import Filter
from burnish.execution.grid import Block
from burnish.execution.sampling import read_sample
from burnish.execution.tiles import tile_grid, tile_order, tiles_in

_MOST_REMEMBERED = (
    16  # fits: a few for each of the settings that a user goes back and forth between
)


class PreviewSource:
    """Stands for an image's pixels in previews.

    An operation on it estimates only what it has not estimated before, and its result's data is
    the `Filter` itself. Unlike a dask graph, that costs nothing to set up at any size.
    """

    def __init__(self, array: Array) -> None:
        self.array, self.shape, self.dtype = array, tuple(array.shape), array.dtype
        self._fitted: dict[bytes, Any] = {}
        self._lock = threading.Lock()

    def __getitem__(self, key: Any) -> Array:
        return file_under(self.array)[key]

    def remembered[State](
        self, question: object, mask: Array | None, measure: Callable[[], State]
    ) -> State:
        """The answer to a question that can be pickled. A second thread waits for the first."""
        # Editing a dask array renames it. Any other can change unseen, so some pixels are checked.
        pixels = getattr(self.array, "name", None)
        if not hasattr(self.array, "dask"):
            pixels = [
                digest_of(tile.pixels)
                for tile in read_sample(Image(self.array), None, Footprint("YX"), 0)
            ]
        marked = digest_of(mask) if isinstance(mask, np.ndarray) else getattr(mask, "name", None)
        key = pickle.dumps((question, pixels, marked))
        with self._lock:
            answer: State = self._fitted.pop(key) if key in self._fitted else measure()
            self._fitted[key] = answer
            if len(self._fitted) > _MOST_REMEMBERED:
                del self._fitted[next(iter(self._fitted))]
            return answer


def fit[State](method: Fits[State], image: Image, mask: Array | None = None) -> list[State]:
    """The method's state for each channel. `mask` has the image's shape."""
    channels = range(1 if "C" in method.footprint.axes else image.sizes.get("C", 1))
    read = partial(read_sample, image, mask, method.footprint)

    def measure() -> list[State]:
        return [method.fit(Sample(partial(read, each), each)) for each in channels]

    if isinstance(image.data, PreviewSource):
        return image.data.remembered((method, image.axes), mask, measure)
    return measure()


def run[State](
    method: Applies[State],
    states: Sequence[State],
    image: Image,
    mask: Array | None = None,
    progress: ProgressCallback | None = None,
    workers: int | None = None,
) -> Array:
    """The method's result: computed now for NumPy data, and otherwise lazy."""
    footprint = method.footprint
    dtype = float_type(image.data) if footprint.dtype is None else np.dtype(footprint.dtype)
    work = Filter(
        TileFunction(method, states, image.axes, dtype),
        tile_grid(image, footprint),
        (image.data, mask),
        dtype,
        leading=(footprint.outputs,) if footprint.outputs > 1 else (),
    )
    return work if isinstance(image.data, PreviewSource) else work.result(progress, workers)


@dataclass(frozen=True)
class TileFunction:
    """A fitted method, applied to each tile of a block."""

    method: Applies[Any]
    states: Sequence[Any]
    axes: str
    dtype: np.dtype[Any]

    def __call__(
        self, block: Block, progress: Progress, pixels: NDArray[Any], mask: Mask | None
    ) -> NDArray[Any]:
        """The result for the block's core."""
        footprint = self.method.footprint
        state = self.states[block.core[self.axes.index("C")].start if len(self.states) > 1 else 0]
        zooms = [footprint.zoom.get(axis, 1) for axis in self.axes]
        kept = relative(zoomed(block.core, zooms), zoomed(block.region, zooms))
        result = np.empty((footprint.outputs, *shape_of(kept)), self.dtype)
        order, outer = tile_order(self.axes, footprint.axes)
        by_tile = np.moveaxis(result.transpose(0, *np.add(order, 1)), 0, outer)
        tiles = list(tiles_in(pixels, mask, block.region, self.axes, footprint.axes))
        for done, index in enumerate(np.ndindex(by_tile.shape[:outer])):
            filtered: Any = self.method.apply(tiles[done], state, progress.step(done, len(tiles)))
            by_tile[index] = filtered[(..., *(kept[axis] for axis in order[outer:]))]
        return result if footprint.outputs > 1 else result[0]
