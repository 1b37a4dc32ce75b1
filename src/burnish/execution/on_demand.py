"""Results for previews: any region at once, with the estimates of the whole image.

An operation on a `Watched` array estimates only what it has not estimated before, and its result
is `OnDemand`. Unlike a dask graph, that costs nothing to set up, whatever the image's size.
"""

import itertools
import math
import pickle
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array, digest_of, unwrapped
from burnish.core.image import plane_axes
from burnish.core.progress import ProgressCallback
from burnish.core.regions import Region, centre_of, overlap, relative, shape_of
from burnish.execution.blocks import BlockWork
from burnish.execution.progress import Tally
from burnish.execution.threads import available_cores, in_threads

Value = TypeVar("Value")

_MOST_REMEMBERED = 16
_ALIGNMENT = 16  # as the grid's own blocks have
_PROBE_SIDE = 96


class Watched:
    """An array that remembers what was measured of it."""

    def __init__(self, array: Array) -> None:
        self.array, self.shape, self.dtype = array, tuple(array.shape), array.dtype
        self.ndim = len(self.shape)
        self._measured: dict[object, Any] = {}
        self._lock = threading.Lock()

    def __getitem__(self, key: Any) -> Array:
        return unwrapped(self.array)[key]

    def remembered(self, question: object, mask: Array | None, ask: Callable[[], Value]) -> Value:
        """The answer to a question that can be pickled. A second thread waits for the first."""
        marked = digest_of(mask) if isinstance(mask, np.ndarray) else getattr(mask, "name", None)
        key = (pickle.dumps(question), marked)
        with self._lock:
            answer: Value = self._measured.pop(key) if key in self._measured else ask()
            self._measured[key] = answer
            if len(self._measured) > _MOST_REMEMBERED:
                del self._measured[next(iter(self._measured))]
            return answer


class OnDemand:
    """A result of which only the regions asked for are ever computed."""

    def __init__(self, work: BlockWork, data: Watched, mask: Array | None) -> None:
        self._work, self._data, self._mask, grid = work, data, mask, work.grid
        self.shape = shape_of(grid.scaled(tuple(slice(0, size) for size in grid.shape)))
        self.dtype = work.dtype

    def scaled(self, region: Region) -> Region:
        """Where a region of the input lies in the result."""
        return self._work.grid.scaled(region)

    def final(self, region: Region, progress: ProgressCallback | None = None) -> NDArray[Any]:
        """The very pixels that a run on the whole image gives for a region of the input."""
        grid = self._work.grid
        under = [
            [
                slice(at, min(at + step, size))
                for at in range(want.start // step * step, want.stop, step)
            ]
            for step, size, want in zip(
                (each[0] for each in grid.chunks), grid.shape, region, strict=True
            )
        ]
        return self._assembled(self._work, list(itertools.product(*under)), region, progress)

    def draft(self, region: Region, progress: ProgressCallback | None = None) -> NDArray[Any]:
        """Nearly `final`, for less: tiles hug the region, and other slices lend nothing."""
        grid = self._work.grid
        plane = plane_axes(grid.axes)
        halo = {axis: width for axis, width in grid.footprint.halo.items() if axis in plane}
        flat = replace(self._work, grid=replace(grid, footprint=replace(grid.footprint, halo=halo)))
        return self._assembled(flat, self._strips(region, available_cores()), region, progress)

    def expected_seconds(
        self, region: Region, workers: int | None, progress: ProgressCallback
    ) -> float:
        """How long `final` would take, from the pace on a small tile in the region's middle."""
        grid = self._work.grid
        probes = [self._strips(self._middle(region, side), 1)[0] for side in (1, _PROBE_SIDE)]
        work = replace(self._work, tally=Tally(len(probes), progress))
        for probe in probes:  # The first is for whatever must be loaded or compiled.
            around = grid.with_halo(probe)
            pixels = np.asarray(self._data[around])
            marked = None if self._mask is None else np.asarray(self._mask[around])
            start = time.thread_time()
            work(probe, pixels, marked)
            pace = (time.thread_time() - start) / pixels.size
        halos = (grid.footprint.halo.get(axis, 0) for axis in grid.axes)
        size, blocks = 1, 1
        for lengths, want, halo in zip(grid.chunks, region, halos, strict=True):
            count = min(math.ceil((want.stop - want.start) / lengths[0]), len(lengths))
            size *= min(count * lengths[0], sum(lengths)) + 2 * halo * min(count, len(lengths) - 1)
            blocks *= count
        return pace * size / min(workers or available_cores(), available_cores(), blocks)

    def _middle(self, region: Region, side: int) -> Region:
        axes = self._work.grid.axes
        return centre_of(region, [side if axis in plane_axes(axes) else 1 for axis in axes])

    def _strips(self, region: Region, count: int) -> list[Region]:
        """Cores that cover a region, cut across the rows."""
        grid, parts = self._work.grid, []
        plane = plane_axes(grid.axes)
        for axis, want, size in zip(grid.axes, region, grid.shape, strict=True):
            start, stop, step = want.start, want.stop, want.stop - want.start
            if axis in grid.footprint.whole:
                start, stop, step = 0, size, size
            elif axis in plane:
                start -= start % _ALIGNMENT
                pieces = count if axis == plane[0] else 1
                step = math.ceil((stop - start) / pieces / _ALIGNMENT) * _ALIGNMENT
            elif axis == "C":
                step = 1
            parts.append([slice(at, min(at + step, stop)) for at in range(start, stop, step)])
        return list(itertools.product(*parts))

    def _assembled(
        self,
        work: BlockWork,
        cores: list[Region],
        region: Region,
        progress: ProgressCallback | None,
    ) -> NDArray[Any]:
        work, scaled = replace(work, tally=Tally(len(cores), progress)), self.scaled
        result = np.empty(shape_of(scaled(region)), self.dtype)

        def fill(core: Region) -> None:
            block, shared = work.read_and_apply(core, self._data, self._mask), overlap(core, region)
            result[scaled(relative(shared, region))] = block[scaled(relative(shared, core))]

        in_threads(fill, cores, work.tally)
        return result
