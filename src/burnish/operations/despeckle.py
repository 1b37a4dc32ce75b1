"""`burnish.despeckle` and `burnish.scan_area`."""

from typing import Annotated, Any, Literal

import numpy as np

from burnish.core.arrays import Array, Mask
from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control, with_quality
from burnish.core.provenance import Step
from burnish.core.words import number_text
from burnish.denoising import METHODS
from burnish.denoising.pipeline import Denoising
from burnish.execution.methods import fit, run
from burnish.operations.denoise import stack_axis
from burnish.operations.shared.description import Outcome, description_of, operation
from burnish.operations.shared.inputs import ImageLike, as_image, as_mask, picture_axes
from burnish.operations.shared.noise import Noise, measured_noise, report_noise, stated_noise
from burnish.operations.shared.parameters import (
    Across,
    Axes,
    Input,
    QualityChoice,
    Reporting,
    Strength,
    Workers,
)
from burnish.ultrasound.despeckling import Despeckling, SpeckleEstimate, SpeckleEstimator
from burnish.ultrasound.splice import SpliceLoop

_METHODS = METHODS | {SpliceLoop.name: SpliceLoop}
_LARGEST_FRAME = 8192 * 8192  # far beyond any scanner's screen, and it is measured whole


def report_despeckling(step: Step) -> str:
    """A line for each round of the paper's loop, and advice where little speckle was found."""
    rounds = (
        f"Round {number}: {each['noise_left']:.0%} of the noise is left, "
        f"threshold {number_text(each['threshold'])}, "
        f"{'passed' if each['passed'] else 'not passed'}."
        for channel in step["measured"].get("rounds", ())
        for number, each in enumerate(channel, 1)
    )
    return "\n".join([*rounds, report_noise(step)]).strip()


@operation(
    "Despeckle", "despeckled", describe=report_despeckling, effect="restores", preview="exact"
)
def despeckle(
    image: Input,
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
    progress: Reporting = None,
) -> ImageLike:
    """Remove speckle from B-mode ultrasound, and leave text, calipers and Doppler colour alone.

    One scanned area and one noise model serve a whole loop.

    Examples
    --------
    >>> import numpy as np
    >>> scan = 100 + 15 * np.log(np.random.default_rng(0).exponential(size=(128, 128)))
    >>> bool(despeckle(scan).std() < scan.std() / 5)
    True
    """
    denoiser, marked = with_quality(method, _METHODS, quality), as_mask(mask, image)
    tile_axes = stack_axis(across, image, denoiser) + picture_axes(image)
    work = Despeckling(Denoising(denoiser, tile_axes, strength), outside == "blank")
    estimates, area = fit_speckle(image, marked, noise), None
    if marked is None:
        area = _area(estimates, certain=outside == "blank")
        marked = _on_every_plane(area, image)
    measured = measured_noise(noise, [each.noise for each in estimates]) | {"ultrasound": True}
    if isinstance(denoiser, SpliceLoop):
        from burnish.ultrasound.loop import LoopPlanner, LoopRunner  # It needs scikit-image.

        rounds = fit(LoopPlanner(denoiser, work, estimates), image, marked)
        measured["rounds"] = [[each.record() for each in channel] for channel in rounds]
        result = run(LoopRunner(work), rounds, image, marked, progress, workers)
    else:
        result = run(work, estimates, image, marked, progress, workers)
    return Outcome(image.with_data(result), measured, byproduct=area)


@documented
def despeckle_with_area(
    image: Input, **settings: Annotated[Any, "Any parameters of `despeckle`."]
) -> tuple[ImageLike, Mask | None]:
    """`despeckle` and `scan_area` at once, with one search for the area.

    Returns
    -------
    result : array, Image or layer
        What `despeckle` gives.
    area : array of bool, or None
        What `scan_area` gives, or None if a `mask` was given.

    Examples
    --------
    >>> scan = 100 + 15 * np.log(np.random.default_rng(0).exponential(size=(2, 96, 96)))
    >>> [each.shape for each in despeckle_with_area(scan, quality="fast")]
    [(2, 96, 96), (96, 96)]
    """
    call = description_of(despeckle).bind(image, **settings)
    outcome: Any = call.operation.body(call.image, **call.arguments)
    return call.finish(outcome), outcome.byproduct


@documented
def scan_area(
    image: Input,
    *,
    axes: Axes = None,
    certain: Annotated[
        bool, "Refuse an area if blanking around it might leave names in the picture."
    ] = False,
) -> Mask:
    """Find the area that `despeckle` would filter.

    Returns
    -------
    array of bool
        One plane, to edit and pass as `mask`.

    Examples
    --------
    >>> screen = np.zeros((200, 200))
    >>> screen[40:180, 30:170] = np.random.default_rng(0).uniform(60, 140, (140, 140))
    >>> area = scan_area(screen)
    >>> bool(area[100, 100]), bool(area[10, 10])
    (True, False)
    """
    return _area(fit_speckle(as_image(image, axes), None, noise=0), certain)


def fit_speckle(image: Image, mask: Array | None, noise: Any = None) -> list[SpeckleEstimate]:
    """Each channel's screen, area and speckle."""
    rows, columns = (image.sizes[axis] for axis in plane_axes(image.axes))
    if rows * columns > _LARGEST_FRAME:
        raise ValueError(
            f"A frame of {rows} x {columns} is larger than any scanner's screen (8192 x 8192 at "
            "most). Check the axes, or use `denoise`."
        )
    header = image.source.header if image.source else None
    boxes = header.tissue_boxes((rows, columns)) if header else ()
    return fit(
        SpeckleEstimator(picture_axes(image), stated_noise(noise, image), boxes), image, mask
    )


def _area(estimates: list[SpeckleEstimate], certain: bool) -> Mask:
    areas = [each.area for each in estimates if each.area is not None]
    if certain and (doubt := next((area.doubt for area in areas if area.doubt), "")):
        raise ValueError(
            f"The scanned area is in doubt, since {doubt}. Blanking around it might leave names in "
            "the picture. Mark the area yourself as Despeckle's mask, or if there is nothing to "
            "hide, set `outside` to keep."
        )
    return np.asarray(np.any([area.pixels for area in areas], 0))


def _on_every_plane(area: Mask, image: Image) -> Array:
    """A plane's mask, repeated along the image's other axes."""
    plane = plane_axes(image.axes)
    oriented = area if image.axes.index(plane[0]) < image.axes.index("X") else area.T
    others = [i for i, axis in enumerate(image.axes) if axis not in plane]
    return np.broadcast_to(np.expand_dims(oriented, tuple(others)), image.shape)
