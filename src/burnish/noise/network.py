"""The two small neural networks that measure noise. They never produce pixel values.

`summarise` takes any set of windows, and estimates the noise of the whole image. `localise` takes a
grid of windows and that estimate, and gives each window's deviation from it. Both use attention
pooling: a window's weight is the network's confidence that it holds only noise.

The scripts in `fitting/` train the weights by running these same functions with PyTorch as `xp`,
and with a leading batch axis. So this module uses only what NumPy and PyTorch spell alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from burnish.noise.bands import BANDS
from burnish.noise.features import POWERS

Tensor = Any

KNOTS = 12
"""Points on the curve of variance against brightness."""
POOLS = 3
"""Attention heads that each average the spectra of low-signal windows."""
SUMMARY_ROUNDS = 3
REACHES = (1.0, 2.0, 3.0)
"""The sigma of each round of local pooling, in windows."""


class GlobalNoise(NamedTuple):
    """The noise of a whole image."""

    curve: Tensor
    """The log variance at each knot."""
    spectrum: Tensor
    """The log power over a quadrant of frequencies, with a mean power of 1."""
    variation: Tensor
    """The typical local departure of the log variance, and of the log spectrum."""
    levels: Tensor
    """The log variance in each window: an auxiliary output that speeds up training."""
    doubt: Tensor
    """The typical error of the log variance."""
    grain: Tensor
    """The width of speckle down and across, in pixels, which may be more than a window shows."""


def knot_weights(positions: Tensor, knots: Tensor) -> Tensor:
    """Linear interpolation weights of positions from 0 to 1, on `knots` evenly spread over that."""
    return (1 - abs(positions[..., None] - knots) * (KNOTS - 1)).clip(min=0)


@dataclass(frozen=True)
class Network:
    """Weights by name, and the array library to run them with.

    The numbers in the methods only scale and bound activations. The weights were trained with them,
    so changing one means training again.
    """

    weights: Mapping[str, Tensor]
    xp: Any

    def summarise(
        self, logs: Tensor, shapes: Tensor, quadrant: Tensor, knots: Tensor, is_speckle: Tensor
    ) -> GlobalNoise:
        """The noise that a set of windows share.

        `logs` and `quadrant` are log powers in a common unit, `knots` holds the windows'
        `knot_weights`, and `is_speckle` is 1 where all uniform texture counts as noise.
        """
        xp = self.xp
        state, own = self._embed("summary", logs, shapes)
        state = self._relu(state + self._dense("summary.speckle", is_speckle[..., None, :]))
        for i in range(SUMMARY_ROUNDS):
            attention = self._attention(f"summary.trust{i}", state)
            by_knot, overall = self._by_knot(state, attention, knots)
            pooled = self._dense(f"summary.alike{i}", by_knot)
            pooled = pooled + self._dense(f"summary.whole{i}", overall)
            mixed = self._dense(f"summary.own{i}", state) + xp.matmul(knots, pooled)
            state = state + self._dense(f"summary.out{i}", self._relu(mixed))

        level = own + self._dense("summary.level", state)
        attention = self._attention("summary.trust", state)
        quiet = (attention / attention.sum(-2)[..., None, :]).swapaxes(-1, -2)
        relative = xp.exp((quadrant - level).clip(max=8))
        observed = xp.log(xp.matmul(quiet[..., 1:, :], relative) + 1e-4)
        with_level = xp.concatenate([state, level], -1)
        by_knot, overall = self._by_knot(with_level, attention[..., :1], knots)
        scatter = abs(level - xp.matmul(knots, by_knot)[..., -1:]).mean(-2)
        inputs = [
            overall[..., 0, :],
            state.mean(-2),
            4 * scatter,
            observed.reshape(*observed.shape[:-2], -1) / 2,
        ]
        context = self._relu(self._dense("summary.context", xp.concatenate(inputs, -1)))
        context = context + self._relu(self._dense("summary.context2", context))

        at_knots = self._dense("curve.alike", by_knot) + self.weights["curve.knots"]
        at_knots = self._relu(at_knots + self._dense("curve.context", context)[..., None, :])
        leeway = self._sigmoid(self._dense("curve.leeway", at_knots) + 1)
        curve = overall[..., -1:] + leeway * (by_knot[..., -1:] - overall[..., -1:])
        curve = self._bounded(curve + self._dense("curve.out", at_knots), 20)[..., 0]

        spectrum = self._spectrum(observed.swapaxes(-1, -2), context)
        sizes = xp.exp(self._bounded(self._dense("summary.sizes", context), 4))
        return GlobalNoise(
            curve=curve,
            spectrum=spectrum,
            variation=sizes[..., :2] / 4,
            levels=level[..., 0],
            doubt=sizes[..., 2] / 10,
            grain=3 * sizes[..., 3:],
        )

    def localise(
        self, logs: Tensor, shapes: Tensor, bands: Tensor, variation: Tensor, is_speckle: Tensor
    ) -> Tensor:
        """How far the log power of the noise lies above the summary's, in each window and band.

        `logs` is a grid of log powers over the summary's variance at each window's brightness,
        and `bands` is the summary's log spectrum.
        """
        xp = self.xp
        excess = logs[..., :BANDS] - bands[..., None, None, :]
        state, _ = self._embed("local", xp.concatenate([excess, logs[..., BANDS:]], -1), shapes)
        known = xp.concatenate([bands / 2, xp.log(variation) + 1.5, is_speckle], -1)
        context = self._relu(self._dense("local.context", known))[..., None, None, :]
        state = self._relu(state + self._dense("local.prior", context))
        for i, reach in enumerate(REACHES):
            near = self._nearby(state, self._attention(f"local.trust{i}", state), reach)
            mixed = self._dense(f"local.own{i}", state) + self._dense(f"local.near{i}", near)
            mixed = mixed + self._dense(f"local.prior{i}", context)
            state = state + self._dense(f"local.out{i}", self._relu(mixed))

        level = variation[..., None, None, :1] * self._dense("local.level", state)
        attention = self._attention("local.trust", state)
        observed = xp.log(self._nearby(xp.exp((excess - level).clip(max=5)), attention, 1.5) + 0.02)
        shape = self._dense("local.shape", state) + self._dense("local.share", state) * observed
        return level + variation[..., None, None, 1:] * shape

    def _embed(self, network: str, logs: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor]:
        """Each window's embedding, and its mean log power. Spectral shape outweighs the level."""
        own = logs[..., :POWERS].mean(-1)[..., None]
        given = self.xp.concatenate([(logs - 0.7 * own) / 2, shapes], -1)
        hidden = self._relu(self._dense(f"{network}.read", given))
        return self._dense(f"{network}.read2", hidden), own

    def _spectrum(self, observed: Tensor, context: Tensor) -> Tensor:
        """The noise spectrum: that of the low-signal windows, corrected for the scene's part."""
        hidden = self._dense("spectrum.seen", observed / 2) + self.weights["spectrum.frequencies"]
        hidden = self._relu(hidden + self._dense("spectrum.context", context)[..., None, :])
        share = self._sigmoid(self._dense("spectrum.share", hidden))[..., 0]
        smooth = self._dense("spectrum.smooth", context)
        spectrum = self._bounded(share * observed[..., 0] + smooth, 15)
        total = (self.xp.exp(spectrum) * self.weights["spectrum.areas"]).sum(-1)
        return spectrum - self.xp.log(total)[..., None]

    def _by_knot(self, state: Tensor, attention: Tensor, knots: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted mean state at each knot, and overall. Sparse knots tend to the latter."""
        weights = (knots * (attention / attention.mean(-2)[..., None, :])).swapaxes(-1, -2)
        sums, totals = self.xp.matmul(weights, state), weights.sum(-1)[..., None]
        overall = (sums.sum(-2) / totals.sum(-2))[..., None, :]
        prior = 0.001 * state.shape[-2]
        return (sums + prior * overall) / (totals + prior), overall

    def _nearby(self, state: Tensor, attention: Tensor, reach: float) -> Tensor:
        """The attention-weighted mean around each window, under a Gaussian."""
        sums = self.xp.concatenate([state * attention, attention], -1)
        for _ in range(2):
            gaussian = self.xp.asarray(_gaussian(sums.shape[-3], reach))
            flat = sums.reshape(*sums.shape[:-2], -1)
            sums = self.xp.matmul(gaussian, flat).reshape(sums.shape).swapaxes(-2, -3)
        return sums[..., :-1] / sums[..., -1:]

    def _attention(self, name: str, state: Tensor) -> Tensor:
        return self.xp.exp(5 * self.xp.tanh(self._dense(name, state) / 2))

    def _dense(self, name: str, given: Tensor) -> Tensor:
        return self.xp.matmul(given, self.weights[name]) + self.weights[f"{name}.bias"]

    def _relu(self, values: Tensor) -> Tensor:
        return values.clip(min=0)

    def _bounded(self, values: Tensor, limit: float) -> Tensor:
        return limit * self.xp.tanh(values / limit)

    def _sigmoid(self, values: Tensor) -> Tensor:
        return 0.5 + self.xp.tanh(values) / 2


@lru_cache(64)
def _gaussian(count: int, sigma: float) -> Tensor:
    """The matrix that blurs along an axis. It ends at 5 sigmas, short of slow subnormals."""
    steps = np.arange(count, dtype=np.float32) / np.float32(sigma)
    distances = np.abs(steps[:, None] - steps)
    return np.where(distances < 5, np.exp(-(np.minimum(distances, 5) ** 2) / 2), 0)
