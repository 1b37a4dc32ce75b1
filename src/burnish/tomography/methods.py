"""The ways to reconstruct. The docstring's first line says when to choose each."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control, check_fields
from burnish.core.progress import Progress


@dataclass(frozen=True)
class FBP:
    """For scans with enough views. Filtered back-projection: exact, and fast."""

    name: ClassVar[str] = "fbp"

    filter: Annotated[
        Literal["ramp", "shepp-logan", "hann"], Control("From the sharpest to the smoothest.")
    ] = "ramp"

    def __post_init__(self) -> None:
        check_fields(self)

    def invert(
        self, views: Floats, angles: Doubles, axis: float, size: int, progress: Progress
    ) -> Floats:
        """The attenuation per pixel."""
        from burnish.tomography.fbp import fbp  # scipy is slow to import.

        return fbp(views, angles, axis, size, self.filter)


@dataclass(frozen=True)
class POCS:
    """For few or noisy views. Iterates towards a slice that fits the rays and is not negative."""

    name: ClassVar[str] = "pocs"

    iterations: Annotated[
        int | None, Control("Left out, it stops before it fits the noise.", (1, 10_000))
    ] = None

    def __post_init__(self) -> None:
        check_fields(self)

    def invert(
        self, views: Floats, angles: Doubles, axis: float, size: int, progress: Progress
    ) -> Floats:
        """The attenuation per pixel."""
        from burnish.tomography.pocs import pocs

        return pocs(views, angles, axis, size, self.iterations, progress)


METHODS: dict[str, type] = {method.name: method for method in (FBP, POCS)}
