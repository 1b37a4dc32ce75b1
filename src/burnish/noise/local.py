"""Local noise: the power at each frequency, in each window of a tile."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats
from burnish.noise.bands import FINE_BANDS, bands_to_bins, bins_to_bands
from burnish.noise.features import WindowFeatures, features, log_power
from burnish.noise.learnt import network
from burnish.noise.model import NoiseModel
from burnish.noise.stabilise import stabiliser
from burnish.noise.windows import ACROSS, BIN_AT, BINS, DOWN, SHARES, SIDE, grid_of
from burnish.simd.matrices import matmul
from burnish.simd.stencils import gaussian_smoothed

_MOST_DEPARTURE = 8  # in log power: bounds the network's output
_GAUSSIAN_KURTOSIS = 0.07  # the log kurtosis that `features` measures on Gaussian noise
# Log power added per unit of excess log kurtosis. Tuned with the margins in `denoising/scales.py`.
_MARGIN_FOR_TAILS = 1.2


@dataclass(frozen=True)
class LocalNoise:
    """Power in multiples of the variance that the model's curve gives."""

    power: Floats
    """`(frames, rows, columns, BINS)`, for the grid of windows that covers each frame."""
    tails: Floats | float = 0.0
    """For each window, how far the log kurtosis of the noise exceeds a Gaussian's."""

    @classmethod
    def of(cls, noisy: NDArray[Any], model: NoiseModel) -> LocalNoise:
        """The noise of `(samples, frames, rows, columns)`.

        The pixels are read only if the model has `variation`. Otherwise its spectrum holds
        everywhere.
        """
        spectrum = model.window_spectrum
        if not any(model.variation):
            return cls(np.broadcast_to(spectrum, (noisy.shape[1], *grid_of(noisy.shape), BINS)))
        with np.errstate(over="ignore"):
            stabilised = stabiliser(model.curve, noisy).forward(noisy)
        frames = brightness(stabilised, model)
        departures, tails = zip(*(_measure_frame(frame, model) for frame in frames), strict=True)
        return cls(matmul(np.exp(departures), bands_to_bins() * spectrum), np.array(tails))

    def with_margin(self) -> LocalNoise:
        """Raise the power where the noise has heavy tails, which filters take for structure.

        Low photon counts, clipping and compression all cause heavy tails.
        """
        margins = np.exp(_MARGIN_FOR_TAILS * self.tails, dtype=np.float32)
        return LocalNoise(self.power * margins[..., None])

    @cached_property
    def variance(self) -> Floats:
        """The noise variance of each window."""
        return np.asarray(np.einsum("...k,k->...", self.power, SHARES))

    def binned(self) -> tuple[LocalNoise, float]:
        """The noise after 2 x 2 binning, renormalised, and the share of variance that is left."""
        power = self.power
        for _ in range(2):
            rows, last = np.arange(0, power.shape[1] + 1, 2), power.shape[1] - 1
            before, own, after = (power[:, np.clip(rows + i, 0, last)] for i in (-1, 0, 1))
            power = ((before + after + 2 * own) / 4).swapaxes(1, 2)
        halved = LocalNoise(matmul(power, _binning()))
        kept = float(halved.variance.mean() / self.variance.mean())
        return LocalNoise(halved.power / kept), kept


def brightness(stabilised: NDArray[Any], model: NoiseModel) -> NDArray[Any]:
    """The sum of the samples, with unit noise. In RGB, what it shows serves all components."""
    sigma = max(model.colour[0], 0.01) * np.sqrt(3) if len(stabilised) == 3 else 1
    return np.asarray(stabilised.sum(0) / float(sigma))


def _measure_frame(frame: NDArray[Any], model: NoiseModel) -> tuple[Floats, Floats]:
    """The log power relative to the model, and the tails. Border windows copy a neighbour's."""
    measured = features(frame - np.median(frame[::8, ::8]))
    logs = log_power(measured.powers)
    bands = log_power(matmul(model.window_spectrum, bins_to_bands()) + 1e-5)
    variation = np.maximum(model.variation, 1e-3, dtype=np.float32)
    is_speckle = np.array([model.kind == "speckle"], np.float32)
    inner = network().localise(logs, measured.shapes, bands, variation, is_speckle)
    inner = inner.clip(-_MOST_DEPARTURE, _MOST_DEPARTURE)
    rows, columns = (
        np.clip(np.arange(count) - 1, 0, have - 1)
        for count, have in zip(grid_of(frame.shape), inner.shape, strict=False)
    )
    nearest = np.ix_(rows, columns)
    return inner[nearest], _tails(measured, np.exp(inner + bands))[nearest]


def _tails(measured: WindowFeatures, noise: Floats) -> Floats:
    """The local excess log kurtosis, weighted toward windows whose fine detail is all noise."""
    observed, expected = (each[..., FINE_BANDS].sum(-1) for each in (measured.powers, noise))
    weights = np.square(expected / np.maximum(observed, expected))
    sums = np.array([weights * (measured.kurtosis - _GAUSSIAN_KURTOSIS), weights])
    excess, total = gaussian_smoothed(sums, 2)
    return np.asarray(np.clip(excess / (total + 0.1), 0, 1))


@cache
def _binning() -> Floats:
    """`(BINS, BINS)`. Each frequency at half size comes from two along each axis, which alias."""
    sources = np.zeros((SIDE, SIDE))
    for alias in (DOWN / 2, DOWN / 2 + 1):
        between = np.array([np.interp(alias, DOWN, unit, period=2) for unit in np.eye(SIDE)])
        sources += between * np.cos(np.pi * alias / 2) ** 2 / 2
    return matmul(np.eye(BINS)[:, BIN_AT.ravel()], np.kron(sources, sources[:, : len(ACROSS)]))
