"""A small plot of the profile along a line, with the edges that were found."""

import itertools
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from burnish.io.table import Table

_COLOURS = ("#e8912d", "#3fa7d6", "#59b85c", "#d65fb0")  # readable on both themes
_SHADE = 50  # the opacity of the main band, of 255


class ProfilePlot(QWidget):
    """A curve for each channel. The band whose width is given is shaded."""

    def __init__(self) -> None:
        super().__init__()
        self.row: dict[str, Any] = {}
        self.setFixedHeight(130)
        self.setToolTip("The intensity along the line, its edges, and the band that gives width.")
        self.hide()

    def show_row(self, table: Table, row: int | None) -> None:
        """Plot a row's profiles, if it is that of a line."""
        self.row = {} if row is None else {name: cells[row] for name, cells in table.items()}
        self.setVisible(bool(self.row.get("distances")))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:  # noqa: N802
        """Draw."""
        row = self.row
        endings = [name.removeprefix("profile") for name in row if name.startswith("profile")]
        values = np.array([row[f"profile{ending}"] for ending in endings], float)
        if not (known := values[np.isfinite(values)]).size:
            return
        low, span, line = known.min(), np.ptp(known) or 1, self.fontMetrics().height()
        frame = QRectF(self.rect()).adjusted(2, line + 2, -2, -line - 2)

        def place(distance: float, value: float) -> QPointF:
            across, up = distance / row["length"], (value - low) / span
            return frame.bottomLeft() + QPointF(across * frame.width(), -up * frame.height())

        painter, ink = QPainter(self), self.palette().color(self.foregroundRole())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for ending, profile, name in zip(endings, values, itertools.cycle(_COLOURS)):
            colour = QColor(name)
            painter.setPen(QPen(colour, 2))
            points = zip(row["distances"], profile, strict=True)
            painter.drawPolyline(QPolygonF([place(*p) for p in points if np.isfinite(p[1])]))
            painter.setPen(QPen(colour, 1, Qt.PenStyle.DashLine))
            for edge in row[f"edges{ending}"]:
                painter.drawLine(place(edge, low), place(edge, low + span))
            if row[f"polarity{ending}"]:
                colour.setAlpha(_SHADE)
                corners = place(row[f"start{ending}"], low + span), place(row[f"end{ending}"], low)
                painter.fillRect(QRectF(*corners), colour)
        widths = ", ".join(f"{row[f'width{ending}']:.4g}" for ending in endings)
        align, whole = Qt.AlignmentFlag, QRectF(self.rect())
        painter.setPen(ink)
        painter.drawPolyline(QPolygonF([frame.topLeft(), frame.bottomLeft(), frame.bottomRight()]))
        for text, corner in (
            (f"{known.max():.4g}", align.AlignTop | align.AlignLeft),
            (f"width {widths} {row['unit']}", align.AlignTop | align.AlignHCenter),
            (f"{low:.4g}", align.AlignBottom | align.AlignLeft),
            (f"{row['length']:.4g} {row['unit']}", align.AlignBottom | align.AlignRight),
        ):
            painter.drawText(whole, corner, text)
        painter.end()
