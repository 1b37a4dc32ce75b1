"""A scan's darks, flats and faults, which `normalize` and `process` find alike."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from burnish.core.arrays import Doubles, Floats, sliceable
from burnish.core.errors import warn
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.operations.ct.sinograms import Sinograms
from burnish.operations.shared.inputs import as_image
from burnish.tomography.counts import finite, open_beam
from burnish.tomography.normalising import Normalising
from burnish.tomography.screening import screen_counts

Flats = Annotated[
    Any,
    Control(
        "Frames without the object. Left out, they are the file's, or the air beside the object.",
        image=True,
        advanced=True,
    ),
]
Darks = Annotated[
    Any,
    Control("Frames without the beam. Left out, they are the file's.", image=True, advanced=True),
]

_MOST_FRAMES = 64  # flats or darks that are averaged
_BRIGHT_SHARE = 0.98  # the quantile of a view that is about as bright as air


def detector_of(
    scan: Sinograms, flats: Any, darks: Any, zingers: bool, angles: Doubles | None
) -> tuple[Normalising, dict[str, Any]]:
    """Each pixel's dark level and open beam, the scan's faults, and a record of the beam."""
    flats = scan.scan.flats if flats is None else flats
    darks = scan.scan.darks if darks is None else darks
    dark = _typical_frame("darks", 0 if darks is None else darks, scan)
    counts = scan.sample - dark[scan.sampled_rows, None]
    if flats is None:  # Until the bad views are known, the level of a typical view will do.
        beam = np.full_like(dark, np.median(np.quantile(finite(counts), _BRIGHT_SHARE, (0, 2))))
        beam = beam if beam.max() > 0 else np.full_like(dark, finite(counts).max())
    else:
        beam = _typical_frame("flats", flats, scan) - dark
    if not (beam > 0).any():
        raise ValueError(
            "The open beam is no brighter than the dark level anywhere. Check that these are "
            "counts, and that flats and darks are not swapped."
        )
    screening = screen_counts(counts, beam[scan.sampled_rows, None], angles)
    if flats is None:
        level, has_air = open_beam(finite(screening.mended_counts(counts))[:, ~screening.bad])
        beam = np.full_like(dark, level if level > 0 else beam.max())
        if not has_air:
            warn("No column sees only air, so the open beam is a guess. Give `flats`.")
    source = "air columns" if flats is None else "flats"
    measured = {"open_beam": float(np.median(beam[beam > 0])), "open_beam_from": source}
    work = Normalising(dark, beam, screening, zingers)
    bridged = work.counts(scan.sample, scan.sampled_rows).missing.all(axis=1).any(axis=0)
    return work, measured | ({"bad_columns": np.flatnonzero(bridged)} if bridged.any() else {})


def sample_integrals(work: Normalising, scan: Sinograms) -> Floats:
    """The sampled rows as line integrals, with their noise and their stripes."""
    plain = replace(work, denoise=None, stripes=False)
    return plain(scan.sample, scan.sampled_rows, slice(None), Progress())


def _typical_frame(name: str, frames: Any, scan: Sinograms) -> Floats:
    """The mean of the middle half of the frames, which no zinger reaches, as `(row, column)`."""
    shape = (len(scan.stack), scan.stack.shape[2])
    is_line = np.ndim(frames) < 2 and np.asarray(frames).dtype.kind in "iuf"
    stack = np.asarray(frames) if is_line else sliceable(as_image(frames).data)
    if stack.ndim == 0:
        return np.full(shape, stack, np.float32)
    if stack.shape[-2:] != shape and (shape[0], stack.shape[-1]) != (1, shape[1]):
        raise ValueError(
            f"The {name} have the shape {stack.shape}, but a projection has {shape[0]} rows of "
            f"{shape[1]} columns. Give frames of that size."
        )
    stack = stack.reshape(-1, *shape)
    ordered = np.sort(np.asarray(stack[:: -(-len(stack) // _MOST_FRAMES)]), axis=0)
    spare = (len(ordered) + 1) // 4
    return np.asarray(ordered[spare : len(ordered) - spare].mean(0, dtype=np.float32))
