"""A frozen request for part of a result. It is answered off the GUI thread, and knows no Qt."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.arrays import Progress
from burnish.image import Image
from burnish.operations.crop import placed
from burnish.tiling.grid import Region, shape_of
from burnish.tiling.on_demand import OnDemand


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

    def with_values(self, **values: Any) -> "Glance":
        """With other values, for those of these parameters that it has."""
        return replace(self, values={name: values.get(name, v) for name, v in self.values.items()})

    def draft(self, progress: Progress) -> Glimpse:
        """Soon, and nearly right."""
        return self._glimpse(OnDemand.draft, progress)

    def final(self, progress: Progress) -> Glimpse:
        """Exactly what a run gives there."""
        return self._glimpse(OnDemand.final, progress)

    def forecast(self, progress: Progress) -> tuple[float, int]:
        """The seconds that the region will take, and the bytes of its result."""
        result = self.function(self.image, **self.values).data
        seconds = result.expected_seconds(self.region, self.values.get("workers"), progress)
        return seconds, math.prod(shape_of(result.scaled(self.region))) * result.dtype.itemsize

    def _glimpse(self, compute: Callable[..., NDArray[Any]], progress: Progress) -> Glimpse:
        result = self.function(self.image, **self.values)
        pixels, region = (
            compute(result.data, self.region, progress),
            result.data.scaled(self.region),
        )
        before = np.asarray(self.image.data[self.region])
        for axis, (fine, coarse) in enumerate(zip(pixels.shape, before.shape, strict=True)):
            before = before.repeat(fine // coarse, axis)
        return Glimpse(placed(result, pixels, region), before, region)
