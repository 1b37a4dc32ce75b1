"""Drawing panels, their titles, a scale bar and a line profile on one page."""

import importlib.util
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont
from scipy import ndimage

from burnish.core.arrays import Doubles
from burnish.core.units import LENGTHS
from burnish.workflows.figures.display import Display

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_PLOT_LINES = 9  # the plot's height, in lines of text


@dataclass(frozen=True)
class Page:
    """The layout that all frames of a figure share."""

    titles: Sequence[str]
    display: Display
    step: float
    """The width of a panel's pixel, in `unit`."""
    unit: str | None
    scale_bar: bool
    line: Doubles | None
    """The profile's two ends, as `(row, column)` in a panel."""

    def draw(self, panels: Sequence[NDArray[Any]]) -> Pillow.Image:
        """One frame."""
        rows, columns = panels[0].shape[:2]
        em = max(max(rows, columns) // 32, 14)  # the font's size, and the unit of the layout
        gap, top = em // 2, 2 * em
        plot = 0 if self.line is None else (_PLOT_LINES + 2) * em
        size = (len(panels) * (columns + gap) + gap, top + rows + gap + plot)
        page = Pillow.new("RGB", size, "white")
        pen = ImageDraw.Draw(page)
        pen.font = _font(em)
        labelled = zip(panels, self.titles, self._colours(), strict=False)
        for number, (panel, title, colour) in enumerate(labelled):
            left = gap + number * (columns + gap)
            page.paste(Pillow.fromarray(self.display.paint(panel)), (left, top))
            pen.text((left, em), " ".join(title.split()), colour, anchor="lm")
            if self.line is not None:
                pen.line((self.line[:, ::-1] + (left, top)).ravel().tolist(), "gold", em // 8)
        if self.scale_bar:
            self._draw_bar(pen, gap + em, top + rows - em, columns, em)
        if self.line is not None:
            box = (6 * em, top + rows + em, size[0] - em, size[1] - 2 * em)
            self._draw_profiles(pen, panels, self.line, box)
        return page

    def _colours(self) -> Any:
        return itertools.cycle(["black"] if self.line is None else _COLOURS)

    def _draw_bar(self, pen: ImageDraw.ImageDraw, x: int, y: int, width: int, em: int) -> None:
        length = round_length(self.step * width / 4)
        end = x + max(round(length / self.step), 1)
        pen.rectangle((x - 1, y - em // 4 - 1, end, y + 1), "white", "black")
        label, outline = length_text(length, self.unit), {"stroke_width": 1, "stroke_fill": "black"}
        pen.text((x, y - em // 2), label, "white", anchor="ls", **outline)  # type: ignore[arg-type]

    def _draw_profiles(
        self,
        pen: ImageDraw.ImageDraw,
        panels: Sequence[NDArray[Any]],
        line: Doubles,
        box: tuple[int, int, int, int],
    ) -> None:
        left, top, right, bottom = box
        length, (low, high) = math.dist(*line), self.display.limits
        points = np.linspace(line[0], line[1], math.ceil(length) + 1).T
        for panel, colour in zip(panels, self._colours(), strict=False):
            grey = np.nan_to_num(np.atleast_3d(panel).mean(2, float), nan=low).clip(low, high)
            values = ndimage.map_coordinates(grey, points, order=1, mode="nearest")
            x, y = np.linspace(left, right, len(values)), np.interp(values, (low, high), box[3::-2])
            pen.line(np.column_stack([x, y]).ravel().tolist(), colour, 2)
        pen.line([left, top, left, bottom, right, bottom], "black")
        pen.text((left - 4, top), f"{high:.4g}", "black", anchor="rm")
        pen.text((left - 4, bottom), f"{low:.4g}", "black", anchor="rm")
        pen.text((left, bottom + 4), "0", "black", anchor="la")
        pen.text(
            (right, bottom + 4), length_text(length * self.step, self.unit), "black", anchor="ra"
        )


def round_length(most: float) -> float:
    """The longest 1, 2 or 5 times a power of ten that fits.

    Examples
    --------
    >>> round_length(37), round_length(0.09)
    (20.0, 0.05)
    """
    decade = 10.0 ** math.floor(math.log10(most))
    return decade * max(digit for digit in (1, 2, 5) if digit * decade <= most * (1 + 1e-9))


def length_text(length: float, unit: str | None) -> str:
    """A length and its unit. Without one it counts pixels."""
    return f"{float(f'{length:.3g}'):g} {LENGTHS[unit].symbol if unit in LENGTHS else 'px'}"


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Pillow's own font has no µ and no accents. vispy is located and not imported, which is slow.
    home = Path(importlib.util.find_spec("vispy").origin).parent  # type: ignore[arg-type, union-attr]
    return ImageFont.truetype(home / "util/fonts/data/OpenSans-Regular.ttf", size)
