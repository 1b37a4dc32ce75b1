"""The base of the non-local means methods: their windows, and an `h` that suits the dose."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control, Quality
from burnish.core.progress import Progress
from burnish.denoising.denoiser import Conditions, Denoiser, Domain, check_odd
from burnish.denoising.local import box_mean, local_wiener, with_lost_detail
from burnish.denoising.nonlocal_means.averaging import Radii, average
from burnish.denoising.nonlocal_means.distances import PixelFeatures

_WINDOWS: dict[Quality, int] = {"fast": 7, "balanced": 11, "best": 15}
# The photon rates, and the side of the flat fields, on which the noise's distance is simulated.
_RATES = np.array([0.03, 0.1, 0.3, 1, 3, 10, 100, 1e4, 1e6, 1e8])
_TRIAL_SIDE = 128


@dataclass(frozen=True)
class NonLocal(Denoiser):
    """Averages the pixels whose patches are close, by the distance that a subclass defines."""

    group: ClassVar[str] = "Photon counts"
    domain: ClassVar[Domain] = "counts"
    uses_neighbour_frames: ClassVar[bool] = True
    allowed: ClassVar[float] = 0.0
    """Patches up to this distance get full weight, in units of `noise_distance`."""
    tolerance: ClassVar[float] = 1.0
    """The default `h ** 2`, in the same units. Each method's two values were chosen by trial."""

    patch: Annotated[int, Control("Patch width, in pixels. Must be odd.", (1, 15))] = 7
    window: Annotated[int | None, Control("Search window width, in pixels. Odd.", (3, 41))] = None
    h: Annotated[
        float | None,
        Control("Higher smooths more. By default it is set from the noise.", (1e-6, 1e6)),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_odd(patch=self.patch, window=self.window)

    @property
    def radii(self) -> Radii:
        """The radii of the patch and of the search window."""
        return Radii(self.patch // 2, (self.window or _WINDOWS[self.quality or "balanced"]) // 2)

    @property
    def halo(self) -> int:
        """The context that a tile needs, in pixels."""
        return sum(self.radii) + 6

    def features(self, frames: Floats, progress: Progress) -> PixelFeatures:
        """The values that the distance compares, for each pixel in `(frames, rows, columns)`."""
        raise NotImplementedError

    def denoise(self, noisy: Floats, conditions: Conditions, progress: Progress) -> Floats:
        """Each colour component on its own, with its frames together."""
        shares = (progress.step(index, len(noisy)) for index in range(len(noisy)))
        return np.array([self.means(frames, conditions.boost, next(shares)) for frames in noisy])

    def means(self, frames: Floats, boost: float, progress: Progress) -> Floats:
        """Filter `(frames, rows, columns)`, with `h` multiplied by `boost`."""
        padded = self.radii.pad(frames)
        features = self.features(padded, progress.part(0, 0.333))
        if self.h is None:
            squared_h = self.noise_distance(padded) * np.float32(self.tolerance)
            allowed = self.allowed / self.tolerance
        else:
            squared_h, allowed = np.full_like(padded, self.h**2), 0
        sharpness = np.float32(boost**-2) / squared_h
        rest = progress.part(0.333, 1)
        means, kept = average(padded, features, sharpness, allowed, self.radii, rest)
        if self.domain != "counts":
            return with_lost_detail(local_wiener(means, kept), frames, 1)
        variance = np.maximum(means, 0) * np.float32(boost**2)
        # Isolated photons in dark areas are noise too, so allow half a count more variance.
        return with_lost_detail(local_wiener(means, kept * variance), frames, variance + 0.5)

    def noise_distance(self, frames: Floats) -> Floats:
        """The mean distance between two pixels that differ by noise alone, at each pixel's rate."""
        rates = np.log(np.maximum(box_mean(box_mean(frames)), _RATES[0]))
        table = _noise_distances(replace(self, patch=7, window=None, quality=None))
        return np.asarray(np.exp(np.interp(rates, np.log(_RATES), table)), np.float32)


@lru_cache(32)
def _noise_distances(method: NonLocal) -> Doubles:
    """The log of the mean distance in a simulated flat field, at each of `_RATES`."""
    random, shape = np.random.default_rng(0), (1, _TRIAL_SIDE, _TRIAL_SIDE)
    fields = (random.poisson(rate, shape).astype(np.float32) for rate in _RATES)
    trials = (method.features(field, Progress()) for field in fields)
    return np.log([trial.distances(8 * _TRIAL_SIDE).mean(dtype=float) for trial in trials])
