"""`burnish.ct.normalize`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from burnish.core.arrays import Array, Doubles, Floats, float_type, sliceable
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.parameters import Control, Quality, with_quality
from burnish.core.progress import Progress
from burnish.denoising import METHODS
from burnish.denoising.pipeline import Denoising
from burnish.execution.grid import Block
from burnish.execution.methods import run
from burnish.execution.slabs import SlabWork, run_slabs, threads_in_slab
from burnish.operations.ct.sinograms import Angles, Rows, Sinograms
from burnish.operations.ct.survey import Survey, measured_faults, report_bad_views
from burnish.operations.denoise import DenoiserChoice
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.noise import Noise, fit_noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, QualityChoice, Reporting, Workers
from burnish.operations.shared.placing import placed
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
Denoise = Annotated[bool, Control("Denoise the counts, before the logarithm.")]
Zingers = Annotated[bool, Control("Remove lone pixels that a stray photon lit.", advanced=True)]
Stripes = Annotated[
    Literal["faults", "all", "none"],
    Control(
        "The stripes to remove, which make rings. all also takes round objects on the axis.",
        advanced=True,
    ),
]

_MOST_FRAMES = 64  # flats or darks that are averaged
_BRIGHT_SHARE = 0.98  # the quantile of a view that is about as bright as air
NEIGHBOUR_ROWS = 2  # on either side of a detector row, which the denoiser uses too


@operation("Normalize", "normalized", keeps_space=False, has_command=False, keeps_grid=False)
def normalize(
    counts: Input,
    flats: Flats = None,
    darks: Darks = None,
    *,
    zingers: Zingers = True,
    denoise: Denoise = False,
    method: DenoiserChoice = "auto",
    noise: Noise = None,
    quality: QualityChoice = "balanced",
    stripes: Stripes = "faults",
    angles: Angles = None,
    rows: Rows = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Turn counts into line integrals.

    The steps are darks, bad views and columns, the beam's drift, zingers, denoising, flats, the
    logarithm and stripes. Bad views are interpolated from their neighbours.

    Examples
    --------
    >>> counts = np.full((4, 6), 1010)
    >>> counts[:, 2:4] = 378
    >>> float(normalize(counts, darks=np.full(6, 10))[0, 2].round(2))
    1.0
    """
    scan = Sinograms.of(counts, rows)
    stated = scan.stated_angles(angles)
    work, measured = detector_of(scan, flats, darks, zingers, stated)
    report_bad_views(work.screening, "interpolated")
    if denoise:
        sample = work.counts(scan.sample, scan.sampled_rows).values
        denoised, found = filtering(sample, scan, method, noise, quality, workers)
        work, measured = replace(work, denoise=denoised), measured | found
    if stripes == "faults":
        survey = Survey.of(scan, sample_integrals(work, scan), work.screening, stated)
        work = replace(work, spared_centers=survey.centers(scan))
    work = replace(work, stripes=stripes != "none")

    def apply(block: Block, progress: Progress, slab: Any) -> Floats:
        return work(slab, block.region[0], block.inner[0], progress)

    halo = NEIGHBOUR_ROWS if denoise else 0
    slabs = SlabWork(apply, scan.stack.shape[1:], float_type(scan.stack), halo)
    result = _like_scan(run_slabs(slabs, scan.stack, scan.rows, progress, workers), scan)
    return Outcome(result, measured | measured_faults(work.screening))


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


def filtering(
    sample: Floats, scan: Sinograms, method: Any, noise: Any, quality: Quality, workers: Any
) -> tuple[Callable[[Floats, Progress], Floats], dict[str, Any]]:
    """A denoiser for slabs of views like the sample, and what was measured for it."""
    found = fit_noise(Image(sample, "QYX"), None, noise)
    denoiser = with_quality(method, METHODS, quality)
    in_3d = denoiser.uses_neighbour_frames and len(scan.stack) > 1
    work = Denoising(denoiser, "ZYX" if in_3d else "YX")
    threads = threads_in_slab(scan.stack, scan.rows, workers)

    def denoised(values: Floats, progress: Progress) -> Any:
        return run(work, found, Image(values, "ZYX"), None, progress, threads)

    return denoised, measured_noise(noise, [found[0].noise])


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


def _like_scan(stack: Array, scan: Sinograms) -> Image:
    """A `(row, angle, column)` result with the scan's own axes, and no flats or darks."""
    image = scan.image
    order = ["YAX".index(axis) for axis in image.axes]
    data = stack.transpose(order) if "Y" in image.axes else stack.transpose(0, *order)[0]
    region = tuple(slice(scan.rows.start if axis == "Y" else 0, None) for axis in image.axes)
    geometry = replace(scan.scan, flats=None, darks=None)
    return replace(placed(image, data, region), scan=geometry, source_dtype=data.dtype)
