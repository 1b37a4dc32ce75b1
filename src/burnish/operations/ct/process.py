"""`burnish.ct.process`: the whole chain, which the widget and the command run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from burnish.core.arrays import Floats
from burnish.core.errors import warn
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.core.provenance import Step
from burnish.noise.model import NoiseModel
from burnish.operations.ct.detector import Darks, Flats, detector_of, sample_integrals
from burnish.operations.ct.normalize import NEIGHBOUR_ROWS, Stripes, Zingers, filtering
from burnish.operations.ct.reconstruct import Method, screened
from burnish.operations.ct.sinograms import Angles, Center, Distance, Rows, Sinograms, Tilt
from burnish.operations.ct.slicing import (
    Integrate,
    Slicing,
    Weigh,
    as_they_are,
    chosen_method,
    noise_of,
    weighing_integrals,
)
from burnish.operations.ct.survey import Survey, in_runs
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.noise import Noise, measured_noise
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.tomography.beam import air_level
from burnish.tomography.counts import are_counts, is_darker_inside
from burnish.tomography.gaps import bridged
from burnish.tomography.methods import Denoised, LowRankReconstruction
from burnish.tomography.normalising import Normalising
from burnish.tomography.weighting import weighed_counts

_FOR_VIEWS = ("lowrank", "geodesic", "nlm", "poisson-nlm", "stochastic-nlm", "gsm")


def describe_assumptions(step: Step) -> str:
    """What a run took the scan to be, and what it did about it."""
    measured = step["measured"]
    first, last = measured["angle_range"]
    words = f"Angles {first:.5g} to {last:.5g} degrees, centre at column {measured['center']:.2f}"
    if tilt := measured.get("tilt"):
        words += f" and moving by {tilt:.3g} a row"
    if "open_beam" in measured:
        words += f", open beam {measured['open_beam']:.5g} from the {measured['open_beam_from']}."
    else:
        words += ". The values were taken for line integrals."
    if "bad_columns" in measured:
        words += f" Dead columns were bridged: {in_runs(measured['bad_columns'])}."
    if "beam_drift" in measured:
        words += f" The beam drifted by {measured['beam_drift']:.0%}, which was corrected."
    return f"{words} Method: {measured['method']}." if "method" in measured else words


@operation(
    "Reconstruct", "slices", describe=describe_assumptions, keeps_space=False, keeps_grid=False
)
def process(
    projections: Input,
    *,
    denoise: Annotated[bool, Control("Remove the noise of the photons.")] = True,
    center: Center = None,
    angles: Angles = None,
    rows: Rows = None,
    method: Method = "auto",
    tilt: Tilt = None,
    flats: Flats = None,
    darks: Darks = None,
    zingers: Zingers = True,
    stripes: Stripes = "faults",
    denoiser: Annotated[
        Literal["auto", *_FOR_VIEWS],  # type: ignore[valid-type]
        Control(
            "auto denoises the slices, and keeps shapes. The others filter the views, which can "
            "smear small things into arcs. geodesic is the fastest.",
            advanced=True,
        ),
    ] = "auto",
    noise: Annotated[Any, replace(Noise.__metadata__[0], advanced=True)] = None,
    source_distance: Distance = None,
    detector_distance: Distance = None,
    values: Annotated[
        Literal["auto", "counts", "line integrals"],
        Control("Line integrals need no flats, darks, zingers or stripes removed.", advanced=True),
    ] = "auto",
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Go from raw projections to slices. Parallel and fan beam are covered, and cone beam is not.

    This is `normalize`, `reconstruct` and denoising, in one pass over the scan.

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
    stated, work = scan.stated_angles(angles), None
    has_flats = flats is not None or scan.scan.flats is not None
    measured: dict[str, Any] = {}
    if values == "counts" or (values == "auto" and (has_flats or are_counts(scan.sample))):
        work, measured = detector_of(scan, flats, darks, zingers, stated)
        integrals, screening = sample_integrals(work, scan), work.screening
        sample = work.counts(scan.sample, scan.sampled_rows).values
    else:
        integrals, screening = screened(scan, stated)
        sample = bridged(integrals)
        if values == "auto" and is_darker_inside(sample):
            warn(
                "The values are so low that they were taken for line integrals, but they are "
                "highest at the edges, like counts. Set `values` to say which they are."
            )
    survey = Survey.of(scan, integrals, screening, stated, center, tilt, source)
    survey.report()
    inverse = chosen_method(method, scan, survey, workers, may_denoise=denoise)
    measured |= survey.measured() | {"method": inverse.name}
    if work:
        spared = survey.centers(scan) if stripes == "faults" else None
        work = replace(work, stripes=stripes != "none", spared_centers=spared)
    slicing = Slicing(scan, survey, magnification, inverse, work or as_they_are(screening), 0.5)

    if denoise and denoiser != "auto":
        denoised, found = filtering(sample, scan, denoiser, noise, "balanced", workers)
        integrate = replace(work, denoise=denoised) if work else _after(slicing.integrate, denoised)
        halo, measured = NEIGHBOUR_ROWS, measured | found
        slicing = replace(
            slicing, integrate=integrate, integrating_share=0.9, integrating_halo=halo
        )
    elif denoise and not isinstance(inverse, LowRankReconstruction):
        slicing = replace(slicing, method=Denoised(inverse))
    if isinstance(slicing.method, Denoised | LowRankReconstruction):
        model = noise_of(sample, noise, are_counts=bool(work))
        weigh = _weighing_counts(work, model) if work else weighing_integrals(model)
        slicing = replace(slicing, weigh=weigh, air=air_level(integrals), integrating_share=0.1)
        measured |= measured_noise(noise, [model])
    return Outcome(slicing.run(progress, workers), measured)


def _after(integrate: Integrate, denoised: Callable[[Floats, Progress], Floats]) -> Integrate:
    """Line integrals that are filtered with the rows around them."""
    return lambda slab, held, wanted, progress: denoised(
        integrate(slab, held, slice(None), progress), progress
    )[wanted]


def _weighing_counts(work: Normalising, model: NoiseModel) -> Weigh:
    return lambda views, rows: weighed_counts(views, *work.even_beam(rows), model)
