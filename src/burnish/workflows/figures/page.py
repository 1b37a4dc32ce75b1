"""A scene on a matplotlib figure of a stated width. Lengths on the page are in millimetres."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from PIL import Image as Pillow

from burnish.core.words import number_text
from burnish.workflows.figures.field import FieldOfView, profile_of
from burnish.workflows.figures.panels import Panel, Shown
from burnish.workflows.figures.scene import Planes, Scene
from burnish.workflows.figures.style import CURVE_COLOURS, FONT_SIZE

_INCH = 25.4
_COLUMN, _PAGE = 85, 180  # the usual widths of a journal's column and page
_TALLEST_PANEL = 170  # by default
_GAP = 1.5
_LINE = 1.25 * FONT_SIZE / 72 * _INCH  # of text
_LETTER = 0.55 * FONT_SIZE / 72 * _INCH  # on average
_BAR, _BAR_STRIP = 2, 8  # the heights of a colour bar, alone and with its ticks
_PLOT, _LEFT_OF_PLOT, _BELOW_PLOT = 28, 14, 10
_LEAST_PANEL, _LEAST_PLOT = 8, 55  # widths
_INSET_SHARE = 0.42  # of the panel's sides
_OUTLINE_WIDTH = 0.17
# Behind white letters. An outline around them would turn them from text into curves.
_PLATE = {"facecolor": "black", "alpha": 0.6, "linewidth": 0}

_PRINT_DPI, _SCREEN_DPI = 300, 150  # the least by default, for a still and a movie
_MOST_PANEL_PIXELS = 2048  # along a side, unless the user asks for more
_MOST_PAGE_PIXELS = 2**26  # matplotlib needs about 50 bytes for each pixel of a picture.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class _Picture(NamedTuple):
    artist: AxesImage
    panel: Panel
    field: FieldOfView
    shape: tuple[int, ...]
    pen: int


class Page:
    """Panels in rows, and below them the profiles. It is laid out once for all frames."""

    def __init__(
        self,
        scene: Scene,
        width: float | None,
        dpi: float | None,
        *,
        moving: bool,
        scale_bar: bool,
        colour_bar: bool,
    ) -> None:
        self._scene, self._moving = scene, moving
        self._pictures: list[_Picture] = []
        self._plots: list[Axes] = []
        self._curves: dict[Shown, Line2D] = {}
        self._width, self._panel = _widths(scene, width)
        self._dpi = dpi or self._default_dpi()
        self._titles = [[_wrapped(it.title, self._panel[1]) for it in row] for row in scene.rows]
        self._bars = self._colour_bars() if colour_bar else {}
        tops = np.cumsum([_GAP, *map(self._row_height, range(len(scene.rows)))])
        across = max(min(len(scene.windows), int(self._width // _LEAST_PLOT)), 1)
        plots = 0 if scene.line is None else math.ceil(len(scene.windows) / across)
        height = tops[-1] + plots * self._plot_height()
        # H.264 needs even sides.
        self._pixels = [2 * round(self._in_pixels(side) / 2) for side in (self._width, height)]
        if math.prod(self._pixels) > _MOST_PAGE_PIXELS:
            size = "{} x {}".format(*self._pixels)
            raise ValueError(f"The figure would have {size} pixels. Lower its width or its dpi.")
        inches = (np.array(self._pixels) + 1e-6) / self._dpi  # matplotlib rounds down.
        self._figure = Figure(tuple(inches), self._dpi)
        self._canvas = FigureCanvasAgg(self._figure)
        for number, top in enumerate(tops[:-1]):
            self._add_row(number, top)
        if scale_bar:
            _add_scale_bar(self._figure.axes[0], scene)
        for number in range(len(scene.windows) if plots else 0):
            row, column = divmod(number, across)
            left, top = column * self._width / across, tops[-1] + row * self._plot_height()
            self._add_plot(number, left, top, self._width / across)

    @property
    def pixels(self) -> int:
        """How many a frame has."""
        return math.prod(self._pixels)

    def show(self, planes: Planes) -> None:
        """Fill in one frame."""
        for artist, panel, field, shape, pen in self._pictures:
            artist.set_data(self._scene.picture(panel, planes, field, shape, pen))
        for part, curve in self._curves.items():
            distances, values = profile_of(planes[part], np.asarray(self._scene.line))
            curve.set_data(distances / self._scene.unit_size, values)
        for plot in self._plots:
            plot.relim()
            plot.autoscale_view()

    def raster(self) -> Pillow.Image:
        """The page in RGB, since journals refuse transparency."""
        self._canvas.draw()  # type: ignore[no-untyped-call]
        return Pillow.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]

    def save(self, path: Path, kind: str) -> None:
        """As png, tiff, pdf or svg."""
        if kind in _UNDATED:
            self._figure.savefig(path, format=kind, metadata=_UNDATED[kind])
        else:
            compression = {"compression": "tiff_lzw"} if kind == "tiff" else {}
            self.raster().save(path, kind, dpi=(self._dpi, self._dpi), **compression)

    def _default_dpi(self) -> float:
        """The least that shows every pixel of the images, if the page then fits in memory."""
        field, inches = self._scene.field, self._panel / _INCH
        needed = min(field.size.max() / field.step, _MOST_PANEL_PIXELS) / inches.max()
        area = inches.prod() * sum(map(len, self._scene.rows))
        most = math.sqrt(_MOST_PAGE_PIXELS / 2 / area)
        return max(math.ceil(min(needed, most)), _SCREEN_DPI if self._moving else _PRINT_DPI)

    def _in_pixels(self, length: Any) -> Any:
        return length / _INCH * self._dpi

    def _colour_bars(self) -> dict[Panel, ScalarMappable]:
        """One for each window, under the last panel that shows a grey image alone in it."""
        bars = {}
        for display, group in self._scene.windows:
            alone = [it for row in self._scene.rows for it in row if set(it.parts) <= set(group)]
            if grey := [panel for panel in alone if "S" not in panel.parts[0].image.axes]:
                norm = PowerNorm(display.gamma, *display.limits)
                bars[grey[-1]] = ScalarMappable(norm, ListedColormap(display.colours))
        return bars

    def _title_height(self, row: int) -> float:
        return _LINE * max(len(title.splitlines()) for title in self._titles[row])

    def _row_height(self, row: int) -> float:
        has_bar = any(panel in self._bars for panel in self._scene.rows[row])
        return float(self._title_height(row) + self._panel[0] + _GAP + _BAR_STRIP * has_bar)

    def _plot_height(self) -> float:
        return self._legend_height() + _PLOT + _BELOW_PLOT

    def _legend_height(self) -> float:
        return _GAP + _LINE * max((len(group) for _, group in self._scene.windows), default=0)

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        """On whole pixels, so that a picture is not resampled."""
        x, y, across, down = np.rint(self._in_pixels(np.array([left, top, width, height]))).clip(1)
        box = np.array([x, self._pixels[1] - y - down, across, down]) / (self._pixels * 2)
        return self._figure.add_axes(tuple(box))

    def _add_row(self, number: int, top: float) -> None:
        scene, (height, width) = self._scene, self._panel
        top += self._title_height(number)
        for column, panel in enumerate(scene.rows[number]):
            left = _GAP + column * (width + _GAP)
            axes = self._axes(left, top, width, height)
            self._add_picture(axes, panel, scene.field, self._panel)
            axes.set_axis_off()
            axes.set_title(self._titles[number][column], {"fontsize": FONT_SIZE}, "left", 3, y=1)
            if scene.sides is not None:
                _mark_sides(axes, *scene.sides)
            if scene.line is not None:
                axes.plot(*scene.line.T[::-1], "o--", color="white", markevery=[0], markersize=2.5)
            if scene.inset is not None:
                self._add_inset(axes, panel, scene.inset)
            if panel in self._bars:
                below = self._axes(left + width / 10, top + height + _GAP, 0.8 * width, _BAR)
                ticks = MaxNLocator(
                    max(int(width // 12), 2), steps=[1, 2, 2.5, 5, 10], min_n_ticks=2
                )
                self._figure.colorbar(
                    self._bars[panel],
                    below,
                    orientation="horizontal",
                    ticks=ticks,
                    format=FuncFormatter(_tick_text),
                )

    def _add_picture(self, axes: Axes, panel: Panel, field: FieldOfView, size: Any) -> None:
        """Pixels are enlarged as blocks. More than the page has room for are averaged."""
        room = np.maximum(np.rint(self._in_pixels(size)), 1)
        finer = min(field.size.max() / field.step, _MOST_PANEL_PIXELS) / room.max()
        shape = tuple(np.rint(room * max(finer, 1)).astype(int).tolist())
        pen = max(round(self._in_pixels(_OUTLINE_WIDTH) * max(finer, 1)), 1)
        smoothing = "hanning" if shape[1] > room[1] else "nearest"
        artist = axes.imshow([[0]], extent=field.extent, aspect="auto", interpolation=smoothing)
        axes.autoscale(False)
        self._pictures.append(_Picture(artist, panel, field, shape, pen))

    def _add_inset(self, axes: Axes, panel: Panel, inset: FieldOfView) -> None:
        """In the corner farthest from its box and from the profile, but not in the scale bar's."""
        left, right, bottom, top = inset.extent
        axes.plot([left, right, right, left, left], [top, top, bottom, bottom, top], "white")
        shares = inset.size / self._scene.field.size
        down, across = shares = shares * _INSET_SHARE / shares.max()
        drawn = axes.transLimits.transform(np.vstack([line.get_xydata() for line in axes.lines]))
        corner = max([(1, 1), (0, 1), (1, 0)], key=lambda it: abs(drawn - it).max(1).min())
        left, bottom = np.multiply(corner, (1 - across, 1 - down))
        zoomed = axes.inset_axes((left, bottom, across, down), xticks=[], yticks=[])
        zoomed.spines[:].set(color="white", linewidth=0.9, visible=True)
        self._add_picture(zoomed, panel, inset, shares * self._panel)

    def _add_plot(self, number: int, left: float, top: float, width: float) -> None:
        scene, (display, group) = self._scene, self._scene.windows[number]
        top, inner = top + self._legend_height(), width - _LEFT_OF_PLOT - 2 * _GAP
        plot = self._axes(left + _LEFT_OF_PLOT, top, inner, _PLOT)
        length = math.dist(*np.asarray(scene.line)) / scene.unit_size
        plot.set(xlabel=f"Distance ({scene.unit})", ylabel="Intensity", xlim=(0, length))
        plot.yaxis.set_major_formatter(_tick_text)
        if self._moving:
            plot.set_ylim(display.limits)
        plot.set_prop_cycle(color=CURVE_COLOURS)
        curves = [plot.plot([], [])[0] for _ in group]
        self._plots.append(plot)
        self._curves |= zip(group, curves, strict=True)
        names = [_one_line(_name_of(part, scene.rows)) for part in group]
        plot.legend(
            curves,
            names,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            borderaxespad=0,
            borderpad=0.1,
            labelspacing=0.2,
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


def _widths(scene: Scene, width: float | None) -> tuple[float, Any]:
    """The page's width, and a panel's height and width."""
    columns, aspect = max(map(len, scene.rows)), scene.field.size[0] / scene.field.size[1]
    gaps = (columns + 1) * _GAP
    least = max(gaps + columns * _LEAST_PANEL, 0 if scene.line is None else _LEAST_PLOT)
    usual = min(_COLUMN if columns == 1 else _PAGE, gaps + columns * _TALLEST_PANEL / aspect)
    if width is not None and width < least:
        raise ValueError(f"These panels need a width of {math.ceil(least)} mm, or fewer columns.")
    width = width or max(usual, least)
    across = min((width - gaps) / columns, max(_TALLEST_PANEL, 2 * width) / aspect)
    return width, across * np.array([aspect, 1])


def _add_scale_bar(axes: Axes, scene: Scene) -> None:
    length = round_length(scene.field.size[1] / scene.unit_size / 4)
    label = f"{number_text(length)} {scene.unit}"
    thickness = scene.field.size[1] / 100
    options = {"color": "white", "label_top": True, "pad": 0.3, "borderpad": 0.4, "sep": 1.5}
    bar = AnchoredSizeBar(
        axes.transData,
        length * scene.unit_size,
        label,
        "lower left",
        size_vertical=thickness,
        **options,
    )
    bar.size_bar.get_children()[0].set_linewidth(0)  # An edge would lengthen it.
    bar.patch.set(**_PLATE)
    axes.add_artist(bar)


def _mark_sides(axes: Axes, left: str, right: str) -> None:
    style: dict[str, Any] = {"color": "white", "va": "center", "bbox": {**_PLATE, "pad": 1}}
    axes.text(0.015, 0.5, left, ha="left", transform=axes.transAxes, **style)
    axes.text(0.985, 0.5, right, ha="right", transform=axes.transAxes, **style)


def _tick_text(value: float, _: float | None) -> str:
    """The whole number: a shared exponent would run into the legend."""
    return number_text(value, 7).replace("-", "\N{MINUS SIGN}")


def _name_of(part: Shown, rows: Sequence[Sequence[Panel]]) -> str:
    titles = (panel.title for row in rows for panel in row if panel.parts == (part,))
    return next(titles, part.title)


def _one_line(text: str) -> str:
    """Without control characters, which no font has and no SVG may hold."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _wrapped(title: str, width: float) -> str:
    return textwrap.fill(
        _one_line(title), int(max(width, _LEAST_PANEL) / _LETTER), max_lines=4, placeholder="…"
    )
