"""The ultrasound paper's loop: denoise, decompose and test, until the image passes.

`LoopPlanner` runs the rounds on one frame of each channel, and `LoopRunner` repeats them on every
tile. The loop is that of [1]_, whose test compares Otsu's threshold [2]_ with a learnt one.

References
----------
.. [1] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
   splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
.. [2] Otsu, N. (1979). A threshold selection method from gray-level histograms. IEEE Transactions
   on Systems, Man, and Cybernetics 9, 62-66. doi:10.1109/TSMC.1979.4310076
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from burnish.core.arrays import Mask
from burnish.core.contract import Footprint, Sample, Tile
from burnish.core.progress import Progress
from burnish.denoising.volumes import as_volume
from burnish.noise.estimation import MaskedPixels, measure_noise, measure_speckle
from burnish.segmentation.background import bin_plane, deviation_below, fit_background
from burnish.segmentation.splines import MaskedPlane
from burnish.ultrasound.despeckling import Despeckling, SpeckleEstimate
from burnish.ultrasound.screen import brightness
from burnish.ultrasound.splice import SpliceLoop

# Chosen by trial.
_STRUCTURE_SIZE = 24  # pixels: the width of what the decomposition takes for foreground
_NOISE_ALLOWED = 0.25  # The default test passes once this share of the noise's sigma is left.


class LoopRound(NamedTuple):
    """What a round removed, and what its test found."""

    speckle: SpeckleEstimate
    noise_left: float
    threshold: float
    passed: bool

    def record(self) -> dict[str, Any]:
        """For provenance."""
        return {name: getattr(self, name) for name in self._fields[1:]}


@dataclass(frozen=True)
class LoopPlanner:
    """Finds how many rounds a channel takes, and the noise in each."""

    loop: SpliceLoop
    despeckling: Despeckling
    estimates: Sequence[SpeckleEstimate]

    @property
    def footprint(self) -> Footprint:
        """Whole frames."""
        return Footprint(axes := self.despeckling.denoising.axes, whole=axes)

    def fit(self, sample: Sample) -> list[LoopRound]:
        """Run the loop on one frame."""
        speckle, axes = self.estimates[sample.channel], self.footprint.axes
        if not sample:
            return [LoopRound(speckle, noise_left=0, threshold=0, passed=True)]
        # Where another kind of noise was stated, the scan's own grain is not taken for more of it.
        measure = measure_speckle if speckle.noise.kind == "speckle" else measure_noise
        tile = sample[0]
        tissue = np.asarray(as_volume(tile.usable(), axes)[:, 0].all(0))
        initial, rounds = speckle.noise, list[LoopRound]()
        while not rounds or not (rounds[-1].passed or len(rounds) == self.loop.rounds):
            tile = tile._replace(pixels=self.despeckling.apply(tile, speckle, Progress()))
            grey = brightness(np.nan_to_num(as_volume(tile.pixels, axes)[:, 0]))
            remaining = measure([MaskedPixels(grey[None], tissue[None])])
            threshold, echoes = otsu_of_decomposition(grey, tissue), grey[tissue]
            share = float(remaining.level(echoes).sum() / (initial.level(echoes).sum() or 1))
            limit = self.loop.threshold
            passed = share <= _NOISE_ALLOWED if limit is None else threshold <= limit
            rounds.append(LoopRound(speckle, share, threshold, passed))
            speckle = speckle._replace(noise=remaining)
        return rounds


@dataclass(frozen=True)
class LoopRunner:
    """Repeats the rounds that `LoopPlanner` found, on each tile that the executor hands it."""

    despeckling: Despeckling

    @property
    def footprint(self) -> Footprint:
        """Later rounds change too little for a wider halo to show."""
        return self.despeckling.footprint

    def apply(self, tile: Tile, state: list[LoopRound], progress: Progress) -> NDArray[Any]:
        """Despeckle one tile."""
        for done, each in enumerate(state):
            tile = tile._replace(
                pixels=self.despeckling.apply(tile, each.speckle, progress.step(done, len(state)))
            )
        return tile.pixels


def otsu_of_decomposition(grey: NDArray[Any], tissue: Mask) -> float:
    """Otsu's threshold of the background plus the sparse foreground, less small residuals."""
    if not tissue.any():
        return 0.0
    plane = MaskedPlane(np.where(tissue, grey, 0).astype(np.float32), tissue)
    bins = bin_plane(plane, _STRUCTURE_SIZE)
    background = fit_background(bins, 3 * _STRUCTURE_SIZE, Progress()).at_pixels()[tissue]
    residual = plane.values[tissue] - background
    foreground = np.where(abs(residual) > deviation_below(residual), residual, 0)
    return float(threshold_otsu((background + foreground).astype(float)))
