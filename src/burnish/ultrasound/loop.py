"""The ultrasound paper's loop: denoise, decompose and test, until the image passes.

The rounds are played on one frame of each channel, and then repeated on every tile.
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
from burnish.noise.estimation import Crop, measure_noise, measure_speckle
from burnish.segmentation.background import cells_for, deviation_below, fit_background
from burnish.segmentation.splines import Plane as Surface
from burnish.ultrasound.despeckling import Despeckling, SpeckleEstimate
from burnish.ultrasound.screen import brightness
from burnish.ultrasound.splice import SpliceLoop

_STRUCTURE_SIZE = 24  # pixels
_NOISE_ALLOWED = 0.25  # of the first level


class LoopRound(NamedTuple):
    """What a round removed, and what its test found."""

    scan: SpeckleEstimate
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
    scans: Sequence[SpeckleEstimate]

    @property
    def footprint(self) -> Footprint:
        """Whole frames."""
        return Footprint(axes := self.despeckling.denoising.axes, whole=axes)

    def fit(self, sample: Sample) -> list[LoopRound]:
        """Play the loop on one frame."""
        scan, axes, rounds = self.scans[sample.channel], self.footprint.axes, list[LoopRound]()
        if not sample:
            return [LoopRound(scan, 0, 0, True)]
        # Where another kind of noise was stated, the scan's own grain is not taken for more of it.
        measure = measure_speckle if scan.noise.kind == "speckle" else measure_noise
        tile = sample[0]
        tissue = np.asarray(as_volume(tile.usable(), axes)[:, 0].all(0))
        first = scan.noise
        while not rounds or not (rounds[-1].passed or len(rounds) == self.loop.rounds):
            tile = tile._replace(pixels=self.despeckling.apply(tile, scan, Progress()))
            grey = brightness(np.nan_to_num(as_volume(tile.pixels, axes)[:, 0]))
            left, threshold = (
                measure([Crop(grey[None], tissue[None])]),
                otsu_of_parts(grey, tissue),
            )
            share = float(left.level(grey[tissue]).sum() / (first.level(grey[tissue]).sum() or 1))
            most = self.loop.threshold
            passed = share <= _NOISE_ALLOWED if most is None else threshold <= most
            rounds.append(LoopRound(scan, share, threshold, passed))
            scan = scan._replace(noise=left)
        return rounds


@dataclass(frozen=True)
class LoopRunner:
    """The rehearsed rounds, as a method for the runner."""

    despeckling: Despeckling

    @property
    def footprint(self) -> Footprint:
        """Later rounds change too little for a wider halo to show."""
        return self.despeckling.footprint

    def apply(self, tile: Tile, state: list[LoopRound], progress: Progress) -> NDArray[Any]:
        """Despeckle one tile."""
        for done, each in enumerate(state):
            tile = tile._replace(
                pixels=self.despeckling.apply(tile, each.scan, progress.step(done, len(state)))
            )
        return tile.pixels


def otsu_of_parts(grey: NDArray[Any], tissue: Mask) -> float:
    """Otsu's threshold of the background plus the sparse foreground, with the rest left out."""
    if not tissue.any():
        return 0.0
    plane = Surface(np.where(tissue, grey, 0).astype(np.float32), tissue)
    cells = cells_for(plane, _STRUCTURE_SIZE)
    background = fit_background(cells, 3 * _STRUCTURE_SIZE, Progress()).at_pixels()[tissue]
    rest = plane.values[tissue] - background
    return float(
        threshold_otsu((background + rest * (abs(rest) > deviation_below(rest))).astype(float))
    )
