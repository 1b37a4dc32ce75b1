"""Part of a result before the whole is run, and a forecast of that run's time and size."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import read_region
from burnish.core.image import Image, plane_axes
from burnish.core.progress import Progress
from burnish.core.regions import Region, centre_of, shape_of
from burnish.execution.executor import Filter
from burnish.execution.grid import Grid
from burnish.execution.threads import available_cores
from burnish.execution.tiles import ALIGNMENT
from burnish.operations.shared.description import Operation
from burnish.operations.shared.placing import placed
from burnish.workflows.partial_runs import cropped_call

_TIMED_SIDE = 96  # of the tile that a forecast times: a few milliseconds of the default filter
_TIMED_CROP_SIDE = 384  # the same for a local preview, whose estimates are part of the time


class Preview(NamedTuple):
    """Part of a result in its place, and the source on the same grid."""

    after: Image
    before: NDArray[Any]
    region: Region
    """Where it lies in the whole result."""


@dataclass(frozen=True)
class PreviewRequest:
    """An operation, its arguments, and the region of the source that matters."""

    operation: Operation
    image: Image
    """Its data is a `PreviewSource`, so estimates are made once."""
    values: Mapping[str, Any]
    region: Region

    def with_values(self, **values: Any) -> PreviewRequest:
        """With other values, for those of these parameters that it has."""
        return replace(self, values={name: values.get(name, v) for name, v in self.values.items()})

    def result(self) -> Image:
        """The whole result, whose data is a `Filter` that has computed nothing."""
        result: Image = self.operation(self.image, **self.values)
        return result

    def draft(self, progress: Progress) -> Preview:
        """Soon, and nearly right: the tiles hug the region, and use no other slices."""
        result = self.result()
        grid = _hugging(result.data, self.region, strips=available_cores())
        halo = [
            n if a in plane_axes(result.axes) else 0
            for a, n in zip(result.axes, grid.halo, strict=True)
        ]
        return self._preview(result, replace(result.data, grid=replace(grid, halo=halo)), progress)

    def final(self, progress: Progress) -> Preview:
        """Exactly what a run gives there."""
        result = self.result()
        return self._preview(result, result.data, progress)

    def forecast(self, progress: Progress) -> tuple[float, int]:
        """The seconds that the region will take, and the bytes of its result."""
        result = self.result()
        work: Filter = result.data
        for side in (1, _TIMED_SIDE):  # The first is for whatever must be loaded or compiled.
            sides = [side if axis in plane_axes(result.axes) else 1 for axis in result.axes]
            (block,) = _hugging(work, centre_of(self.region, sides), strips=1)
            inputs = [a if a is None else read_region(a, block.region) for a in work.inputs]
            start = time.thread_time()
            work.function(block, progress.part(0, 0), *inputs)
            pace = (time.thread_time() - start) / math.prod(shape_of(block.region))
        grid = work.grid.under(self.region)
        pixels = math.prod(
            sum(min(part.stop + halo, size) - max(part.start - halo, 0) for part in parts)
            for parts, halo, size in zip(grid.cuts, grid.halo, grid.shape, strict=True)
        )
        threads = min(self.values.get("workers") or math.inf, available_cores(), len(grid))
        size = math.prod(shape_of(grid.zoomed(self.region))) * work.dtype.itemsize
        return pace * pixels / threads, size

    def _preview(self, result: Image, work: Filter, progress: Progress) -> Preview:
        pixels, region = work.compute(self.region, progress), work.grid.zoomed(self.region)
        return Preview(placed(result, pixels, region), self._before(pixels.shape), region)

    def _before(self, shape: tuple[int, ...]) -> NDArray[Any]:
        before = np.asarray(self.image.data[self.region])
        picks = (np.arange(new) * old // new for new, old in zip(shape, before.shape, strict=False))
        return before if before.shape == shape else before[np.ix_(*picks)]


class LocalPreviewRequest(PreviewRequest):
    """For an operation that can only be run on the region as if that were the whole image."""

    def draft(self, progress: Progress) -> Preview:
        """The only answer there is."""
        if self.operation.preview_part:
            result = self.operation.preview_part(self.image, self.region, progress, **self.values)
        else:
            pixels = replace(self.image, data=self.image.data.array)
            part, values = cropped_call(pixels, self.values, self.region)
            result = self.operation(
                replace(part, data=np.asarray(part)), progress=progress, **values
            )
        return Preview(result, self._before(result.shape), self.region)

    def forecast(self, progress: Progress) -> tuple[float, int]:
        """From a crop in the region's middle."""
        most = [_TIMED_CROP_SIDE if axis in "YXS" else 1 for axis in self.image.axes]
        probe = replace(self, region=centre_of(self.region, most))
        probe.draft(progress)  # This loads and compiles.
        start, result = time.perf_counter(), probe.draft(progress).after
        times = math.prod(shape_of(self.region)) / math.prod(shape_of(probe.region))
        return (time.perf_counter() - start) * times, round(result.data.nbytes * times)


def _hugging(work: Any, region: Region, strips: int) -> Grid:
    """A grid that covers little more than a region, in strips across its rows."""
    axes, uncut = work.function.axes, work.function.method.footprint.whole
    plane, within, steps = plane_axes(axes), [], []
    for axis, wanted, size in zip(axes, region, work.grid.shape, strict=True):
        start, stop = (0, size) if axis in uncut else (wanted.start, wanted.stop)
        start -= start % ALIGNMENT if axis in plane else 0
        step = 1 if axis == "C" else stop - start
        if axis == plane[0] and axis not in uncut:
            step = math.ceil(step / strips / ALIGNMENT) * ALIGNMENT
        within.append(slice(start, stop))
        steps.append(step)
    return Grid.regular(work.grid.shape, steps, work.grid.halo, work.grid.zoom, tuple(within))
