"""`burnish.ct.reconstruct` and `burnish.ct.find_center`."""

from typing import Annotated, Any, Literal

import numpy as np
from scipy import fft

from burnish.core.arrays import Array, Floats, float_type
from burnish.core.docstrings import documented
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.parameters import Control, build_method
from burnish.core.progress import Progress
from burnish.execution.grid import Block
from burnish.execution.slabs import SlabWork, run_slabs, threads_in_slab
from burnish.operations.ct.sinograms import (
    Angles,
    Center,
    Distance,
    Rows,
    Sinograms,
    geometry_of,
    report_assumed,
)
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers
from burnish.tomography.angles import missing_wedge
from burnish.tomography.counts import are_counts
from burnish.tomography.gaps import interpolate_missing
from burnish.tomography.geometry import Geometry
from burnish.tomography.methods import METHODS

Method = Annotated[Any, Control("How slices are made.", methods=METHODS, advanced=True)]


@operation("Reconstruct", "slices", keeps_space=False, has_command=False, keeps_grid=False)
def reconstruct(
    sinogram: Input,
    angles: Angles = None,
    *,
    method: Method = "fbp",
    center: Center = None,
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
    geometry = geometry_of(scan.sample, stated, center, source)
    inverse = build_method(method, METHODS)
    slabs = inverting(inverse, geometry, scan, magnification, workers, assumed=stated is None)
    result = as_slices(
        run_slabs(slabs, scan.stack, scan.rows, progress, workers), scan, magnification
    )
    return Outcome(result, measured_geometry(geometry))


@documented
def find_center(sinogram: Input, angles: Angles = None) -> float:
    """Find the axis of rotation in a parallel scan's line integrals.

    Returns
    -------
    float
        Its column, counted from 0.

    Examples
    --------
    >>> angles = np.arange(180.0)
    >>> spot = 30 + 12 * np.cos(np.radians(angles))[:, None]
    >>> round(find_center(np.exp(-((np.arange(64) - spot) ** 2) / 18), angles), 1)
    30.0
    """
    scan = Sinograms.of(as_image(sinogram))
    stated = scan.stated_angles(angles)
    _refuse_counts(scan)
    geometry = geometry_of(scan.sample, stated, None)
    if stated is None:
        report_assumed(geometry.angles)
    return geometry.center


def inverting(
    method: Any,
    geometry: Geometry,
    scan: Sinograms,
    magnification: float,
    workers: int | None,
    *,
    assumed: bool,
) -> SlabWork:
    """The work of reconstructing any slab. Whatever is doubtful in its geometry is said now."""
    if assumed:
        report_assumed(geometry.angles)
    if wedge := missing_wedge(geometry.angles):
        warn(f"No view lies in a wedge of {wedge:.0f} degrees, so slices will be smeared.")
    size, pixel = scan.stack.shape[2], np.float32(scan.step("X")[0] / magnification)
    threads = threads_in_slab(scan.stack, scan.rows, workers)

    def apply(block: Block, progress: Progress, slab: Any) -> Floats:
        slices = np.empty((len(slab), size, size), np.float32)
        for done, views in enumerate(slab.astype(np.float32, copy=False)):
            progress(done / len(slab))
            rays, flat = geometry.parallel(interpolate_missing(views, ~np.isfinite(views)))
            share = progress.step(done, len(slab))
            with fft.set_workers(threads):
                per_pixel = method.invert(rays, flat.angles, flat.center, size, share)
            np.divide(per_pixel, pixel, slices[done])
        return slices

    return SlabWork(apply, (size, size), float_type(scan.stack))


def as_slices(slices: Array, scan: Sinograms, magnification: float) -> Image:
    """A stack of slices in its place: each lies at the height of its detector row."""
    image, (pitch, unit), (height, height_unit) = scan.image, scan.step("X"), scan.step("Y")
    pixel, source = pitch / magnification, image.source
    if "Y" not in image.axes:
        return Image(slices[0], "YX", (pixel, pixel), units=(unit, unit), source=source)
    first = image.translate[image.axes.index("Y")] + scan.rows.start * height
    place = ((height, pixel, pixel), (first, 0, 0), (height_unit, unit, unit))
    return Image(slices, "ZYX", *place, source=source)


def measured_geometry(geometry: Geometry) -> dict[str, Any]:
    """What a step records of the geometry that it used."""
    return {"center": geometry.center, "angle_range": geometry.angles[[0, -1]]}


def _refuse_counts(scan: Sinograms) -> None:
    if scan.scan.flats is not None or are_counts(scan.sample):
        raise ValueError(
            "These look like counts: the object is darker than the air. Pass them through "
            '`ct.normalize` first. If they are not, tell `reconstruct` `values="line integrals"`.'
        )
