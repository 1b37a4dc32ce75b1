"""Make a file of examples, each from its own seed: `python examples.py FIRST END FOLDER`.

Two exposures of one scene differ by noise alone, whatever was done to them afterwards. So their
difference gives the truth for any instrument, with no formula for its noise.
"""

import sys
from pathlib import Path

import instruments
import numpy as np
from fields import chance, one_of
from handling import postprocessed
from numpy.typing import NDArray
from scipy import fft, ndimage

from burnish.core.arrays import Floats
from burnish.noise.bands import bins_to_bands, folding
from burnish.noise.features import brightness_scale, features, log_power, typical_power
from burnish.noise.windows import periodograms
from burnish.simd.matrices import matmul

STEPS = 8
"""Logarithms are stored in bytes, with this many steps to the unit."""


def exposures(seed: int) -> tuple[list[Floats], bool]:
    """Two exposures and their scene, and whether they are to be measured as speckle."""
    random = np.random.default_rng(seed)
    instrument = one_of(random, instruments.INSTRUMENTS)
    clean, expose = instrument(random)
    is_tomogram = instrument is instruments.computed_tomography
    speckle_odds = {instruments.ultrasound: 1, instruments.coherence_tomography: 0.2}
    planes = postprocessed(random, [expose(), expose(), clean], is_tomogram)
    return planes, chance(random, speckle_odds.get(instrument, 0))


def _grain(noise: Floats) -> Floats:
    """The width at half height of the autocorrelation, down and across."""
    power = np.abs(fft.rfft2(noise)) ** 2 + 1e-20
    correlation = fft.irfft2(power)
    lines = (
        np.minimum.accumulate(line[:24] / line[0]) for line in (correlation[:, 0], correlation[0])
    )
    return np.array([2 * np.interp(-0.5, -line, range(24)) for line in lines])


def example(seed: int) -> dict[str, NDArray[np.generic]]:
    """The networks' inputs, from the first exposure, and their training targets."""
    (first, second, clean), is_speckle = exposures(seed)
    scale = np.float32(np.abs(np.diff(first)).mean() + 1e-9)
    measured = features((first - first.mean()) / scale)
    unit = np.float32(max(typical_power(measured), 1e-6))  # Clipping can leave a single value.
    noise, scene = (
        periodograms(plane / scale)[1] / unit for plane in ((first - second) / 2**0.5, clean)
    )
    # One window's power is a noisy measure. Its level is smoothed less than its shape, since the
    # level can change at an edge of the scene.
    bands = matmul(noise, bins_to_bands())
    level = ndimage.gaussian_filter(bands.mean(-1, keepdims=True), (0.5, 0.5, 0)) + 1e-6
    bands = level * ndimage.gaussian_filter(bands / level, (1.3, 1.3, 0))
    logs = {
        "logs": measured.powers / unit,
        "quadrant": measured.quadrant / unit,
        "noise": bands,
        "scene": matmul(scene, bins_to_bands()),
        "spectrum": matmul((noise / level**0.5).mean((0, 1)) / (level**0.5).mean(), folding()),
        "grain": _grain(first - second),
    }
    stored = {name: log_power(power) for name, power in logs.items()}
    stored["shapes"] = 2 * measured.shapes
    return {
        name: (STEPS * each).round().clip(-127, 127).astype(np.int8)
        for name, each in stored.items()
    } | {
        "places": np.interp(measured.means, *brightness_scale(measured.means)).astype(np.float16),
        "is_speckle": np.array([is_speckle]),
    }


def main(first: int, end: int, folder: Path) -> None:
    """Save the examples of a range of seeds."""
    made = [example(seed) for seed in range(first, end)]
    folder.mkdir(exist_ok=True)
    arrays = {name: [each[name] for each in made] for name in made[0]}
    np.savez(folder / f"{first:07}.npz", **arrays)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
