"""The table of lines: their length, their profile, and the widths of what they cross."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
import scipy

from burnish.core.arrays import Array, Doubles, read_region
from burnish.core.docstrings import documented
from burnish.core.progress import Progress
from burnish.io.table import Table
from burnish.operations.measuring.layout import Columns, Layout, side_by_side
from burnish.quality.calipers import bands_in, mean_profile

# The strip that is averaged, as a share of the line's length. It calms speckle, and still takes
# only about 1% off the diameter of a disc.
_STRIP_SHARE = 1 / 6
_WIDEST_STRIP = 41  # pixels, unless the user asks for more
_RUN = 256  # samples that are read at once, so that a long diagonal does not read its whole box


def checked_line(given: Any, dimensions: int) -> Doubles:
    """A line's points, as rows of up to `dimensions` pixel coordinates."""
    try:
        points = np.array(given, float)
    except TypeError, ValueError:
        points = np.empty(0)
    if points.ndim != 2 or not 2 <= points.shape[1] <= dimensions or not np.isfinite(points).all():
        raise ValueError(
            f"{given!r} is no line in an image of {dimensions} dimensions. Give two or more "
            "points in pixels, as in [(row, column), (row, column)]."
        )
    if not np.diff(points, axis=0).any():
        raise ValueError(f"The line {points.tolist()} has no length. Give two different points.")
    return points


def line_table(layout: Layout, lines: Any, width: int | None, progress: Progress) -> Table:
    """A row for each line, in each plane that it leaves open."""
    given = list(lines) if np.iterable(lines) else []
    if not given:
        raise ValueError("There is no line to measure. Give `lines` a list of them.")
    is_single = np.iterable(given[0]) and all(map(np.isscalar, given[0]))
    placed = [
        (number, points)
        for number, line in enumerate([given] if is_single else given, 1)
        for points in _in_planes(checked_line(line, len(layout.image.shape)), layout, number)
    ]
    rows = []
    for done, (number, points) in enumerate(placed):
        progress(done / len(placed))
        rows.append({"line": number, **_row(layout, points, width)})
    progress(1)
    return Table.of_rows(rows)


@documented
def profiles_of(table: Annotated[Table, "What `measure` gave for lines."]) -> Table:
    """The profiles along lines, laid out for plotting.

    Returns
    -------
    Table
        A row for each point: its `line`, its frame, its `distance`, and each channel's `profile`.

    Examples
    --------
    >>> import burnish
    >>> profiles_of(burnish.measure(np.arange(9).reshape(3, 3), lines=[(1, 0), (1, 2)]))
    line   unit  distance  profile
       1  pixel         0        3
       1  pixel         1        4
       1  pixel         2        5
    """
    if "distances" not in table:
        raise ValueError("The table has no profiles. Give `measure` some `lines`.")
    profiles = [name for name in table if name.partition("_")[0] == "profile"]
    keys = list(itertools.takewhile("length".__ne__, table))
    rows = [
        {name: table[name][row] for name in keys}
        | {"distance": distance}
        | {name: table[name][row][at] for name in profiles}
        for row in range(table.height)
        for at, distance in enumerate(table["distances"][row] or ())
    ]
    return Table.of_rows(rows)


def _in_planes(points: Doubles, layout: Layout, number: int) -> Iterator[Doubles]:
    """The line with all of its coordinates, once for each value of those that it left out."""
    shape, missing = layout.image.shape, len(layout.image.shape) - points.shape[1]
    if ((points < -0.5) | (points > np.subtract(shape[missing:], 0.5))).any():
        raise ValueError(
            f"Line {number} leaves the image, whose shape is {shape}: its points are "
            f"{points.round(1).tolist()}. Keep both ends inside."
        )
    for index in np.ndindex(shape[:missing]):
        whole = np.hstack([np.tile(index, (len(points), 1)), points])
        if np.ptp(whole[:, layout.frames.outer], axis=0).any():
            raise ValueError(f"Line {number} runs from one frame into another. Keep it in one.")
        yield whole


def _row(layout: Layout, points: Doubles, width: int | None) -> Columns:
    space, shape = layout.frames.space, layout.image.shape
    first = np.clip(np.rint(points[0]), 0, np.subtract(shape, 1)).astype(int)
    distances, places = _strip(points[:, space], np.array(layout.steps), width)
    frame = tuple(slice(at, at + 1) for at in first)
    channels = [
        _crossed(_sampled(data, frame, space, places), distances)
        for data in layout.channels.values()
    ]
    indices = {at: first[at] for at in range(len(shape)) if at not in space[-2:]}
    return {
        **layout.frame_columns(indices),
        "unit": layout.unit,
        "length": distances[-1],
        **side_by_side(channels, list(layout.channels)),
        "distances": distances.tolist(),
    }


def _strip(points: Doubles, steps: Doubles, width: int | None) -> tuple[Doubles, Doubles]:
    """Distances about a pixel apart along a line, and parallel rows of points at them."""
    points = points[np.r_[True, np.diff(points, axis=0).any(1)]]
    legs, pixel = np.diff(points, axis=0) * steps, steps[-2:].min()
    ends = np.r_[0, np.linalg.norm(legs, axis=1).cumsum()]
    distances = np.linspace(0, ends[-1], math.ceil(round(ends[-1] / pixel, 6)) + 1)
    centres = np.stack([np.interp(distances, ends, along) for along in points.T], 1)
    heading = legs[np.searchsorted(ends[1:-1], distances)]
    angle, sideways = np.arctan2(heading[:, -2], heading[:, -1]), np.zeros_like(centres)
    sideways[:, -2], sideways[:, -1] = np.cos(angle), -np.sin(angle)
    width = width or min(int(_STRIP_SHARE * len(distances)) | 1, _WIDEST_STRIP)
    offsets = (np.arange(width) - (width - 1) / 2)[:, None, None]
    return distances, centres + offsets * sideways * pixel / steps


def _sampled(
    data: Array, frame: tuple[slice, ...], space: Sequence[int], places: Doubles
) -> Doubles:
    """The values at points of a frame. Those outside it are NaN."""
    last, runs = np.array([data.shape[at] - 1 for at in space]), []
    for start in range(0, places.shape[1], _RUN):
        wanted = places[:, start : start + _RUN]
        inside = wanted.clip(0, last)
        low, high = inside.min((0, 1)).astype(int), np.ceil(inside.max((0, 1))).astype(int) + 1
        box = dict(zip(space, map(slice, low.tolist(), high.tolist(), strict=True), strict=True))
        pixels = read_region(data, tuple(box.get(at, part) for at, part in enumerate(frame)))
        values = scipy.ndimage.map_coordinates(
            pixels.reshape(high - low).astype(float),
            np.moveaxis(inside - low, -1, 0),
            order=1,
            mode="nearest",
        )
        runs.append(np.where((abs(wanted - inside) <= 0.5).all(-1), values, np.nan))
    return np.hstack(runs)


def _crossed(strip: Doubles, distances: Doubles) -> Columns:
    bands = bands_in(strip)
    edges, main = bands.edges * distances[1], bands.main
    width = before = after = start = end = np.nan
    polarity = ""
    if main is not None:
        before, width, after = np.r_[np.nan, np.diff(edges), np.nan][main : main + 3]
        start, end = edges[main : main + 2]
        polarity = "bright" if bands.rises[main] > 0 else "dark"
    return {
        "width": width,
        "polarity": polarity,
        "wall_before": before,
        "wall_after": after,
        "start": start,
        "end": end,
        "widths": np.diff(edges).tolist(),
        "edges": edges.tolist(),
        "profile": mean_profile(strip).tolist(),
    }
