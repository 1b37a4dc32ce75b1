"""`burnish.measure`."""

import numbers
from typing import Annotated, Any

from burnish.core.docstrings import documented
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.io.table import Table
from burnish.operations.measuring.labels import label_columns
from burnish.operations.measuring.layout import Layout
from burnish.operations.measuring.lines import line_table
from burnish.operations.measuring.pairing import paired, tube_channels
from burnish.operations.shared.inputs import ImageLike, as_image, in_grey
from burnish.operations.shared.parameters import Axes, Input, Reporting, Workers

WIDEST_LINE = 1000  # pixels
LineWidth = Annotated[
    int | None,
    Control("How many pixels across a line are averaged. Left out, it is a sixth of its length."),
]


@documented
def measure(
    image: Input,
    regions: Annotated[ImageLike | None, "Labels, such as those of `segment`."] = None,
    *,
    lines: Annotated[
        Any,
        "Instead of regions, a line or a list of lines, each of two or more `(row, column)` "
        "points in pixels. Points that also name a frame or a slice keep a line to that one.",
    ] = None,
    line_width: LineWidth = None,
    tubes: Annotated[
        bool | None,
        "Add length, mean width and branch points. Left out, they come if `segment` found tubes.",
    ] = None,
    background: Annotated[int, "The label that `cnr` is measured against."] = 0,
    axes: Axes = None,
    workers: Workers = None,
    progress: Reporting = None,
) -> Table:
    """The size, shape and intensity of labelled objects, or the widths of what lines cross.

    There is a row for each label or line in each frame. Several channels share that row, in
    columns such as `mean_GFP`, unless the labels have channels of their own.

    Returns
    -------
    Table
        Lengths are in physical units. The manual's page on measuring defines the columns.

    Examples
    --------
    >>> import numpy as np, burnish
    >>> pixels = np.pad(np.full((4, 4), 30.0), 8, constant_values=10)
    >>> image = burnish.Image(pixels, scale=(2, 2), units=("millimeter",) * 2)
    >>> table = measure(image, pixels > 10)
    >>> table["area"], table["unit"], table["mean"], table["corrected_mean"]
    ([64.0], ['mm'], [30.0], [20.0])
    >>> round(measure(image, lines=[(10, 0), (10, 19)])["width"][0], 1)
    8.0
    """
    if (regions is None) == (lines is None):
        raise ValueError("Give either labels as `regions`, or `lines`, and not both.")
    if tubes not in (None, True, False):
        raise ValueError(f"`tubes` must be True, False or None, not {tubes!r}.")
    is_count = isinstance(line_width, numbers.Integral) and 1 <= int(line_width) <= WIDEST_LINE
    if not (is_count or line_width is None):
        raise ValueError(
            f"`line_width` must be a whole number from 1 to {WIDEST_LINE}, not {line_width!r}."
        )
    report = Progress.of(progress)
    if regions is None:
        grey = in_grey(as_image(image, axes), None)[0]
        return line_table(Layout.of(grey), lines, line_width, report)
    given = as_image(regions)
    layout, labels = paired(image, given, axes)
    kinds = tube_channels(given) if tubes is None else [tubes]
    kinds = kinds if "C" in layout.image.axes else [any(kinds)]
    return Table(label_columns(layout, labels, background, kinds, report, workers))
