"""`burnish.ct.reconstruct`, `find_center`, `project` and `back_project`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from burnish.core.acquisition import Scan
from burnish.core.arrays import Array, Floats, float_type, sliceable
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.parameters import Control, build_method
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.provenance import with_step
from burnish.execution.slabs import SlabWork, by_slabs, threads_in_slab
from burnish.operations.ct.sinograms import (
    Angles,
    Center,
    Distance,
    Rows,
    Sinograms,
    geometry_of,
    report_assumed,
)
from burnish.operations.description import Axes, Workers, operation
from burnish.operations.inputs import ImageLike, as_image
from burnish.tomography.methods import METHODS

if TYPE_CHECKING:
    from burnish.tomography.geometry import Geometry

Method = Annotated[Any, Control("How slices are made.", methods=METHODS, advanced=True)]


@operation("Reconstruct", "slices")
def reconstruct(
    sinogram: ImageLike,
    angles: Angles = None,
    *,
    method: Method = "fbp",
    center: Center = None,
    rows: Rows = None,
    source_distance: Distance = None,
    detector_distance: Distance = None,
    values: Annotated[
        Literal["auto", "line integrals"], Control("auto refuses what looks like counts.")
    ] = "auto",
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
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
        by_slabs(slabs, scan.stack, scan.rows, progress, workers), scan, magnification
    )
    parameters = {
        "angles": angles,
        "method": inverse,
        "center": center,
        "rows": rows,
        "source_distance": source_distance,
        "detector_distance": detector_distance,
        "values": values,
    }
    record = with_step(sinogram.provenance, "ct.reconstruct", parameters, record_of(geometry))
    return replace(result, provenance=record)


def find_center(sinogram: ImageLike, angles: Any = None) -> float:
    """The column of the axis of rotation, counted from 0, in a parallel scan's line integrals."""
    scan = Sinograms.of(as_image(sinogram))
    stated = scan.stated_angles(angles)
    _refuse_counts(scan)
    geometry = geometry_of(scan.sample, stated, None)
    if stated is None:
        report_assumed(geometry.angles)
    return geometry.center


@operation("Project", "projected")
def project(
    image: ImageLike,
    angles: Any = None,
    *,
    center: Center = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """The parallel line integrals through a slice or a stack of slices, as `reconstruct` takes.

    The detector is as wide as the longer side. The default angles are every degree of a half turn.
    """
    from burnish.tomography.projector import Projector  # scipy is slow to import.

    degrees = np.arange(180.0) if angles is None else np.asarray(angles, float)
    if len(image.shape) > 3 or degrees.ndim != 1 or not np.isfinite(degrees).all():
        raise ValueError("Give one slice or one stack of slices, and a list of finite angles.")
    (height, width), pixel, unit = image.shape[-2:], abs(image.scale[-1]), image.units[-1]
    size, stack = max(height, width), sliceable(image.data).reshape(-1, height, width)
    projector = Projector(degrees, size, (size - 1) / 2 if center is None else center, size)
    margins = [((size - side) // 2, (size - side + 1) // 2) for side in (height, width)]

    def apply(slab: Any, held: range, wanted: range, tick: Progress) -> Floats:
        return np.array([projector.project(np.pad(p.astype("f4"), margins)) * pixel for p in slab])

    work = SlabWork(apply, (len(degrees), size), float_type(stack))
    views = by_slabs(work, stack, range(len(stack)), progress, workers)
    stacked = len(image.shape) == 3
    return Image(
        views.transpose(1, 0, 2) if stacked else views[0],
        "AYX" if stacked else "AX",
        (1, *image.scale[:stacked], pixel),
        units=(None, *image.units[:stacked], unit),
        scan=Scan(degrees),
        provenance=with_step(image.provenance, "ct.project", {"angles": angles, "center": center}),
    )


def back_project(sinogram: Any, angles: Any, *, center: float | None = None) -> Floats:
    """The transpose of `project` for one sinogram, for writing iterative methods."""
    from burnish.tomography.projector import Projector

    views, size = np.asarray(sinogram, np.float32), np.shape(sinogram)[-1]
    if views.shape != (len(angles), size):
        raise ValueError(f"Give a view for each of the {len(angles)} angles, not {views.shape}.")
    axis = (size - 1) / 2 if center is None else center
    return Projector(np.asarray(angles, float), size, axis, size).back_project(views)


def inverting(
    method: Any,
    geometry: "Geometry",
    scan: Sinograms,
    magnification: float,
    workers: int | None,
    *,
    assumed: bool,
) -> SlabWork:
    """The work of reconstructing any slab. Whatever is doubtful in its geometry is said now."""
    from scipy import fft

    from burnish.tomography.angles import missing_wedge
    from burnish.tomography.gaps import bridged

    if assumed:
        report_assumed(geometry.angles)
    if wedge := missing_wedge(geometry.angles):
        warn(f"No view lies in a wedge of {wedge:.0f} degrees, so slices will be smeared.")
    size, pixel = scan.stack.shape[2], np.float32(scan.step("X")[0] / magnification)
    threads = threads_in_slab(scan.stack, scan.rows, workers)

    def apply(slab: Any, held: range, wanted: range, tick: Progress) -> Floats:
        slices = np.empty((len(slab), size, size), np.float32)
        for done, views in enumerate(slab.astype(np.float32, copy=False)):
            tick(done / len(slab))
            rays, flat = geometry.parallel(bridged(views, ~np.isfinite(views)))
            share = tick.step(done, len(slab))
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


def record_of(geometry: "Geometry") -> dict[str, Any]:
    """What provenance keeps of a geometry."""
    return {"center": geometry.center, "angle_range": geometry.angles[[0, -1]]}


def _refuse_counts(scan: Sinograms) -> None:
    from burnish.tomography.counts import look_like_counts

    if scan.scan.flats is not None or look_like_counts(scan.sample):
        raise ValueError(
            "These look like counts: the object is darker than the air. Pass them through "
            '`ct.normalize` first. If they are not, tell `reconstruct` `values="line integrals"`.'
        )
