"""`burnish.save_figure`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image as Pillow

from burnish.core.image import Image, plane_axes
from burnish.core.layers import is_layer
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.units import LENGTHS, TIMES, factor
from burnish.io.staging import staged_file
from burnish.operations.despeckle import scan_area
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.lineage import changes_to, is_ultrasound
from burnish.workflows.figures.display import Display
from burnish.workflows.figures.field import FieldOfView, outer_axes
from burnish.workflows.figures.movies import write_gif, write_mp4
from burnish.workflows.figures.page import Page

_MOVIES = {".gif": write_gif, ".mp4": write_mp4}
_MOST_PANELS = 16
_MOST_GIF_PIXELS = 2**31  # Pillow holds every frame in memory.
_USUAL_FRAME_TIME = 0.1  # seconds
_SHOWN_QUANTILES = (0.001, 0.999)  # so that hot pixels do not set the contrast


def save_figure(
    images: Sequence[ImageLike],
    path: str | os.PathLike[str],
    *,
    titles: Sequence[str] | None = None,
    limits: tuple[float, float] | Display | None = None,
    index: Sequence[int] | None = None,
    profile: Sequence[Sequence[float]] | None = None,
    scale_bar: bool = True,
    outside: Literal["auto", "keep", "blank"] = "auto",
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
) -> None:
    """Save images side by side, in one window of intensities, where they overlap.

    Parameters
    ----------
    images
        Arrays, `Image`s or layers. The first sets the contrast, the slice and the scale bar.
    path
        Ends in `.png` for one slice, or in `.gif` or `.mp4` for a loop.
    titles
        One for each panel. The default names its last step, since a file's name can name a patient.
    limits
        The values shown darkest and brightest. The default is the first layer's contrast.
    index
        The slice, along the first image's axes outside the plane. The default is the middle.
    profile
        Two `(row, column)` points of the first image. The values between them are plotted.
    scale_bar
        Draw one, in pixels where the image has no unit.
    outside
        Whether to blank all around an ultrasound scan. `"auto"` does so for ultrasound DICOM, for
        what Burnish made from it, and for despeckled images. Text inside the scanned area stays.
        An area that is in doubt is refused.
    overwrite
        Replace a file that exists.
    progress
        Receives `(done, total)` frames, and cancels by raising `Cancelled`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save_figure([np.eye(32), 1 - np.eye(32)], f"{folder}/a.png", titles=["one", "other"])
    """
    ending, panels = Path(path).suffix.lower(), _in_register(images)
    if ending not in (".png", *_MOVIES):
        raise ValueError(f"A figure's name ends in .png, .gif or .mp4, and {path} does not.")
    if outside not in ("auto", "keep", "blank"):
        raise ValueError(f"`outside` must be 'auto', 'keep' or 'blank', not {outside!r}.")
    if titles is not None and len(titles) != len(panels):
        raise ValueError(f"There are {len(titles)} titles for {len(panels)} panels.")
    first, field = panels[0], FieldOfView.shared_by(panels)
    positions, seconds = _positions(first, index, moving=ending in _MOVIES)
    if ending == ".gif" and len(positions) * len(panels) * np.prod(field.shape) > _MOST_GIF_PIXELS:
        raise ValueError("The loop is too long for a GIF (2 gigapixels). Crop it, or save an MP4.")
    display = _display(limits, images[0], field.sampled(first, positions[len(positions) // 2]))
    across = first.axes.index("X")
    unit = first.units[across] if first.units[across] in LENGTHS else None
    step = field.size[1] / field.shape[1] / (1 if unit else abs(first.scale[across]))
    line = None if profile is None else field.on_page(first, _two_points(profile))
    page = Page(titles or list(map(title_of, panels)), display, step, unit, scale_bar, line)
    blanks = outside == "blank" or (outside == "auto" and any(map(is_ultrasound, panels)))
    hidden = ~field.sampled(_area_of(first), ()) if blanks else np.zeros(field.shape, bool)

    report = Progress.of(progress, len(positions))

    def frames() -> Iterator[Pillow.Image]:
        for done, position in enumerate(positions):
            report(done / len(positions))
            planes = [field.sampled(panel, position).astype(float) for panel in panels]
            planes = [
                display.coloured(p) if of.is_labels else p
                for p, of in zip(planes, panels, strict=True)
            ]
            for plane in planes:
                plane[hidden] = np.nan
            yield page.draw(planes)

    with staged_file(path, overwrite=overwrite) as unfinished:
        if ending in _MOVIES:
            _MOVIES[ending](frames(), unfinished, seconds)
        else:
            next(frames()).save(unfinished, "PNG")


def title_of(image: Image) -> str:
    """What was last done to an image."""
    done = ["original", *(step["operation"] for step in changes_to(image))]
    return done[-1].rpartition(".")[2].replace("_", " ").capitalize()


def _in_register(images: Sequence[ImageLike]) -> list[Image]:
    """A bare array has no place of its own, so it is stretched over the first image."""
    if not isinstance(images, list | tuple) or not 0 < len(images) <= _MOST_PANELS:
        raise ValueError(f"A figure takes a list of 1 to {_MOST_PANELS} images.")
    panels = [as_image(each) for each in images]
    first = panels[0]
    for number, (given, panel) in enumerate(zip(images, panels, strict=True)):
        if not (isinstance(given, Image) or is_layer(given)) and len(panel.axes) == len(first.axes):
            scale = np.multiply(first.scale, first.shape) / panel.shape
            translate = first.translate + (scale - first.scale) / 2
            panels[number] = Image(panel.data, first.axes, tuple(scale), tuple(translate))
    return panels


def _positions(
    image: Image, index: Sequence[int] | None, *, moving: bool
) -> tuple[list[list[float]], float]:
    """Each frame's place in the world along the outer axes, and the seconds that it is shown."""
    outer = outer_axes(image)
    sizes = [image.shape[at] for at in outer]
    indices = [[size // 2 for size in sizes] if index is None else np.ravel(index).tolist()]
    if len(indices[0]) != len(outer) or not all(map(lambda i, n: 0 <= i < n, indices[0], sizes)):
        raise ValueError(f"`index` {index} is no slice of an image of shape {image.shape}.")
    seconds = _USUAL_FRAME_TIME
    if moving:
        if not (long := [at for at in outer if image.shape[at] > 1]):
            raise ValueError("The image is a single plane, so it makes no loop. Save a PNG.")
        along = next((at for at in long if image.axes[at] == "T"), long[-1])
        before, after = indices[0][: outer.index(along)], indices[0][outer.index(along) + 1 :]
        indices = [[*before, i, *after] for i in range(image.shape[along])]
        unit = factor(image.units[along], "second") if image.units[along] in TIMES else None
        if unit and 1e-3 <= abs(image.scale[along]) * unit <= 1:  # A time lapse is not played live.
            seconds = abs(image.scale[along]) * unit
    places = np.array(image.translate)[outer] + np.array(image.scale)[outer] * indices
    return places.tolist(), seconds


def _display(limits: tuple[float, float] | Display | None, first: ImageLike, plane: Any) -> Display:
    if isinstance(limits, Display):
        return limits
    if is_layer(first) and hasattr(first, "contrast_limits"):
        display = Display.of_layer(first)
    else:
        values = plane[np.isfinite(plane)].astype(float)
        low, high = np.quantile(values, _SHOWN_QUANTILES) if values.size else (0, 0)
        display = Display((low, high if high > low else low + 1))
    if limits is not None and not (np.shape(limits) == (2,) and limits[0] < limits[1]):
        raise ValueError(f"`limits` must be a low and a higher value, not {limits}.")
    return display if limits is None else display._replace(limits=limits)


def _two_points(profile: Sequence[Sequence[float]]) -> Any:
    points = np.asarray(profile, float)
    if points.shape != (2, 2) or not np.isfinite(points).all() or (points[0] == points[1]).all():
        raise ValueError(f"`profile` must be two different (row, column) points, not {profile}.")
    return points


def _area_of(image: Image) -> Image:
    plane = [image.axes.index(axis) for axis in plane_axes(image.axes)]
    scale, translate = (tuple(np.take(values, plane)) for values in (image.scale, image.translate))
    return Image(scan_area(image, certain=True), "YX", scale, translate)
