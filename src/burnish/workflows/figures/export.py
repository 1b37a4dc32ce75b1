"""`burnish.save_figure`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image as Pillow

from burnish.core.arrays import Doubles
from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.core.parameters import Control, parameters_of
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.units import LENGTHS, TIMES, factor
from burnish.io.staging import staged_file
from burnish.operations.despeckle import scan_area
from burnish.operations.shared.inputs import ImageLike
from burnish.operations.shared.lineage import is_ultrasound
from burnish.workflows.figures.display import Display
from burnish.workflows.figures.field import FieldOfView, outer_axes, world_points
from burnish.workflows.figures.movies import write_gif, write_mp4
from burnish.workflows.figures.panels import (
    MOST_PANELS,
    Channels,
    Shown,
    in_rows,
    sharing_a_window,
    stated_displays,
)
from burnish.workflows.figures.scene import Planes, Scene
from burnish.workflows.figures.style import styled
from burnish.workflows.figures.view import View

_STILLS = {".pdf": "pdf", ".svg": "svg", ".tif": "tiff", ".tiff": "tiff", ".png": "png"}
_MOVIES = {".gif": write_gif, ".mp4": write_mp4}
_MOST_GIF_PIXELS = 2**31  # Pillow holds every frame in memory.
_USUAL_FRAME_TIME = 0.1  # seconds
_SAMPLE_SHAPE = (512, 512)  # of the pixels that set a window

Points = Sequence[Sequence[float]]


@documented
def save_figure(
    images: Annotated[
        Sequence[ImageLike], "Arrays, images or layers. The first sets the slice and the unit."
    ],
    path: Annotated[
        str | os.PathLike[str],
        "Ends in `.pdf`, `.svg`, `.tif` or `.png` for one slice, or `.gif` or `.mp4` for a movie.",
    ],
    *,
    titles: Annotated[
        Any,
        Control(
            "One for each image or each panel, typed with semicolons between. Left out, they name "
            "the channel and the method, since a file's name can name a patient.",
            parse=lambda text: [title.strip() for title in text.split(";")],
        ),
    ] = None,
    channels: Annotated[
        Channels, Control("Show each channel apart, all of them merged, or both.")
    ] = "both",
    plane: Annotated[
        Literal["auto", "axial", "coronal", "sagittal", "YX", "ZX", "ZY", "XY", "XZ", "YZ"],
        Control(
            "How a volume is cut: in the patient, or by the axes that run down and across. auto "
            "takes the stored slices. Medical images are turned as radiologists see them."
        ),
    ] = "auto",
    limits: Annotated[
        Sequence[float] | Points | None,
        "The values shown darkest and brightest, or such a pair for each channel. Left out, each "
        "channel has those of its first layer or file, or else ones that fit its first image.",
    ] = None,
    index: Annotated[
        Sequence[int] | None,
        "The slice, along the first image's axes outside the plane. The default is the middle. "
        "With a number for `C` too, only that channel is shown.",
    ] = None,
    outlines: Annotated[ImageLike | None, "Labels, which are outlined on every panel."] = None,
    inset: Annotated[
        Points | None, "Two opposite `(row, column)` corners of a box that is shown enlarged."
    ] = None,
    profile: Annotated[
        Points | None, "Two `(row, column)` points. The values between them are plotted."
    ] = None,
    scale_bar: Annotated[bool, Control("In pixels where the image has no unit.")] = True,
    colour_bar: Annotated[bool, Control("Shows the value that each colour stands for.")] = False,
    width: Annotated[
        float | None,
        Control(
            "In millimetres. Left out, 85 for one panel and 180 for more.",
            (20, 1000),
            label="Width (mm)",
        ),
    ] = None,
    dpi: Annotated[
        float | None,
        Control(
            "Dots per inch. Left out, 300, or more if that is needed to show every pixel.",
            (50, 2400),
            label="Dots per inch",
        ),
    ] = None,
    columns: Annotated[
        int | None,
        Control("Panels in a row. Left out, a row holds an image's channels.", (1, MOST_PANELS)),
    ] = None,
    outside: Annotated[
        Literal["auto", "keep", "blank"],
        Control(
            "Whether to blank the screen around an ultrasound scan, which may show names. auto "
            "does so for ultrasound DICOM, what was made from it, and despeckled images."
        ),
    ] = "auto",
    overwrite: Annotated[bool, "Replace a file that exists."] = False,
    progress: Annotated[
        ProgressCallback | None, "Receives `(done, total)` frames, and cancels by raising."
    ] = None,
) -> None:
    """Save images side by side, where they overlap, for a paper or a talk.

    Each channel keeps its own colour and window, before and after processing. Points are pixels of
    the first image, along the plane's two axes in the order Z, Y, X. In PDF and SVG, text and
    plots can be edited.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save_figure([np.eye(32), 1 - np.eye(32)], f"{folder}/a.pdf", titles=["one", "other"])
    """
    arguments, ending = locals(), Path(path).suffix.lower()
    for parameter in parameters_of(save_figure):
        parameter.check(arguments[parameter.name])
    if ending not in _STILLS | _MOVIES:
        endings = ", ".join(_STILLS | _MOVIES)
        raise ValueError(f"A figure's name ends in one of {endings}, and {path} does not.")
    inputs, index = _inputs(images, index)
    labels = None if outlines is None else _labels(outlines, inputs[0].image)
    is_scan = any(is_ultrasound(each.image) for each in inputs)
    blanks = outside == "blank" or (outside == "auto" and is_scan)
    view = View.of(inputs[0].image, plane)
    sides = view.sides([each.image for each in inputs])
    visible = view.turned(_scanned_area(inputs[0].image, view)) if blanks else None
    inputs = [replace(each, image=view.turned(each.image)) for each in inputs]
    labels = labels and replace(labels, image=view.turned(labels.image))
    rows = in_rows(inputs, titles and list(map(str, titles)), channels, columns)
    parts = list(dict.fromkeys(part for row in rows for panel in row for part in panel.parts))
    first, field = parts[0].image, FieldOfView.shared_by([part.image for part in parts])
    positions, seconds = _positions(first, index, moving=ending in _MOVIES)

    @lru_cache(1)  # A lazy image is computed once for a still.
    def planes_at(frame: int) -> Planes:
        return {it: field.plane(it.image, positions[frame]) for it in (*parts, labels) if it}

    with staged_file(path, overwrite=overwrite) as unfinished:
        unit = LENGTHS.get(first.units[across := first.axes.index("X")] or "")
        scene = Scene(
            rows=rows,
            windows=_windows(parts, limits, field, planes_at(len(positions) // 2)),
            field=field,
            unit=unit.symbol if unit else "px",
            unit_size=1 if unit else abs(first.scale[across]),
            inset=None if inset is None else field.part(_two_points("inset", inset, first, view)),
            line=None if profile is None else _two_points("profile", profile, first, view),
            outlines=labels,
            visible=visible,
            sides=sides,
        )
        from burnish.workflows.figures.page import Page  # It imports matplotlib, which is slow.

        with styled():
            bars = {"scale_bar": scale_bar, "colour_bar": colour_bar}
            page = Page(scene, width, dpi, moving=ending in _MOVIES, **bars)
        report = Progress.of(progress, len(positions))

        def frames() -> Iterator[Pillow.Image]:
            for frame in range(len(positions)):
                report(frame / len(positions))
                page.show(planes_at(frame))
                with styled():
                    raster = page.raster()
                yield raster

        if ending == ".gif" and len(positions) * page.pixels > _MOST_GIF_PIXELS:
            raise ValueError("The movie is too long for a GIF. Crop it, or save an MP4.")
        if ending in _MOVIES:
            _MOVIES[ending](frames(), unfinished, seconds)
        else:
            report(0)
            page.show(planes_at(0))
            with styled():
                page.save(unfinished, _STILLS[ending])


def _inputs(
    images: Sequence[ImageLike], index: Sequence[int] | None
) -> tuple[list[Shown], list[int] | None]:
    """The images, and the index without its channel: if it has one, they are cut down to that."""
    if not isinstance(images, list | tuple) or not 0 < len(images) <= MOST_PANELS:
        raise ValueError(f"A figure takes a list of 1 to {MOST_PANELS} images.")
    first = Shown.of(images[0])
    inputs = [first, *(Shown.of(each, over=first.image) for each in images[1:])]
    if any(each.is_additive for each in inputs):  # napari leaves the lowest channel opaque.
        inputs = [replace(each, is_additive=True) for each in inputs]
    numbers = None if index is None else np.ravel(index).tolist()
    outer = [first.image.axes[at] for at in outer_axes(first.image)]
    if numbers and "C" in outer and len(numbers) == len(outer):
        channel = numbers.pop(outer.index("C"))
        inputs = [
            replace(it, image=it.image.channel(channel)) if "C" in it.image.axes else it
            for it in inputs
        ]
    return inputs, numbers


def _labels(outlines: ImageLike, first: Image) -> Shown:
    labels = Shown.of(outlines, over=first)
    if {"C", "S"} & set(labels.image.axes):
        raise ValueError("`outlines` must be one set of labels. Choose one of their channels.")
    shared = FieldOfView.shared_by([first, labels.image])
    if (shared.size < FieldOfView.shared_by([first]).size - shared.step).any():
        raise ValueError("`outlines` cover only part of the image. Crop the image to them.")
    return labels


def _positions(
    image: Image, index: list[int] | None, *, moving: bool
) -> tuple[list[list[float]], float]:
    """Each frame's place in the world along the outer axes, and the seconds that it is shown."""
    outer = outer_axes(image)
    sizes = [image.shape[at] for at in outer]
    indices = [[size // 2 for size in sizes] if index is None else index]
    if len(indices[0]) != len(outer) or not all(
        map(lambda i, n: 0 <= i < n, indices[0], sizes, strict=True)
    ):
        raise ValueError(f"`index` {index} is no slice of an image of shape {image.shape}.")
    seconds = _USUAL_FRAME_TIME
    if moving:
        if not (long := [at for at in outer if image.shape[at] > 1]):
            raise ValueError("The image is a single plane, so it makes no movie. Save a PNG.")
        along = next((at for at in long if image.axes[at] == "T"), long[-1])
        before, after = indices[0][: outer.index(along)], indices[0][outer.index(along) + 1 :]
        indices = [[*before, i, *after] for i in range(image.shape[along])]
        unit = factor(image.units[along], "second") if image.units[along] in TIMES else None
        if unit and 1e-3 <= abs(image.scale[along]) * unit <= 1:  # A time lapse is not played live.
            seconds = abs(image.scale[along]) * unit
    places = np.array(image.translate)[outer] + np.array(image.scale)[outer] * indices
    return places.tolist(), seconds


def _windows(
    parts: Sequence[Shown], limits: Any, field: FieldOfView, planes: Planes
) -> list[tuple[Display, list[Shown]]]:
    groups = sharing_a_window(parts)
    displays = [
        first.display or Display.of_channel(stated, field.sampled(planes[first], _SAMPLE_SHAPE))
        for (first, *_), stated in zip(groups, stated_displays(groups), strict=True)
    ]
    if limits is not None:
        pairs = _numbers(limits)
        fits = pairs.shape in ((2,), (1, 2), (len(groups), 2))
        if not (fits and (np.diff(pairs) > 0).all()):
            raise ValueError(
                f"`limits` must be a low and a higher value, or {len(groups)} such pairs, "
                f"not {limits}."
            )
        every = np.broadcast_to(pairs, (len(groups), 2))
        displays = [it._replace(limits=tuple(p)) for it, p in zip(displays, every, strict=True)]
    return list(zip(displays, groups, strict=True))


def _two_points(name: str, given: Points, image: Image, view: View) -> Doubles:
    points = _numbers(given)
    if points.shape != (2, 2) or (points[0] == points[1]).all():
        raise ValueError(f"`{name}` must be two different (row, column) points, not {given}.")
    return world_points(image, view.down_and_across(points))


def _numbers(given: Any) -> Doubles:
    """An empty array, unless all are finite numbers in rows of one length."""
    try:
        numbers = np.asarray(given, float)
    except TypeError, ValueError:
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


def _scanned_area(image: Image, view: View) -> Image:
    if "Z" in view.axes:
        raise ValueError("A scan can be blanked only in its own plane. Set `outside` to keep.")
    plane = [image.axes.index(axis) for axis in plane_axes(image.axes)]
    scale, translate = (tuple(np.take(values, plane)) for values in (image.scale, image.translate))
    return Image(scan_area(image, certain=True), "YX", scale, translate)
