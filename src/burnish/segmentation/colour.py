"""Which colour of an RGB image shows its structures best."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from burnish.core.contract import Footprint, Sample, Tile
from burnish.segmentation.field_of_view import find_surround, surround_of
from burnish.segmentation.smoothing import blurred

COLOURS = ("red", "green", "blue")

_BAND = (1, 3)  # the sigmas between which structures lie: above noise, and below uneven light
_MOST_TILES = 4


@dataclass(frozen=True)
class ColourEstimator:
    """Finds the colour with the most contrast at the scale of cells and vessels."""

    footprint: Footprint

    def fit(self, sample: Sample) -> str:
        """Compare the colours of one channel."""
        contrasts = np.zeros(len(COLOURS))
        for tile in sample[:_MOST_TILES]:
            usable = tile.usable().all(-1)
            if not usable.any():
                continue
            brightest = Tile(tile.pixels[..., :3].max(-1), None if usable.all() else usable)
            if (surround := find_surround(brightest)) is not None:  # Its rim is no structure.
                usable = ~ndimage.maximum_filter(surround_of(brightest, surround), 4 * _BAND[1] + 1)
            for i in range(len(COLOURS) if usable.any() else 0):
                plane = np.nan_to_num(tile.pixels[..., i].astype(np.float32), posinf=0, neginf=0)
                band = blurred(plane, _BAND[0]) - blurred(plane, _BAND[1])
                contrasts[i] += np.square(band[usable], dtype=float).sum()
        return COLOURS[int(contrasts.argmax())]
