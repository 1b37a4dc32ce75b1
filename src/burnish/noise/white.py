"""The level of white noise, from the finest detail of an image."""

from collections.abc import Sequence

import numpy as np

from burnish.contract import Tile


def white_sigma(sample: Sequence[Tile]) -> float:
    """The robust spread of third differences along both axes, which most scenes barely reach."""
    details = [np.zeros(0)]
    for tile in sample:
        pixels = np.atleast_3d(np.where(tile.usable(), tile.pixels.astype(float), np.nan))[..., :3]
        detail = np.abs(np.diff(np.diff(pixels, 3, axis=0), 3, axis=1)) / 20
        details.append(detail[detail > 0])
    found = np.concatenate(details)
    return float(np.median(found) / 0.6745) if found.size else 0.0
