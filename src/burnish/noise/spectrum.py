"""How the noise's power is spread over spatial frequencies, and measuring that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from burnish.arrays import Doubles, Floats
from burnish.noise.blocks import Blocks, band_power, frequencies
from burnish.noise.curves import Curve

_LEAST_IN_SPAN = 32  # blocks
_RING_EDGES = np.array([0.05, 0.1, 0.19, 0.3, 0.45, 0.6, 0.8, 1.5])


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Relative power, with a mean of 1. Row `i` of `n` is at `i / n` of Nyquist's frequency."""

    power: Doubles

    def __post_init__(self) -> None:
        power = np.array(self.power, float)
        if power.ndim != 2 or not (np.isfinite(power).all() and power.min() >= 0 and power.any()):
            raise ValueError(
                "A noise spectrum must be a 2-D array of finite powers, none negative."
            )
        object.__setattr__(self, "power", power / power.mean())

    def __eq__(self, other: Any) -> bool:
        alike = isinstance(other, Spectrum) and self.power.shape == other.power.shape
        return alike and np.allclose(self.power, other.power, 1e-12, 0)

    __hash__ = None  # type: ignore[assignment]

    def at(self, rows: ArrayLike, columns: ArrayLike) -> Doubles:
        """The power on a grid of frequencies, where 1 is Nyquist's."""
        down, across = (
            np.array([np.interp(np.abs(wanted), np.arange(n) / n, unit) for unit in np.eye(n)])
            for wanted, n in zip((rows, columns), self.power.shape, strict=True)
        )
        # einsum, because BLAS would start threads of its own beside the runner's.
        return np.asarray(np.einsum("ij,jl->il", np.einsum("ki,kj->ij", down, self.power), across))

    def for_cosines(self, shape: tuple[int, ...]) -> Floats:
        """The power of each coefficient in the cosine transform of a plane."""
        return self.at(*(np.arange(size) / size for size in shape[-2:])).astype(np.float32)

    def binned(self) -> tuple["Spectrum", float]:
        """The spectrum of 2 x 2 means, and the share of the variance that they keep."""
        halves = [np.arange(n) / n / 2 for n in self.power.shape]
        power = sum(
            self.at(rows, columns)
            * np.outer(np.cos(np.pi * rows / 2), np.cos(np.pi * columns / 2)) ** 2
            for rows in (halves[0], 1 - halves[0])
            for columns in (halves[1], 1 - halves[1])
        )
        return Spectrum(np.asarray(power)), float(np.mean(power)) / 4

    @property
    def grain(self) -> tuple[float, float]:
        """The width at half height of the noise's autocorrelation, down and across, in pixels."""
        widths = []
        for marginal in (self.power.mean(1), self.power.mean(0)):
            lags = np.arange(len(marginal))
            ends = np.where(lags, 1, 0.5)
            correlation = np.cos(np.pi * np.outer(lags, lags) / len(lags)) @ (marginal * ends)
            falling = np.minimum.accumulate(correlation / correlation[0])
            widths.append(2 * float(np.interp(-0.5, -falling, lags)))
        return widths[0], widths[1]


def flat_power(blocks: Blocks, curve: Curve, share: float) -> Doubles:
    """Each coefficient's mean power over the flattest blocks, in multiples of `curve`.

    The coefficients form a chessboard, and each colour is measured in the blocks that the other
    colour finds flat. So the choice does not favour blocks that happen to have little noise.
    """
    power = blocks.power() * (blocks.unit**2 / curve(blocks.means))[:, None].astype(np.float32)
    frequency = frequencies(blocks.side)
    black = np.indices((blocks.side,) * 2).sum(0).ravel() % 2 == 0
    mean = np.ones(len(frequency))
    for highest in (0.4, np.inf):
        scales = np.maximum(mean, 1e-6)
        for colour in (black, ~black):
            structure = band_power(power, (~colour & (frequency < highest)) / scales)
            flat = np.argsort(structure)[: max(int(len(power) * share), 8)]
            mean[colour] = power[flat].mean(0)[colour]
    return np.maximum(mean, 1e-12).reshape(blocks.side, blocks.side)


def weighted_power(blocks: Blocks, curve: Curve, spans: Doubles, share: float) -> Doubles:
    """`flat_power` within each span of intensity, averaged by how much noise each span holds.

    In CT the streaks run one way in the air and another in the body, which has most of the error.
    """
    parts = [blocks.within(*span) for span in spans]
    parts = [part for part in parts if len(part) >= _LEAST_IN_SPAN] or [blocks]
    weights = [curve(part.means).sum() for part in parts]
    return np.asarray(np.average([flat_power(part, curve, share) for part in parts], 0, weights))


def is_correlated_noise(blocks: Blocks, curve: Curve) -> bool:
    """Whether power that falls with frequency comes from noise, and not from the scene.

    Blurred or reconstructed noise levels off toward low frequencies. A scene keeps rising.
    Noise is also in every block alike, so the more even the blocks, the more rise is forgiven.
    """
    power, frequency = flat_power(blocks, curve, 0.25), frequencies(blocks.side)
    middle = band_power(blocks.power(), ((frequency > 0.15) & (frequency < 0.6)) / power.ravel())
    quiet, typical = np.quantile(middle / curve(blocks.means), [0.1, 0.5])
    forgiven = np.interp(typical / (quiet or 1e-300), (1.45, 1.55, 2.3, 3), (3, 1.25, 1.25, 0.8))
    ring = np.digitize(frequency, _RING_EDGES) - 1
    levels = np.log([power.ravel()[ring == i].mean() for i in range(len(_RING_EDGES) - 1)])
    places = np.log(_RING_EDGES[1:] + _RING_EDGES[:-1])

    def slope(inner: int, outer: int) -> float:
        return float((levels[inner] - levels[outer]) / (places[outer] - places[inner]))

    falls, steepest = levels[3] - levels[-1] > np.log(1.4), max(slope(2, 4), slope(3, 5))
    levels_off = slope(1, 2) < max(forgiven, 0.45 * steepest) or slope(0, 1) < 0.36 * steepest
    return bool(falls and levels_off)


def without_scene(power: Doubles, share: float) -> Doubles:
    """Level off the lowest frequencies, where even flat blocks hold the scene's shading.

    They are those below this `share` of the noise's mean frequency.
    """
    from scipy import ndimage

    frequency = frequencies(len(power)).reshape(power.shape)
    levelled = power
    for _ in range(3):
        lowest = max(share * np.average(frequency, weights=levelled), 1.2 / len(power))
        ceiling = np.quantile(power[(frequency >= lowest) & (frequency < 2 * lowest)], 0.8)
        levelled = np.where(frequency < lowest, np.minimum(power, ceiling), power)
    levelled[0, 0] = max(levelled[0, 1], levelled[1, 0])
    return np.asarray(ndimage.gaussian_filter(levelled, 0.5, mode="nearest"))
