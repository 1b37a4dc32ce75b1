"""`burnish.ct.normalize`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from burnish.core.arrays import Array, Floats, float_type
from burnish.core.image import Image
from burnish.core.parameters import Control, Quality, with_quality
from burnish.core.progress import Progress
from burnish.denoising import METHODS
from burnish.denoising.pipeline import Denoising
from burnish.execution.grid import Block
from burnish.execution.methods import run
from burnish.execution.slabs import SlabWork, run_slabs, threads_in_slab
from burnish.operations.ct.detector import Darks, Flats, detector_of, sample_integrals
from burnish.operations.ct.sinograms import Angles, Rows, Sinograms
from burnish.operations.ct.survey import Survey, measured_faults, report_bad_views
from burnish.operations.denoise import DenoiserChoice
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.noise import Noise, fit_noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, QualityChoice, Reporting, Workers
from burnish.operations.shared.placing import placed

Denoise = Annotated[bool, Control("Denoise the counts, before the logarithm.")]
Zingers = Annotated[bool, Control("Remove lone pixels that a stray photon lit.", advanced=True)]
Stripes = Annotated[
    Literal["faults", "all", "none"],
    Control(
        "The stripes to remove, which make rings. all also takes round objects on the axis.",
        advanced=True,
    ),
]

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
    >>> import numpy as np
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


def _like_scan(stack: Array, scan: Sinograms) -> Image:
    """A `(row, angle, column)` result with the scan's own axes, and no flats or darks."""
    image = scan.image
    order = ["YAX".index(axis) for axis in image.axes]
    data = stack.transpose(order) if "Y" in image.axes else stack.transpose(0, *order)[0]
    region = tuple(slice(scan.rows.start if axis == "Y" else 0, None) for axis in image.axes)
    geometry = replace(scan.scan, flats=None, darks=None)
    return replace(placed(image, data, region), scan=geometry, source_dtype=data.dtype)
