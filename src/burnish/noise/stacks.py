"""What neighbouring slices or frames say about the noise, and whether they look alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from burnish.noise.estimation import Crop, measured_parts, summarise
from burnish.noise.model import NoiseModel
from burnish.noise.windows import ACROSS, DOWN, SIDE, periodograms

_SHARED_NOISE, _SHARED_SCENE = 0.35, 0.4  # correlations between neighbours
_LOW = np.hypot(DOWN[:, None], ACROSS).ravel() < 0.4
_MOST_PAIRS = 8
_MOST_DOUBTS = 3  # The error of a measured level seldom passes this many times its `doubt`.


def correlations(pairs: Sequence[Crop]) -> tuple[float, float]:
    """How neighbouring planes correlate in the scene's detail, and in the noise.

    The first is read at low frequencies in the busiest windows, and the second at high frequencies
    in the flattest.
    """
    found = []
    for (first, second), usable in measured_parts(pairs[:_MOST_PAIRS]):
        if min(usable.shape) >= SIDE:
            mixed = np.array([first + second - 2 * first.mean(), first - second]) / (
                np.ptp(first) or 1
            )
            is_whole = periodograms(usable.astype(np.float32), SIDE)[0] > 0.99
            found.append(
                [periodograms(each.astype(np.float32), SIDE)[1][is_whole] for each in mixed]
            )
    if not any(len(shared) for shared, _ in found):
        return 0.0, 0.0
    shared, different = np.concatenate(found, 1)
    order = np.argsort((shared + different)[:, _LOW].sum(1))
    count = max(len(order) // 5, 1)

    def correlation(chosen: np.ndarray, band: np.ndarray) -> float:
        alike, unlike = (power[chosen][:, band].sum(1) for power in (shared, different))
        return float(np.median((alike - unlike) / (alike + unlike + 1e-30)))

    return correlation(order[-count:], _LOW), correlation(order[:count], ~_LOW)


def can_lend_patches(pairs: Sequence[Crop]) -> bool:
    """Whether neighbours show the same things under different noise."""
    scene, noise = correlations(pairs)
    return scene > _SHARED_SCENE and noise < _SHARED_NOISE


def refined_by_time(model: NoiseModel, pairs: Sequence[Crop]) -> NoiseModel:
    """The model, lowered toward the noise in the differences between frames.

    A still scene cancels there, texture and all. But so does noise that frames share, as they do
    in compressed video, so the model gives way only as far as it is in doubt.
    """
    parts = measured_parts(pairs[:_MOST_PAIRS])
    if model.is_silent or not parts:
        return model
    changes = summarise([Crop((a - b) * 0.5**0.5, usable) for (a, b), usable in parts])[0]
    factor = np.clip((changes.sigma / model.sigma) ** 2, np.exp(-_MOST_DOUBTS * model.doubt), 1)
    return replace(model, curve=model.curve.times(float(factor)))
