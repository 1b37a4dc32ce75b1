"""A small plot of noise level against intensity."""

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from burnish.noise.model import NoiseModel

_CURVE = QColor("#e8912d")  # readable on both themes


class NoisePlot(QWidget):
    """The measured points, and the curve that was fitted to them."""

    def __init__(self) -> None:
        super().__init__()
        self.model: NoiseModel | None = None
        self.setFixedHeight(120)
        self.setToolTip("The noise's sigma against intensity: measured points and fitted curve.")
        self.hide()

    def show_model(self, model: NoiseModel) -> None:
        """Plot a model, if it was measured."""
        self.model = model
        self.setVisible(bool(model.points))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:  # noqa: N802
        """Draw."""
        if self.model is None or not self.model.points:
            return
        intensities, sigmas = np.transpose(self.model.points)
        margin = 0.04 * np.ptp(intensities) or sigmas[0]
        curve = np.linspace(intensities[0] - margin, intensities[-1] + margin, 80)
        top = 1.1 * max(sigmas.max(), self.model.level(curve).max())
        line = self.fontMetrics().height()
        frame = QRectF(self.rect()).adjusted(2, 2, -2, -line - 2)

        def place(intensity: float, sigma: float) -> QPointF:
            across = (intensity - curve[0]) / (curve[-1] - curve[0])
            return frame.bottomLeft() + QPointF(
                across * frame.width(), -sigma / top * frame.height()
            )

        painter, ink = QPainter(self), self.palette().color(self.foregroundRole())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(ink)
        painter.drawPolyline(QPolygonF([frame.topLeft(), frame.bottomLeft(), frame.bottomRight()]))
        align, below = Qt.AlignmentFlag, QRectF(frame.left(), frame.bottom(), frame.width(), line)
        painter.drawText(frame.adjusted(4, 0, 0, 0), align.AlignLeft, f"sigma {top:.3g}")
        painter.drawText(below, align.AlignLeft, f"{curve[0]:.4g}")
        painter.drawText(below, align.AlignHCenter, "intensity")
        painter.drawText(below, align.AlignRight, f"{curve[-1]:.4g}")
        painter.setBrush(ink)
        for point in map(place, intensities, sigmas):
            painter.drawEllipse(point, 2, 2)
        painter.setPen(QPen(_CURVE, 2))
        painter.drawPolyline(QPolygonF(list(map(place, curve, self.model.level(curve)))))
        painter.end()
