"""The noise at each place: its power at each frequency, in each window of a tile."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.noise.bands import FINE_BANDS, bands_to_bins, bins_to_bands
from burnish.noise.features import Features, features, log_power
from burnish.noise.learnt import network
from burnish.noise.model import NoiseModel
from burnish.noise.stabilise import stabiliser
from burnish.noise.windows import ACROSS, BIN_AT, BINS, DOWN, SHARES, SIDE, grid_of
from burnish.simd.matrices import matmul

_MOST_DEPARTURE = 8  # in log power
_GAUSSIAN_KURTOSIS = 0.07  # its log, as `features` measures it
# In log power for each unit of log kurtosis. Tuned with the margins of `denoising/scales.py`.
_MARGIN_FOR_TAILS = 1.2


@dataclass(frozen=True)
class LocalNoise:
    """Power in multiples of the variance that the model's curve gives."""

    power: Floats
    """`(frames, rows, columns, BINS)`, for the grid of windows that covers each frame."""
    tails: Floats | float = 0.0
    """For each window, how far the log kurtosis of the noise exceeds a Gaussian's."""

    @classmethod
    def of(cls, noisy: NDArray[Any], model: NoiseModel) -> "LocalNoise":
        """For `(samples, frames, rows, columns)`. Only a model with `variation` looks at them."""
        spectrum = model.window_spectrum
        if not any(model.variation):
            return cls(np.broadcast_to(spectrum, (noisy.shape[1], *grid_of(noisy.shape), BINS)))
        with np.errstate(over="ignore"):
            stabilised = stabiliser(model.curve, noisy).forward(noisy)
        # Colour shares the departures of its brightness, which shows them best.
        sigma = max(model.colour[0], 0.01) * np.sqrt(3) if len(noisy) == 3 else 1
        frames = stabilised.sum(0) / float(sigma)
        departures, tails = zip(*(_measured(frame, model) for frame in frames), strict=True)
        return cls(matmul(np.exp(departures), bands_to_bins() * spectrum), np.array(tails))

    def with_margin(self) -> "LocalNoise":
        """Overstated where the tails are heavy, since a patch filter takes outliers for structure.

        Sparse photons, clipping and compression all make them so.
        """
        margins = np.exp(_MARGIN_FOR_TAILS * self.tails, dtype=np.float32)
        return LocalNoise(self.power * margins[..., None])

    @cached_property
    def variance(self) -> Floats:
        """Of each window."""
        return np.asarray(np.einsum("...k,k->...", self.power, SHARES))

    def binned(self) -> tuple["LocalNoise", float]:
        """The noise of the means of 2 x 2 pixels, and its unit as a share of the present one."""
        power = self.power
        for _ in range(2):
            rows, last = np.arange(0, power.shape[1] + 1, 2), power.shape[1] - 1
            before, own, after = (power[:, np.clip(rows + i, 0, last)] for i in (-1, 0, 1))
            power = ((before + after + 2 * own) / 4).swapaxes(1, 2)
        halved = LocalNoise(matmul(power, _binning()))
        kept = float(halved.variance.mean() / self.variance.mean())
        return LocalNoise(halved.power / kept), kept


def _measured(frame: NDArray[Any], model: NoiseModel) -> tuple[Floats, Floats]:
    """The log power over the model's, and the tails. The border's windows take a neighbour's."""
    found = features(frame - np.median(frame[::8, ::8]))
    logs = log_power(found.powers)
    bands = log_power(matmul(model.window_spectrum, bins_to_bands()) + 1e-5)
    variation = np.maximum(model.variation, 1e-3, dtype=np.float32)
    is_speckle = np.array([model.kind == "speckle"], np.float32)
    inner = network().localise(logs, found.shapes, bands, variation, is_speckle)
    inner = inner.clip(-_MOST_DEPARTURE, _MOST_DEPARTURE)
    rows, columns = (
        np.clip(np.arange(count) - 1, 0, have - 1)
        for count, have in zip(grid_of(frame.shape), inner.shape, strict=False)
    )
    nearest = np.ix_(rows, columns)
    return inner[nearest], _tails(found, np.exp(inner + bands))[nearest]


def _tails(found: Features, noise: Floats) -> Floats:
    """The excess log kurtosis around each window, from where noise is all of the finest detail."""
    from scipy import ndimage

    seen, expected = (each[..., FINE_BANDS].sum(-1) for each in (found.powers, noise))
    weights = np.square(expected / np.maximum(seen, expected))
    excess, total = ndimage.gaussian_filter(
        [weights * (found.kurtosis - _GAUSSIAN_KURTOSIS), weights], (0, 2, 2)
    )
    return np.asarray(np.clip(excess / (total + 0.1), 0, 1))


@cache
def _binning() -> Floats:
    """`(BINS, BINS)`. Each frequency at half size comes from two along each axis, which alias."""
    sources = np.zeros((SIDE, SIDE))
    for alias in (DOWN / 2, DOWN / 2 + 1):
        between = np.array([np.interp(alias, DOWN, unit, period=2) for unit in np.eye(SIDE)])
        sources += between * np.cos(np.pi * alias / 2) ** 2 / 2
    return matmul(np.eye(BINS)[:, BIN_AT.ravel()], np.kron(sources, sources[:, : len(ACROSS)]))
