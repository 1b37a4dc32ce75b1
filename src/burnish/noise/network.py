"""The two small networks that measure noise. They never make a pixel.

`summarise` reads any set of windows, and gives the noise of the whole image. `localise` reads a
grid of windows against that summary, and gives how each departs from it. Both work by pooling:
a window counts for as much as it is trusted to show nothing but noise.

The scripts in `fitting/` fit the weights by running these same functions with PyTorch as `xp`,
and with a leading axis of examples. So only what both libraries spell alike is used here.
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
"""Sets of quiet windows whose mean spectra are looked at."""
SUMMARY_ROUNDS = 3
REACHES = (1.0, 2.0, 3.0)
"""The sigma of each round of local pooling, in windows."""


class Summary(NamedTuple):
    """The noise of a whole image."""

    curve: Tensor
    """The log variance at each knot."""
    spectrum: Tensor
    """The log power over a quadrant of frequencies, with a mean power of 1."""
    variation: Tensor
    """The typical local departure of the log variance, and of the log spectrum."""
    levels: Tensor
    """The log variance in each window. It is asked for in fitting, which then goes faster."""
    doubt: Tensor
    """The typical error of the log variance."""
    grain: Tensor
    """The width of speckle down and across, in pixels, which may be more than a window shows."""


@dataclass(frozen=True)
class Network:
    """Weights by name, and the array library to run them with."""

    weights: Mapping[str, Tensor]
    xp: Any

    def summarise(
        self, logs: Tensor, shapes: Tensor, quadrant: Tensor, knots: Tensor, is_speckle: Tensor
    ) -> Summary:
        """The noise that a set of windows share.

        `logs` and `quadrant` are log powers in a common unit, `knots` is each window's share in
        each knot of the curve, and `is_speckle` is 1 where all even texture is to count as noise.
        """
        xp = self.xp
        state, own = self._read("summary", logs, shapes)
        state = self._relu(state + self._dense("summary.speckle", is_speckle[..., None, :]))
        for i in range(SUMMARY_ROUNDS):
            trust = self._trust(f"summary.trust{i}", state)
            alike, whole = self._by_brightness(state, trust, knots)
            pooled = self._dense(f"summary.alike{i}", alike)
            pooled = pooled + self._dense(f"summary.whole{i}", whole)
            mixed = self._dense(f"summary.own{i}", state) + xp.matmul(knots, pooled)
            state = state + self._dense(f"summary.out{i}", self._relu(mixed))

        level = own + self._dense("summary.level", state)
        trust = self._trust("summary.trust", state)
        quiet = (trust / trust.sum(-2)[..., None, :]).swapaxes(-1, -2)
        seen = xp.log(xp.matmul(quiet[..., 1:, :], xp.exp((quadrant - level).clip(max=8))) + 1e-4)
        alike, whole = self._by_brightness(
            xp.concatenate([state, level], -1), trust[..., :1], knots
        )
        scatter = abs(level - xp.matmul(knots, alike)[..., -1:]).mean(-2)
        facts = [
            whole[..., 0, :],
            state.mean(-2),
            4 * scatter,
            seen.reshape(*seen.shape[:-2], -1) / 2,
        ]
        context = self._relu(self._dense("summary.context", xp.concatenate(facts, -1)))
        context = context + self._relu(self._dense("summary.context2", context))

        at_knots = self._dense("curve.alike", alike) + self.weights["curve.knots"]
        at_knots = self._relu(at_knots + self._dense("curve.context", context)[..., None, :])
        leeway = self._sigmoid(self._dense("curve.leeway", at_knots) + 1)
        curve = whole[..., -1:] + leeway * (alike[..., -1:] - whole[..., -1:])
        curve = self._bounded(curve + self._dense("curve.out", at_knots), 20)[..., 0]

        spectrum = self._spectrum(seen.swapaxes(-1, -2), context)
        sizes = xp.exp(self._bounded(self._dense("summary.sizes", context), 4))
        return Summary(
            curve,
            spectrum,
            sizes[..., :2] / 4,
            level[..., 0],
            sizes[..., 2] / 10,
            3 * sizes[..., 3:],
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
        state, _ = self._read("local", xp.concatenate([excess, logs[..., BANDS:]], -1), shapes)
        known = xp.concatenate([bands / 2, xp.log(variation) + 1.5, is_speckle], -1)
        context = self._relu(self._dense("local.context", known))[..., None, None, :]
        state = self._relu(state + self._dense("local.prior", context))
        for i, reach in enumerate(REACHES):
            near = self._nearby(state, self._trust(f"local.trust{i}", state), reach)
            mixed = self._dense(f"local.own{i}", state) + self._dense(f"local.near{i}", near)
            mixed = mixed + self._dense(f"local.prior{i}", context)
            state = state + self._dense(f"local.out{i}", self._relu(mixed))

        level = variation[..., None, None, :1] * self._dense("local.level", state)
        trust = self._trust("local.trust", state)
        seen = xp.log(self._nearby(xp.exp((excess - level).clip(max=5)), trust, 1.5) + 0.02)
        shape = self._dense("local.shape", state) + self._dense("local.share", state) * seen
        return level + variation[..., None, None, 1:] * shape

    def _read(self, network: str, logs: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor]:
        """A window's first state, and its mean log power. Its shape is stressed over its level."""
        own = logs[..., :POWERS].mean(-1)[..., None]
        given = self.xp.concatenate([(logs - 0.7 * own) / 2, shapes], -1)
        hidden = self._relu(self._dense(f"{network}.read", given))
        return self._dense(f"{network}.read2", hidden), own

    def _spectrum(self, seen: Tensor, context: Tensor) -> Tensor:
        """At each frequency, what the quiet windows show, less what is the scene's."""
        hidden = self._dense("spectrum.seen", seen / 2) + self.weights["spectrum.frequencies"]
        hidden = self._relu(hidden + self._dense("spectrum.context", context)[..., None, :])
        share = self._sigmoid(self._dense("spectrum.share", hidden))[..., 0]
        spectrum = self._bounded(share * seen[..., 0] + self._dense("spectrum.smooth", context), 15)
        total = (self.xp.exp(spectrum) * self.weights["spectrum.areas"]).sum(-1)
        return spectrum - self.xp.log(total)[..., None]

    def _by_brightness(self, state: Tensor, trust: Tensor, knots: Tensor) -> tuple[Tensor, Tensor]:
        """The trusted mean state at each knot, and over all, which knots of little trust take."""
        xp, weights = self.xp, (knots * (trust / trust.mean(-2)[..., None, :])).swapaxes(-1, -2)
        sums, totals = xp.matmul(weights, state), weights.sum(-1)[..., None]
        whole = (sums.sum(-2) / totals.sum(-2))[..., None, :]
        prior = 0.001 * state.shape[-2]
        return (sums + prior * whole) / (totals + prior), whole

    def _nearby(self, state: Tensor, trust: Tensor, reach: float) -> Tensor:
        """The trusted mean around each window, under a Gaussian."""
        sums = self.xp.concatenate([state * trust, trust], -1)
        for _ in range(2):
            gaussian = self.xp.asarray(_gaussian(sums.shape[-3], reach))
            flat = sums.reshape(*sums.shape[:-2], -1)
            sums = self.xp.matmul(gaussian, flat).reshape(sums.shape).swapaxes(-2, -3)
        return sums[..., :-1] / sums[..., -1:]

    def _trust(self, name: str, state: Tensor) -> Tensor:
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
    return np.exp(-(np.minimum(distances, 5) ** 2) / 2) * (distances < 5)
