"""The base class of denoising methods. `pipeline.py` does the work that they all share."""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Quality, check_fields
from burnish.core.progress import Progress
from burnish.noise.local import LocalNoise
from burnish.noise.model import NoiseModel
from burnish.noise.sharing import SharedNoise

Domain = Literal["stabilised", "counts", "intensity"]
SpectrumUse = Literal["whitened", "given", "ignored"]


class Conditions(NamedTuple):
    """What a method needs to know about its input, besides the pixels."""

    noise: NoiseModel
    """In the stabilised domain its sigma is 1."""
    boost: float = 1.0
    """A factor on the noise's sigma, to smooth more.

    Stabilised pixels are already divided by it; in the other domains the method must apply it.
    """
    scale: int = 0
    """How many times the image was halved."""
    is_volume: bool = False
    """The frames are slices of a Z-stack and not time points, so patches may be 3D."""
    local: LocalNoise | None = None
    """The local noise spectrum, or None for uncorrelated noise that depends on intensity alone."""
    slice_spacing: float = 1.0
    """The distance between a volume's slices, in pixels."""
    shared: SharedNoise | None = None
    """The noise's spectrum from slice to slice, or None if they are independent."""

    def binned(self) -> Conditions:
        """The conditions after 2 x 2 binning."""
        local, ratio = (None, 0.25) if self.local is None else self.local.binned()
        noise, spacing = self.noise.scaled(ratio**0.5), self.slice_spacing / 2
        return self._replace(noise=noise, scale=self.scale + 1, local=local, slice_spacing=spacing)


@dataclass(frozen=True, kw_only=True)
class Denoiser:
    """The base of every method. A subclass is a frozen dataclass whose fields have controls."""

    name: ClassVar[str]
    group: ClassVar[str]
    """Its heading in the list of methods. The docstring's first line says when to choose it."""
    domain: ClassVar[Domain] = "stabilised"
    """Its input: variance-stabilised and centred pixels, photon counts, or the image's values."""
    spectrum: ClassVar[SpectrumUse] = "whitened"
    """Whether correlated noise is whitened first, left to the method, or treated as white."""
    uses_neighbour_frames: ClassVar[bool] = False
    """Whether it can use similar patches from neighbouring slices or frames."""
    wants_margin: ClassVar[bool] = False
    """Underestimating sigma hurts it far more than overestimating, so it gets a safety margin."""
    ignores_noise: ClassVar[bool] = False
    """It ignores the noise model, so it filters a clean image too. `boost` widens its kernel."""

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
        """Whether it dims isolated spots, whose amplitudes `spots.py` then restores."""
        return False

    def coarser_scales(self, noise: NoiseModel) -> int:
        """How many halvings of the image may be denoised too, to clean its low frequencies."""
        return 0

    def denoise(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Denoise `(components, frames, rows, columns)`. Component 0 has the highest SNR."""
        planes = noisy.reshape(-1, *noisy.shape[2:])
        parts = (progress.step(index, len(planes)) for index in range(len(planes)))
        results = [self.denoise_plane(plane, conditions, next(parts)) for plane in planes]
        return np.reshape(results, noisy.shape)

    def denoise_plane(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Denoise one plane, for a method that treats planes independently."""
        raise NotImplementedError


def check_odd(**sides: int | None) -> None:
    """Refuse a window that has no centre pixel."""
    for name, side in sides.items():
        if side is not None and side % 2 == 0:
            raise ValueError(f"`{name}` must be odd, to have a centre pixel, not {side}.")
