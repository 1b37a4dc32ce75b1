"""What an upscaling method declares and does."""

from dataclasses import dataclass
from typing import ClassVar

from burnish.core.arrays import Floats
from burnish.core.parameters import Quality, check_fields
from burnish.core.progress import Progress
from burnish.resolution.sensor import Sampling, Sensor


@dataclass(frozen=True, kw_only=True)
class Upscaler:
    """The base of every method. The docstring's first line says when to choose it."""

    name: ClassVar[str]
    group: ClassVar[str]
    sampling: ClassVar[Sampling] = "area"
    """The sampling that it assumes, unless the user states one."""
    denoises: ClassVar[bool] = True
    """Noise is measured and removed first, or it would be sharpened like any detail."""
    takes_any_factors: ClassVar[bool] = True
    """Otherwise it enlarges only planes, by one factor of 2, 3 or 4."""

    quality: Quality | None = None
    """Overrides the operation's `quality`."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def halo(self) -> int:
        """The context that a tile needs, in acquired pixels."""
        return 16

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """The fine plane or volume of each component. The first is brightness, over `RANGE`."""
        raise NotImplementedError
