"""`burnish.ct.reconstruct` and `burnish.ct.find_center`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from burnish.core.arrays import Doubles, Floats
from burnish.core.docstrings import documented
from burnish.core.parameters import Control
from burnish.operations.ct.sinograms import Angles, Center, Distance, Rows, Sinograms, Tilt
from burnish.operations.ct.slicing import (
    Slicing,
    as_they_are,
    chosen_method,
    noise_of,
    weighing_integrals,
)
from burnish.operations.ct.survey import Survey
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.tomography.beam import air_level
from burnish.tomography.counts import are_counts
from burnish.tomography.gaps import bridged
from burnish.tomography.methods import METHODS, LowRankReconstruction
from burnish.tomography.screening import Screening, screen

Method = Annotated[
    Any,
    Control(
        "How slices are made. auto is fbp where the views suffice or denoising is off, and else "
        "lowrank.",
        methods=METHODS,
        advanced=True,
    ),
]


@operation("Reconstruct", "slices", keeps_space=False, has_command=False, keeps_grid=False)
def reconstruct(
    sinogram: Input,
    angles: Angles = None,
    *,
    method: Method = "fbp",
    center: Center = None,
    tilt: Tilt = None,
    rows: Rows = None,
    source_distance: Distance = None,
    detector_distance: Distance = None,
    values: Annotated[
        Literal["auto", "line integrals"],
        Control("auto refuses values that look like photon counts."),
    ] = "auto",
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> ImageLike:
    """Turn line integrals `(angle, [row,] column)` into slices of attenuation.

    Attenuation is per unit of the pixel size, or per pixel for a bare array. The orientation is
    that of `skimage.transform.radon`, on a grid centred at `(n - 1) / 2`.

    Examples
    --------
    >>> import numpy as np
    >>> chords = 2 * np.sqrt(np.maximum(20**2 - (np.arange(64) - 31.5) ** 2, 0))
    >>> disc = reconstruct(0.01 * np.tile(chords, (90, 1)), np.arange(0, 180, 2))
    >>> round(float(disc[32, 32]), 3)
    0.01
    """
    scan = Sinograms.of(sinogram, rows)
    source, magnification = scan.fan(source_distance, detector_distance)
    stated = scan.stated_angles(angles)
    if values == "auto":
        _refuse_counts(scan)
    survey = Survey.of(scan, *screened(scan, stated), stated, center, tilt, source)
    survey.report()
    inverse = chosen_method(method, scan, survey, workers)
    slicing = Slicing(scan, survey, magnification, inverse, as_they_are(survey.screening))
    if isinstance(inverse, LowRankReconstruction):
        sample = survey.screening.mended_integrals(bridged(scan.sample))
        weigh = weighing_integrals(noise_of(sample, None, are_counts=False))
        slicing = replace(slicing, weigh=weigh, air=air_level(sample))
    return Outcome(slicing.run(progress, workers), survey.measured() | {"method": inverse.name})


@documented
def find_center(sinogram: Input, angles: Angles = None) -> float:
    """Find the axis of rotation in a parallel scan's line integrals.

    Returns
    -------
    float
        Its column, counted from 0. A tilted axis is given at the middle row.

    Examples
    --------
    >>> import numpy as np
    >>> angles = np.arange(180.0)
    >>> spot = 30 + 12 * np.cos(np.radians(angles))[:, None]
    >>> round(find_center(np.exp(-((np.arange(64) - spot) ** 2) / 18), angles), 1)
    30.0
    """
    scan = Sinograms.of(as_image(sinogram))
    stated = scan.stated_angles(angles)
    _refuse_counts(scan)
    survey = Survey.of(scan, *screened(scan, stated), stated)
    survey.report()
    return survey.geometry.center


def screened(scan: Sinograms, angles: Doubles | None) -> tuple[Floats, Screening]:
    """The sampled rows of a scan of line integrals without their faults, and those faults."""
    screening = screen(scan.sample, angles)
    return screening.mended_integrals(scan.sample), screening


def _refuse_counts(scan: Sinograms) -> None:
    if scan.scan.flats is not None or are_counts(scan.sample):
        raise ValueError(
            "These look like counts: the object is darker than the air. Pass them through "
            '`ct.normalize` first. If they are not, tell `reconstruct` `values="line integrals"`.'
        )
