"""`burnish.outline`."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import is_lazy, read_region, sliceable
from burnish.core.image import Image, plane_axes
from burnish.core.layers import is_layer
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.execution.storing import compressed_zeros
from burnish.operations.shared.description import operation
from burnish.operations.shared.inputs import ImageLike, aligned_to, as_image, as_labels
from burnish.operations.shared.parameters import Axes, Input, Reporting
from burnish.segmentation.outlining.grids import Box
from burnish.segmentation.outlining.stack import OUTSIDE, Places, Plane, outline_marks

_CHUNK_SIDE = 1024
_LARGEST_LABEL = 2**31 - 1
_MOST_MARKED = 2**22  # pixels. More is no set of strokes, but an image that was given by mistake.


def _parse_points(text: str) -> list[list[float]] | dict[int, list[list[float]]]:
    try:
        regions = [
            [[float(word) for word in point.split(",")] for point in part.strip("; ").split(";")]
            for part in text.split("/")
        ]
    except ValueError:
        raise ValueError(f"Give points as row,column, like 120,80;130,95, not {text!r}.") from None
    return regions[0] if len(regions) == 1 else dict(enumerate(regions, 1))


def _strokes_apart[**Arguments](function: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    """Pass an image of strokes under its own name, so that the record holds no pixels."""

    @functools.wraps(function)
    def routed(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        given = dict(function.__dict__["operation"].signature.bind(*args, **kwargs).arguments)
        most = len(as_image(given["image"]).shape)
        for name, other in (("points", "strokes"), ("outside", "outside_strokes")):
            marks = given.get(name)
            shape: tuple[int, ...] = getattr(marks, "shape", ())
            is_array = len(shape) > 2 or (len(shape) == 2 and shape[-1] > most)
            if is_array or is_layer(marks) or isinstance(marks, Image):
                if given.get(other) is not None:
                    raise ValueError(f"`{name}` and `{other}` are both strokes. Give only one.")
                given[other] = given.pop(name)
        return function.__dict__["operation"](**given)

    return routed


@_strokes_apart
@operation("Outline", "outline", keeps_values=False, makes_objects=True)
def outline(
    image: Input,
    points: Annotated[
        Any,
        Control(
            "Pixels inside the region, as row,column or frame,row,column: 120,80;130,95. "
            "A / starts another region. A script gives a list of points, a dict with a list for "
            "each label, or strokes.",
            parse=_parse_points,
        ),
    ] = None,
    *,
    outside: Annotated[
        Any,
        Control("Pixels that belong to no region. A script may give strokes.", parse=_parse_points),
    ] = None,
    strokes: Annotated[
        Any, Control("Labels painted inside the regions, one label for each.", image=True)
    ] = None,
    outside_strokes: Annotated[
        Any, Control("Labels painted on what belongs to no region.", image=True)
    ] = None,
    follow: Annotated[
        bool, Control("Follow each region through the frames or slices, until it ends.")
    ] = True,
    axes: Axes = None,
    progress: Reporting = None,
) -> ImageLike:
    """Outline the lesion, lumen or organ around a point.

    Regions of every size are grown from the point, and the one with the clearest boundary
    is kept. An active contour then settles it on the edges nearby. A further point
    that it misses adds the piece around that point, and an `outside` point cuts a piece away. Every
    marked pixel ends up as it was marked.

    Colours and channels count together, so neither the points nor the labels have such an axis.
    Lazy data is read at the call, but only around the region, and gives compressed, lazy labels.

    Examples
    --------
    >>> import numpy as np
    >>> rows, columns = np.mgrid[:96, :96]
    >>> cyst = np.hypot(rows - 40, columns - 50) < 20
    >>> scan = np.random.default_rng(0).normal(np.where(cyst, 40, 100), 15)
    >>> labels = outline(scan, [(45, 45)])
    >>> bool(np.mean(labels == cyst) > 0.99)
    True
    """
    frame, report = _without_colour(image), Progress.of(progress)
    found = [
        *_clicked(points, "points", frame),
        *_painted(strokes, "strokes", frame, report),
        *((OUTSIDE, places) for _, places in _clicked(outside, "outside", frame)),
        *((OUTSIDE, at) for _, at in _painted(outside_strokes, "outside_strokes", frame, report)),
    ]
    marks = _gathered(found)

    # The algorithm has rows and columns last.
    plane = [frame.axes.index(axis) for axis in plane_axes(frame.axes)]
    order = [axis for axis in range(len(frame.axes)) if axis not in plane] + plane
    shape, dtype = [frame.shape[axis] for axis in order], np.min_scalar_type(max(marks))
    chunks = [1] * (len(shape) - 2) + [_CHUNK_SIDE] * 2
    labels = (
        compressed_zeros(shape, chunks, dtype) if is_lazy(image.data) else np.zeros(shape, dtype)
    )
    ordered = {label: places[:, order] for label, places in marks.items()}
    outline_marks(functools.partial(_read, image), ordered, labels, follow, report)
    return as_labels(frame, sliceable(labels).transpose(np.argsort(order).tolist()))


def _without_colour(image: Image) -> Image:
    """One channel of the image, which has the labels' shape and place."""
    frame = replace(image, levels=(), channels=())
    for axis in set("CS") & set(image.axes):
        key = (*[slice(None)] * (at := frame.axes.index(axis)), 0)
        frame = frame.without_axis(at, lambda data, key=key: data[key])  # type: ignore[misc]
    return frame


def _read(image: Image, plane: Plane, box: Box) -> NDArray[Any]:
    """Part of a plane, with its colours and channels along the first axis, and without alpha."""
    sides, indices = plane_axes(image.axes), iter(plane)
    parts = dict(zip(sides, box, strict=True)) | {"C": slice(None), "S": slice(3)}
    region = [parts.get(axis) or slice(at := next(indices), at + 1) for axis in image.axes]
    pixels = read_region(image.data, tuple(region))
    pixels = np.moveaxis(pixels, [image.axes.index(axis) for axis in sides], (-2, -1))
    return pixels.reshape(-1, *pixels.shape[-2:])


def _clicked(points: Any, name: str, frame: Image) -> Iterator[tuple[int, Places]]:
    """Each label and its pixels."""
    if points is None:
        return
    for label, listed in points.items() if isinstance(points, Mapping) else [(1, points)]:
        if not (str(label).isdecimal() and 0 < int(label) <= _LARGEST_LABEL):
            raise ValueError(f"The labels in `{name}` must be whole numbers from 1, not {label!r}.")
        try:
            places = np.atleast_2d(np.asarray(listed, float))
        except TypeError, ValueError:
            places = np.empty((1, 1))
        if not places.size:
            continue
        if places.shape[1:] != (len(frame.axes),) or not np.isfinite(places).all():
            middle = tuple(size // 2 for size in frame.shape)
            raise ValueError(
                f"Each point in `{name}` needs {len(frame.axes)} numbers, one for each of the axes "
                f"{frame.axes}, as in [{middle}]."
            )
        places = np.floor(places + 0.5)
        if len(beyond := places[((places < 0) | (places >= frame.shape)).any(1)]):
            raise ValueError(
                f"The point {tuple(map(int, beyond[0]))} in `{name}` lies beyond the image, whose "
                f"shape is {frame.shape}. Count in pixels from 0, with the row before the column."
            )
        yield int(label), places.astype(np.int64)


def _painted(
    strokes: ImageLike | None, name: str, frame: Image, progress: Progress
) -> Iterator[tuple[int, Places]]:
    """Each label and its pixels, block by block."""
    if strokes is None:
        return
    data = aligned_to(frame, as_image(strokes)).data
    if tuple(data.shape) != frame.shape:
        raise ValueError(
            f"The strokes have the shape {tuple(data.shape)}, and the image {frame.shape}. "
            "Paint them in a labels image of that shape."
        )
    steps = [1] * (len(frame.shape) - 2) + [4 * _CHUNK_SIDE] * 2
    count = 0
    for corner in itertools.product(*map(range, [0] * len(steps), frame.shape, steps, strict=True)):
        progress(0)
        region = tuple(slice(at, at + step) for at, step in zip(corner, steps, strict=True))
        block = read_region(data, region)
        values = block[marked := block != 0].astype(float)
        count += len(values)
        are_labels = ((values > 0) & (values <= _LARGEST_LABEL) & (values == values.round())).all()
        if count > _MOST_MARKED or not are_labels:
            raise ValueError(f"`{name}` must be 0 but for some strokes of whole numbers from 1.")
        places = np.argwhere(marked) + corner
        for label in np.unique(values):
            yield int(label), places[values == label]


def _gathered(found: list[tuple[int, Places]]) -> dict[int, Places]:
    """All the pixels of each label, if no pixel has two."""
    lists = defaultdict(list)
    for label, places in found:
        lists[label].append(places)
    marks = {label: np.concatenate(lists[label]) for label in sorted(lists)}
    if not set(marks) - {OUTSIDE}:
        raise ValueError("Nothing is marked. Give `points` or `strokes` inside the region.")
    each_once = np.concatenate([np.unique(places, axis=0) for places in marks.values()])
    pixels, counts = np.unique(each_once, axis=0, return_counts=True)
    if counts.max() > 1:
        raise ValueError(
            f"The pixel {tuple(pixels[counts.argmax()].tolist())} is marked both for a region and "
            "against it. Remove one of the two marks."
        )
    return marks
