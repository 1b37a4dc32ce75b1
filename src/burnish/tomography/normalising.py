"""The steps from counts to line integrals, in their order, on `(row, angle, column)`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.core.progress import Progress
from burnish.tomography.counts import dead_columns, line_integrals, one_count, without_zingers
from burnish.tomography.gaps import bridged
from burnish.tomography.stripes import without_stripes

_BEAM_SMOOTHNESS = 8  # columns


class Counts(NamedTuple):
    """Rows of a detector whose pixels all had the same gain."""

    values: Floats
    beam: Floats
    """What each column counts without the object."""
    missing: Mask
    step: float
    """The value of one count."""


@dataclass(frozen=True)
class Normalising:
    """What is known of a detector, and what is to be done with its counts."""

    dark: Floats
    beam: Floats
    """Like `dark`, it is `(row, column)`. The dark level is subtracted from it."""
    zingers: bool = True
    denoise: Callable[[Floats, Progress], Floats] | None = None
    stripes: bool = False
    spared_center: float | None = None

    def counts(self, raw: NDArray[Any], rows: Any) -> Counts:
        """Darks and zingers. Each pixel's gain goes too: a denoiser would smooth it into rings."""
        beam, values = self.beam[rows, None], raw.astype(np.float32) - self.dark[rows, None]
        step, blind = one_count(float(np.median(beam))), ~(beam > 0)
        missing = ~np.isfinite(values) | blind
        beam = np.where(blind, np.median(beam[~blind]) if not blind.all() else 1, beam)
        even = ndimage.gaussian_filter1d(beam, _BEAM_SMOOTHNESS, mode="nearest")
        values *= even / beam
        for views, gaps in zip(values, missing, strict=True):
            gaps[:, dead_columns(np.where(gaps, 0, views))] = True
            views[:] = bridged(views, gaps)
            if self.zingers:
                views[:] = without_zingers(views, step)
        return Counts(values, even, missing, step)

    def __call__(self, raw: NDArray[Any], held: Any, wanted: slice, progress: Progress) -> Floats:
        """The line integrals of the `wanted` part of a slab that holds the rows `held`."""
        values, beam, missing, step = self.counts(raw, held)
        if self.denoise:
            values = self.denoise(values, progress.part(0, 0.9))
        rows = list(zip(values[wanted], beam[wanted], missing[wanted], strict=True))
        for done, (views, *rest) in enumerate(rows):
            progress(0.9 if self.denoise else done / len(rows))
            views[:] = line_integrals(views, *rest, step)  # type: ignore[call-arg]
            if self.stripes:
                views[:] = without_stripes(views, self.spared_center)[0]
        return values[wanted]
