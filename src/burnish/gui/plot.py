"""A matplotlib plot in a widget. It is drawn in the background, since matplotlib loads slowly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QLabel, QSizePolicy

from burnish.gui.latest_job import LatestJob
from burnish.gui.run_panel import Task
from burnish.workflows.figures.style import styled

COLOURS = ("#e8912d", "#3fa7d6", "#59b85c", "#d65fb0")  # readable on both themes

_HEIGHT, _SCREEN_DPI = 150, 96
_DELAY_MILLISECONDS = 30  # Dragging the dock's edge asks again and again.
_OUTDATING = (QEvent.Type.Resize, QEvent.Type.Show, QEvent.Type.PaletteChange)
_INKED = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")


class Plot(QLabel):
    """It takes no room while it has nothing to show."""

    _draw: Callable[[Any], None] | None = None

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.drawing = LatestJob(self, self._prepare, self._report, _DELAY_MILLISECONDS)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(_HEIGHT)
        self.setToolTip(tip)
        self.hide()

    def plot(self, draw: Callable[[Any], None] | None) -> None:
        """Show what a function draws on matplotlib axes. It runs off the GUI thread."""
        self._draw = draw
        self.setVisible(draw is not None)
        if draw is None:
            self.drawing.stop()
            self.clear()
        else:
            self.drawing.ask()

    def event(self, event: QEvent | None) -> bool:
        """Draw again for another size or theme."""
        if event and self._draw and event.type() in _OUTDATING:
            self.drawing.ask()
        return super().event(event)

    def _prepare(self) -> Task:
        ink, ratio = self.palette().color(self.foregroundRole()).name(), self.devicePixelRatioF()
        render = partial(_rendered, self._draw, max(self.width(), _HEIGHT), ratio, ink)

        def deliver(pixels: Any) -> str:
            rows, columns = pixels.shape[:2]
            image = QImage(pixels.tobytes(), columns, rows, QImage.Format.Format_RGBA8888).copy()
            image.setDevicePixelRatio(ratio)
            self.setPixmap(QPixmap.fromImage(image))
            return ""

        return Task(lambda _: render(), deliver)

    def _report(self, failure: str) -> None:
        if failure:
            self.setText(failure)


def _rendered(draw: Any, width: int, ratio: float, ink: str) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with styled({**dict.fromkeys(_INKED, ink), "axes.facecolor": "none", "lines.linewidth": 1.3}):
        inches = (width / _SCREEN_DPI, _HEIGHT / _SCREEN_DPI)
        figure = Figure(inches, _SCREEN_DPI * ratio, facecolor="none", layout="constrained")
        canvas: Any = FigureCanvasAgg(figure)
        draw(figure.subplots())
        canvas.draw()
    return np.array(canvas.buffer_rgba())
