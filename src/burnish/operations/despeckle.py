"""`burnish.despeckle` and `burnish.scan_area`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from burnish.core.arrays import Array, Mask
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control, with_quality
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import with_step
from burnish.denoising import METHODS
from burnish.denoising.pipeline import Denoising
from burnish.execution.runner import fit, run
from burnish.operations.denoise import (
    Across,
    QualityChoice,
    Strength,
    lending_axis,
)
from burnish.operations.description import Axes, Workers, operation
from burnish.operations.inputs import ImageLike, as_image, as_mask, picture_axes
from burnish.operations.noise import Noise, noise_record, report_noise, stated_noise
from burnish.ultrasound.splice import SpliceLoop

if TYPE_CHECKING:
    from burnish.ultrasound.despeckling import SpeckleEstimate

_METHODS = METHODS | {SpliceLoop.name: SpliceLoop}
_LARGEST_FRAME = 8192 * 8192


def report_despeckling(measured: Mapping[str, Any]) -> str:
    """A line for each round of the paper's loop, and advice where little speckle was found."""
    rounds = (
        f"Round {number}: {each['noise_left']:.0%} of the noise is left, "
        f"threshold {each['threshold']:.4g}, {'passed' if each['passed'] else 'not passed'}."
        for channel in measured.get("rounds", ())
        for number, each in enumerate(channel, 1)
    )
    return "\n".join([*rounds, report_noise(measured)]).strip()


@operation("Despeckle", "despeckled", report_despeckling)
def despeckle(
    image: ImageLike,
    *,
    method: Annotated[Any, Control("The filter.", methods=_METHODS, advanced=True)] = "auto",
    noise: Noise = None,
    quality: QualityChoice = "balanced",
    strength: Strength = 1.0,
    outside: Annotated[
        Literal["keep", "blank"], Control("What becomes of the surround and its text.")
    ] = "keep",
    across: Across = "auto",
    mask: Annotated[Any, Control("The scanned area. It is found if left out.", image=True)] = None,
    axes: Axes = None,
    workers: Workers = None,
    progress: ProgressCallback | None = None,
) -> ImageLike:
    """Remove speckle from B-mode ultrasound, and leave text, calipers and Doppler colour alone.

    One scanned area and one noise model serve a whole loop. `docs/ultrasound.md` has the details.

    Examples
    --------
    >>> import numpy as np
    >>> scan = 100 + 15 * np.log(np.random.default_rng(0).exponential(size=(128, 128)))
    >>> bool(despeckle(scan).std() < scan.std() / 5)
    True
    """
    from burnish.ultrasound.despeckling import Despeckling  # scipy is slow to import.

    denoiser, marked = (
        with_quality(method, _METHODS, quality),
        as_mask(mask, image),
    )
    denoising = Denoising(
        denoiser, lending_axis(across, image, denoiser) + picture_axes(image), strength
    )
    scans = survey_scan(image, marked, noise)
    area = _everywhere(_area(scans, outside == "blank"), image) if marked is None else marked
    stated, measured = noise_record(noise, [scan.noise for scan in scans])
    parameters = stated | {
        "method": denoiser,
        "strength": strength,
        "outside": outside,
        "across": across,
        "masked": mask is not None,
    }
    work = Despeckling(denoising, outside == "blank")
    if isinstance(denoiser, SpliceLoop):
        from burnish.ultrasound.loop import LoopPlanner, LoopRunner

        rounds = fit(LoopPlanner(denoiser, work, scans), image, area)
        measured["rounds"] = [[each.record() for each in channel] for channel in rounds]
        result = run(LoopRunner(work), rounds, image, area, progress, workers)
    else:
        result = run(work, scans, image, area, progress, workers)
    return image.with_data(result, with_step(image.provenance, "despeckle", parameters, measured))


def scan_area(image: ImageLike, *, axes: str | None = None, certain: bool = False) -> Mask:
    """The area that `despeckle` would filter, as a plane of booleans to edit and pass as `mask`.

    With `certain`, an area is refused if blanking around it might leave names in the picture.
    """
    return _area(survey_scan(as_image(image, axes), None, 0), certain)


def survey_scan(image: Image, mask: Array | None, noise: Any = None) -> list["SpeckleEstimate"]:
    """Each channel's screen, area and speckle."""
    from burnish.ultrasound.despeckling import SpeckleEstimator

    rows, columns = (image.sizes[axis] for axis in plane_axes(image.axes))
    if rows * columns > _LARGEST_FRAME:
        raise ValueError(
            f"A frame of {rows} x {columns} is larger than any scanner's screen (8192 x 8192 at "
            "most). Check the axes, or use `denoise`."
        )
    header: Any = image.source and image.source.header
    boxes = header.tissue_boxes((rows, columns)) if hasattr(header, "tissue_boxes") else ()
    return fit(
        SpeckleEstimator(picture_axes(image), stated_noise(noise, image), boxes), image, mask
    )


def _area(scans: list["SpeckleEstimate"], certain: bool) -> Mask:
    areas = [scan.area for scan in scans if scan.area is not None]
    if certain and (doubt := next((area.doubt for area in areas if area.doubt), "")):
        raise ValueError(
            f"The scanned area is in doubt, since {doubt}. Blanking around it might leave names in "
            "the picture. Mark the area yourself as Despeckle's mask, or if there is nothing to "
            "hide, set `outside` to keep."
        )
    return np.asarray(np.any([area.pixels for area in areas], 0))


def _everywhere(area: Mask, image: Image) -> Array:
    """A plane's mask, repeated along the image's other axes."""
    plane = plane_axes(image.axes)
    oriented = area if image.axes.index(plane[0]) < image.axes.index("X") else area.T
    others = [i for i, axis in enumerate(image.axes) if axis not in plane]
    return np.broadcast_to(np.expand_dims(oriented, others), image.shape)
