"""What a deconvolution method declares and does."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from burnish.core.parameters import Quality, check_fields
from burnish.core.progress import Progress
from burnish.noise.model import NoiseModel
from burnish.resolution.deconvolution.blur import Blur
from burnish.resolution.deconvolution.exposure import Exposure


class Observation(NamedTuple):
    """A plane or a volume, and how it came about."""

    pixels: NDArray[Any]
    blur: Blur
    noise: NoiseModel
    exposure: Exposure


@dataclass(frozen=True, kw_only=True)
class Deconvolver:
    """The base of every method. The docstring's first line says when to choose it."""

    name: ClassVar[str]
    group: ClassVar[str]
    keeps_background: ClassVar[bool] = False
    """It goes nowhere below an even background, so that must be found."""

    quality: Quality | None = None
    """Overrides the operation's `quality`."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def needs_noise(self) -> bool:
        """Whether the noise must be known."""
        return True

    def iterations_for(self, crop: Observation) -> int:
        """Where Richardson-Lucy stops. That is settled on one crop, so that all tiles agree."""
        raise NotImplementedError

    def deconvolve(self, seen: Observation, iterations: int, progress: Progress) -> NDArray[Any]:
        """The sharp plane or volume, in the pixels' own units."""
        raise NotImplementedError
