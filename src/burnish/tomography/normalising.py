"""The steps from counts to line integrals, in their order, on `(row, angle, column)`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Doubles, Floats, Mask
from burnish.core.progress import Progress
from burnish.tomography.columns import dead_columns, unlit_columns
from burnish.tomography.counts import line_integrals, one_count, without_zingers
from burnish.tomography.gaps import interpolate_missing
from burnish.tomography.screening import Screening
from burnish.tomography.stripes import without_stripes

# Variation of the flat field over fewer columns than this is taken for the pixels' gain, and the
# rest for the beam's profile. It is a Gaussian's sigma, chosen by trial.
_BEAM_SMOOTHNESS = 8


class Counts(NamedTuple):
    """Counts of some detector rows, corrected as if all pixels had the same gain."""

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
    """Like `dark`, it is `(row, column)`. The dark level has been subtracted from it."""
    screening: Screening
    zingers: bool = True
    denoise: Callable[[Floats, Progress], Floats] | None = None
    stripes: bool = False
    spared_centers: Doubles | None = None
    """For each row, the column about which symmetric stripes are taken for the object."""

    def counts(self, raw: NDArray[Any], rows: Any) -> Counts:
        """Correct for darks, the screening's faults, dead columns, zingers and each pixel's gain.

        The gain is evened out before denoising, which would otherwise smooth it into rings.
        """
        values = self.screening.mended_counts(raw.astype(np.float32) - self.dark[rows, None])
        beam, unlit = self._lit_beam(rows)
        smooth_beam, step = self.even_beam(rows)
        missing = ~np.isfinite(values) | unlit
        values *= smooth_beam / beam
        for views, gaps in zip(values, missing, strict=True):
            gaps[:, dead_columns(np.where(gaps, 0, views))] = True
            views[:] = interpolate_missing(views, gaps)
            if self.zingers:
                views[:] = without_zingers(views, step)
        return Counts(values, smooth_beam, missing, step)

    def even_beam(self, rows: Any) -> tuple[Floats, float]:
        """The open beam without each pixel's own gain, and the value of one count."""
        beam, _ = self._lit_beam(rows)
        smooth = ndimage.gaussian_filter1d(beam, _BEAM_SMOOTHNESS, mode="nearest")
        return smooth, one_count(float(np.median(beam)))

    def __call__(self, raw: NDArray[Any], held: Any, wanted: slice, progress: Progress) -> Floats:
        """The line integrals of the `wanted` part of a slab that holds the rows `held`."""
        values, beam, missing, step = self.counts(raw, held)
        if self.denoise:
            values = self.denoise(values, progress.part(0, 0.9))
        rows = range(len(values))[wanted]
        for done, row in enumerate(rows):
            progress(0.9 if self.denoise else done / len(rows))
            values[row] = line_integrals(values[row], beam[row], missing[row], step)
            if self.stripes:
                spared = None if self.spared_centers is None else self.spared_centers[held][row]
                values[row] = without_stripes(values[row], spared)
        return values[wanted]

    def _lit_beam(self, rows: Any) -> tuple[Floats, Mask]:
        """The beam as `(row, 1, column)`, with its usual value in the unlit pixels, and those."""
        beam = self.beam[rows, None]
        unlit = unlit_columns(beam)
        return np.where(unlit, np.median(beam[~unlit]) if not unlit.all() else 1, beam), unlit
