"""What a denoising method declares and does. The pipeline does the rest for all of them."""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Quality, check_fields
from burnish.core.progress import Progress
from burnish.noise.local import LocalNoise
from burnish.noise.model import NoiseModel

Domain = Literal["stabilised", "counts", "intensity"]
SpectrumUse = Literal["whitened", "given", "ignored"]


class Conditions(NamedTuple):
    """What a method is told of the pixels that it gets."""

    noise: NoiseModel
    """Their noise. In the stabilised domain its level is 1."""
    boost: float = 1.0
    """How much more to smooth than the noise calls for. In the stabilised domain this is in the
    pixels' scale already; in the others it is the method's to apply."""
    scale: int = 0
    """How many times the image was halved."""
    is_volume: bool = False
    """The frames are slices of one object, not moments that must be kept apart."""
    local: LocalNoise | None = None
    """The noise at each place, unless it is uncorrelated and follows the curve alone."""

    def binned(self) -> "Conditions":
        """Those of the means of 2 x 2 pixels."""
        local, kept = (None, 0.25) if self.local is None else self.local.binned()
        return self._replace(noise=self.noise.scaled(kept**0.5), scale=self.scale + 1, local=local)


@dataclass(frozen=True, kw_only=True)
class Denoiser:
    """The base of every method. A subclass is a frozen dataclass whose fields have controls."""

    name: ClassVar[str]
    group: ClassVar[str]
    """Its heading in the list of methods. The docstring's first line says when to choose it."""
    domain: ClassVar[Domain] = "stabilised"
    """Unit noise around zero; photon counts; or the image's own values."""
    spectrum: ClassVar[SpectrumUse] = "whitened"
    """Correlated noise is whitened first; or left for the method, which reads its spectrum; or
    treated as white noise of the same variance."""
    matches_across: ClassVar[bool] = False
    """Whether neighbouring slices or frames are of any use to it."""
    wants_margin: ClassVar[bool] = False
    """Too low a sigma costs it far more than one too high, so uneven noise is overstated."""
    is_fixed: ClassVar[bool] = False
    """It takes no notice of the noise. So it runs on a clean image too, and `boost` widens it."""

    quality: Quality | None = None
    """Overrides the operation's `quality`."""

    def __post_init__(self) -> None:
        check_fields(self)

    @classmethod
    def suits(cls, noise: NoiseModel | None) -> bool:
        """Whether it is worth trying on this noise. A filter for counts needs photon noise."""
        if cls.domain != "counts":
            return True
        return noise is not None and noise.grows_with_brightness and not noise.is_speckle

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return 16

    @property
    def dims_spots(self) -> bool:
        """Whether lone spots should have their brightness fitted again afterwards."""
        return False

    def coarser_scales(self, noise: NoiseModel) -> int:
        """How many halvings of the image may be denoised too, to clean its low frequencies."""
        return 0

    def denoise(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Estimate `(components, frames, rows, columns)`. The first has the best signal."""
        planes = noisy.reshape(-1, *noisy.shape[2:])
        parts = (progress.step(index, len(planes)) for index in range(len(planes)))
        results = [self.denoise_plane(plane, conditions, next(parts)) for plane in planes]
        return np.reshape(results, noisy.shape)

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Estimate one plane, for a method that takes them one by one."""
        raise NotImplementedError


def check_odd(**sides: int | None) -> None:
    """Refuse a window that has no middle pixel."""
    for name, side in sides.items():
        if side is not None and side % 2 == 0:
            raise ValueError(f"`{name}` must be odd, so that it has a middle, not {side}.")
