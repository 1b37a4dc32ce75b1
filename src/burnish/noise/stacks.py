"""What neighbouring slices or frames say about the noise, and whether they look alike."""

from collections.abc import Sequence

import numpy as np

from burnish.noise.blocks import Plane, frequencies
from burnish.noise.estimation import measure_differences, small_blocks
from burnish.noise.model import NoiseModel

_SHARED_NOISE, _SHARED_SCENE = 0.35, 0.4  # correlations between neighbours


def correlations(pairs: Sequence[Plane]) -> tuple[float, float]:
    """How neighbouring planes correlate in the scene's detail, and in the noise.

    The first is read at low frequencies in the busiest blocks, and the second at high frequencies
    in the flattest.
    """
    blocks = small_blocks(pairs)
    if not len(blocks):
        return 0.0, 0.0
    shared, different = (blocks.mixed(1, sign).power() for sign in (1, -1))
    low = frequencies(blocks.side) < 0.4
    order = np.argsort((shared + different)[:, low].sum(1))
    count = max(len(order) // 5, 1)

    def correlation(chosen: np.ndarray, band: np.ndarray) -> float:
        alike, unlike = (power[chosen][:, band].sum(1) for power in (shared, different))
        return float(np.median((alike - unlike) / (alike + unlike + 1e-30)))

    return correlation(order[-count:], low), correlation(order[:count], ~low)


def can_lend_patches(pairs: Sequence[Plane]) -> bool:
    """Whether neighbours show the same things under different noise."""
    scene, noise = correlations(pairs)
    return scene > _SHARED_SCENE and noise < _SHARED_NOISE


def refined_by_stack(model: NoiseModel, pairs: Sequence[Plane], axis: str) -> NoiseModel:
    """The noise in the differences between neighbours, where that is the better measure.

    A still scene cancels there, texture and all. But so does noise that neighbours share, such as
    that of overlapping CT slices; only frames in time whose differences are white rule that out.
    """
    scene, noise = correlations(pairs)
    if scene < 0.9 and scene - noise < 0.5:
        return model
    changes = measure_differences(pairs)
    independent = noise < 0.15 or (
        axis == "T" and changes.spectrum is None and model.spectrum is None
    )
    # What moves between neighbours adds to their differences. Only in time, where the scene stands
    # nearly still, can more power there mean correlated noise that one plane took for texture.
    plausible = changes.sigma < 1.05 * model.sigma or (axis == "T" and changes.spectrum is not None)
    return changes if independent and plausible and not changes.is_silent else model
