"""What a method does: `fit(sample) -> state`, and then `apply(tile, state, progress)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Mask
from burnish.core.progress import Progress


class Tile(NamedTuple):
    """Part of an image, with its axes in the method's order. A method never writes to it."""

    pixels: NDArray[Any]
    mask: Mask | None = None
    """True where pixels may be used and changed. None means everywhere."""
    origin: tuple[int, ...] = ()
    """Where the first pixel lies, along every axis of the image."""

    def usable(self) -> Mask:
        """Where pixels are finite and not masked out."""
        finite: Mask = np.isfinite(self.pixels)
        return finite if self.mask is None else finite & self.mask


class Sample(Sequence[Tile]):
    """Crops spread over one channel. They are read on first use, so not at all if not needed."""

    def __init__(self, read: Callable[[], list[Tile]], channel: int = 0) -> None:
        self._tiles, self.channel = cache(read), channel

    def __len__(self) -> int:
        return len(self._tiles())

    def __getitem__(self, index: Any) -> Any:
        return self._tiles()[index]


@dataclass(frozen=True)
class Footprint:
    """How an image may be cut up for a method, and the shape of its result."""

    axes: str
    """The axes of a tile, in order. Along all others, tiles are independent."""
    halo: Mapping[str, int] = field(default_factory=dict)
    """Pixels of context wanted on either side. It may be cut short where no seam shows."""
    whole: str = "S"
    """Axes that are never split."""
    zoom: Mapping[str, int | Fraction] = field(default_factory=dict)
    """How many output pixels each input pixel gives, along the axes where that is not 1."""
    outputs: int = 1
    """With several outputs, `apply` and the executor stack them along a new first axis."""
    dtype: DTypeLike | None = None
    """The result's type. None is float32, or float64 for float64 input."""
    longest: Mapping[str, int] = field(default_factory=dict)
    """The longest side of a tile's core or a sample's crop, along axes where the usual won't do."""


class Fits[Fitted](Protocol):
    """The half of a method that runs once for each channel of an image."""

    @property
    def footprint(self) -> Footprint:
        """Its `axes` are those of the sample's tiles."""

    def fit(self, sample: Sample) -> Fitted:
        """Measure a state, from a bounded sample of the channel."""


class Applies[Applied](Protocol):
    """The half of a method that runs on every tile. It may be a separate object."""

    @property
    def footprint(self) -> Footprint:
        """How the image may be cut up."""

    def apply(self, tile: Tile, state: Applied, progress: Progress) -> NDArray[np.generic]:
        """The result for a tile, halo included. Call `progress` at least every 0.1 s."""


@dataclass(frozen=True)
class PerChannel[Fitted]:
    """Fits each channel with settings of its own."""

    methods: Sequence[Fits[Fitted]]

    @property
    def footprint(self) -> Footprint:
        """The one that they share."""
        return self.methods[0].footprint

    def fit(self, sample: Sample) -> Fitted:
        """Measure one channel."""
        return self.methods[sample.channel].fit(sample)
