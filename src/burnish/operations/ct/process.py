"""`burnish.ct.process`: the whole chain, which the widget and the command run."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from burnish.core.parameters import Control, build_method
from burnish.core.progress import Progress
from burnish.core.provenance import Step
from burnish.execution.grid import Block
from burnish.execution.slabs import SlabWork, run_slabs
from burnish.operations.ct import normalize as counting
from burnish.operations.ct.reconstruct import Method, as_slices, inverting, measured_geometry
from burnish.operations.ct.sinograms import Angles, Center, Distance, Rows, Sinograms, geometry_of
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.noise import Noise
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.tomography.counts import are_counts
from burnish.tomography.methods import METHODS

_FOR_COUNTS = ("auto", "geodesic", "nlm", "poisson-nlm", "stochastic-nlm", "gsm")


def describe_assumptions(step: Step) -> str:
    """What a run took the scan to be."""
    measured = step["measured"]
    first, last = measured["angle_range"]
    words = f"Angles {first:.5g} to {last:.5g} degrees, centre at column {measured['center']:.2f}"
    if "open_beam" not in measured:
        return f"{words}. The values were taken for line integrals."
    return f"{words}, open beam {measured['open_beam']:.5g} from the {measured['open_beam_from']}."


@operation(
    "Reconstruct", "slices", describe=describe_assumptions, keeps_space=False, keeps_grid=False
)
def process(
    projections: Input,
    *,
    denoise: counting.Denoise = True,
    center: Center = None,
    angles: Angles = None,
    rows: Rows = None,
    method: Method = "fbp",
    flats: counting.Flats = None,
    darks: counting.Darks = None,
    zingers: counting.Zingers = True,
    stripes: counting.Stripes = "faults",
    denoiser: Annotated[
        Literal[_FOR_COUNTS],  # type: ignore[valid-type]
        Control("auto is the best, and geodesic is faster.", advanced=True),
    ] = "auto",
    noise: Annotated[Any, replace(Noise.__metadata__[0], advanced=True)] = None,
    source_distance: Distance = None,
    detector_distance: Distance = None,
    values: Annotated[
        Literal["auto", "counts", "line integrals"],
        Control("Line integrals are reconstructed as they are.", advanced=True),
    ] = "auto",
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Go from raw projections to slices. Parallel and fan beam are covered, and cone beam is not.

    This is `normalize` and then `reconstruct`, in one pass over the scan.

    Examples
    --------
    >>> import numpy as np
    >>> chords = 2 * np.sqrt(np.maximum(20**2 - (np.arange(64) - 31.5) ** 2, 0))
    >>> counts = np.tile(1000 * np.exp(-0.01 * chords), (90, 1))
    >>> disc = process(counts, angles=np.arange(0, 180, 2), center=31.5, denoise=False)
    >>> round(float(disc[32, 32]), 3)
    0.01
    """
    scan = Sinograms.of(projections, rows)
    source, magnification = scan.fan(source_distance, detector_distance)
    stated, sample, work = scan.stated_angles(angles), scan.sample, None
    has_flats = flats is not None or scan.scan.flats is not None
    measured: dict[str, Any] = {}
    if values == "counts" or (values == "auto" and (has_flats or are_counts(sample))):
        work, measured = counting.detector_of(scan, flats, darks, zingers)
        sample = counting.sample_integrals(work, scan)
    geometry = geometry_of(sample, stated, center, source)
    inverse = build_method(method, METHODS)
    slabs = inverting(inverse, geometry, scan, magnification, workers, assumed=stated is None)
    if work is not None:
        if denoise:
            work, found = counting.denoising(work, scan, denoiser, noise, "balanced", workers)
            measured |= found
        spared = geometry.center if stripes == "faults" else None
        work = replace(work, stripes=stripes != "none", spared_center=spared)
        slabs = _chained(counting.integrating(work, scan), slabs, 0.9 if denoise else 0.5)
    result = as_slices(
        run_slabs(slabs, scan.stack, scan.rows, progress, workers), scan, magnification
    )
    return Outcome(result, measured | measured_geometry(geometry))


def _chained(first: SlabWork, second: SlabWork, share: float) -> SlabWork:
    """One work after another, where the first takes this share of the time."""

    def apply(block: Block, progress: Progress, slab: Any) -> Any:
        between = first.function(block, progress.part(0, share), slab)
        return second.function(block._replace(region=block.core), progress.part(share, 1), between)

    return replace(second, function=apply, halo=first.halo)
