"""A frozen request for part of a result. It is answered off the GUI thread, and knows no Qt."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.image import Image
from burnish.core.progress import ProgressCallback
from burnish.core.regions import Region, centre_of, shape_of
from burnish.execution.on_demand import OnDemand
from burnish.operations.crop import cropped_call, placed

_TIMED_SIDE = 384


class Glimpse(NamedTuple):
    """Part of a result in its place, and the source on the same grid."""

    after: Image
    before: NDArray[Any]
    region: Region
    """Where it lies in the whole result."""


@dataclass(frozen=True)
class Glance:
    """An operation, its arguments, and the region of the source that matters."""

    function: Callable[..., Any]
    image: Image
    """Its data is `Watched`, so estimates are made once."""
    values: Mapping[str, Any]
    region: Region
    verdict: ClassVar[str] = ""
    """What to say of a draft that is not refined."""

    def with_values(self, **values: Any) -> "Glance":
        """With other values, for those of these parameters that it has."""
        return replace(self, values={name: values.get(name, v) for name, v in self.values.items()})

    def draft(self, progress: ProgressCallback) -> Glimpse:
        """Soon, and nearly right."""
        return self._glimpse(OnDemand.draft, progress)

    def final(self, progress: ProgressCallback) -> Glimpse:
        """Exactly what a run gives there."""
        return self._glimpse(OnDemand.final, progress)

    def forecast(self, progress: ProgressCallback) -> tuple[float, int]:
        """The seconds that the region will take, and the bytes of its result."""
        result = self.function(self.image, **self.values).data
        seconds = result.expected_seconds(self.region, self.values.get("workers"), progress)
        return seconds, math.prod(shape_of(result.scaled(self.region))) * result.dtype.itemsize

    def _glimpse(self, compute: Callable[..., NDArray[Any]], progress: ProgressCallback) -> Glimpse:
        result = self.function(self.image, **self.values)
        pixels, region = (
            compute(result.data, self.region, progress),
            result.data.scaled(self.region),
        )
        return Glimpse(placed(result, pixels, region), self._before(pixels.shape), region)

    def _before(self, shape: tuple[int, ...]) -> NDArray[Any]:
        before = np.asarray(self.image.data[self.region])
        picks = (np.arange(new) * old // new for new, old in zip(shape, before.shape, strict=False))
        return before if before.shape == shape else before[np.ix_(*picks)]


class LocalGlance(Glance):
    """For an operation that can only be run on the region as if that were the whole image."""

    verdict = "A sketch, from what is in view alone."

    def draft(self, progress: ProgressCallback) -> Glimpse:
        """The only answer there is."""
        part, values = cropped_call(self.image, self.values, self.region)
        result = self.function(replace(part, data=np.asarray(part)), progress=progress, **values)
        return Glimpse(result, self._before(result.shape), self.region)

    def forecast(self, progress: ProgressCallback) -> tuple[float, int]:
        """From a crop in the region's middle."""
        most = [_TIMED_SIDE if axis in "YXS" else 1 for axis in self.image.axes]
        probe = replace(self, region=centre_of(self.region, most))
        probe.draft(progress)  # This loads and compiles.
        start, result = time.perf_counter(), probe.draft(progress).after
        times = math.prod(shape_of(self.region)) / math.prod(shape_of(probe.region))
        return (time.perf_counter() - start) * times, round(result.data.nbytes * times)
