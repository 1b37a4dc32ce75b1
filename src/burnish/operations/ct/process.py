"""`burnish.ct.process`: the whole chain, which the widget and the command run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from burnish.core.parameters import Control, build_method
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.provenance import with_step
from burnish.execution.slabs import SlabWork, by_slabs
from burnish.operations.ct import normalize as counting
from burnish.operations.ct.reconstruct import Method, as_slices, inverting, record_of
from burnish.operations.ct.sinograms import Angles, Center, Distance, Rows, Sinograms, geometry_of
from burnish.operations.description import Axes, Workers, operation
from burnish.operations.inputs import ImageLike
from burnish.operations.noise import Noise
from burnish.tomography.methods import METHODS

_FOR_COUNTS = ("auto", "geodesic", "nlm", "poisson-nlm", "stochastic-nlm", "gsm")


def describe_assumptions(measured: Mapping[str, Any]) -> str:
    """What a run took the scan to be."""
    first, last = measured["angle_range"]
    words = f"Angles {first:.5g} to {last:.5g} degrees, centre at column {measured['center']:.2f}"
    if "open_beam" not in measured:
        return f"{words}. The values were taken for line integrals."
    return f"{words}, open beam {measured['open_beam']:.5g} from the {measured['open_beam_from']}."


@operation("Reconstruct", "slices", describe_assumptions)
def process(
    projections: ImageLike,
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
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Go from raw projections to slices. Parallel and fan beam are covered, and cone beam is not.

    This is `normalize` and then `reconstruct`, in one pass over the scan.
    """
    from burnish.tomography.counts import look_like_counts  # scipy is slow to import.

    scan = Sinograms.of(projections, rows)
    source, magnification = scan.fan(source_distance, detector_distance)
    stated, sample, work = scan.stated_angles(angles), scan.sample, None
    has_flats = flats is not None or scan.scan.flats is not None
    measured: dict[str, Any] = {}
    given_noise = {"noise": None}
    if values == "counts" or (values == "auto" and (has_flats or look_like_counts(sample))):
        work, measured = counting.detector_of(scan, flats, darks, zingers)
        sample = counting.sample_integrals(work, scan)
    geometry = geometry_of(sample, stated, center, source)
    inverse = build_method(method, METHODS)
    slabs = inverting(inverse, geometry, scan, magnification, workers, assumed=stated is None)
    if work is not None:
        if denoise:
            work, given_noise, found = counting.denoising(
                work, scan, denoiser, noise, "balanced", workers
            )
            measured |= found
        spared = geometry.center if stripes == "faults" else None
        work = replace(work, stripes=stripes != "none", spared_center=spared)
        slabs = _chained(counting.integrating(work, scan), slabs, 0.9 if denoise else 0.5)
    result = as_slices(
        by_slabs(slabs, scan.stack, scan.rows, progress, workers), scan, magnification
    )
    parameters = given_noise | {
        "denoise": denoise,
        "center": center,
        "angles": angles,
        "rows": rows,
        "method": inverse,
        "flats": flats is not None,
        "darks": darks is not None,
        "zingers": zingers,
        "stripes": stripes,
        "denoiser": denoiser,
        "source_distance": source_distance,
        "detector_distance": detector_distance,
        "values": values,
    }
    measured |= record_of(geometry)
    return replace(
        result, provenance=with_step(projections.provenance, "ct.process", parameters, measured)
    )


def _chained(first: SlabWork, second: SlabWork, share: float) -> SlabWork:
    """One work after another, where the first takes this share of the time."""

    def apply(slab: Any, held: range, wanted: range, tick: Progress) -> Any:
        between = first.apply(slab, held, wanted, tick.part(0, share))
        return second.apply(between, wanted, wanted, tick.part(share, 1))

    return replace(second, apply=apply, halo=first.halo)
