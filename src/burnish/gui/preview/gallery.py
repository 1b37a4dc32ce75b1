"""Try all: the suitable methods on one crop, side by side."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QDialog, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from burnish.core.layers import image_of_layer
from burnish.core.progress import Progress
from burnish.core.words import number_text
from burnish.gui.form import advice_on, layer_choice
from burnish.gui.preview import bar
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.view import visible_region
from burnish.workflows.figures.display import Display, Picture
from burnish.workflows.try_all import trials

_CROP_SIDE, _CARD_SIDE, _POLL_MILLISECONDS = 192, 192, 50


class Card(NamedTuple):
    """One method's showing."""

    method: str | None
    """None for the source."""
    caption: str
    picture: Picture


class Gallery(QDialog):
    """Clicking a card chooses its method."""

    def __init__(
        self,
        parent: QWidget,
        viewer: napari.Viewer,
        request: bar.Requester,
        methods: Mapping[str, type],
        choose: Callable[[str], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Try all")
        self._viewer, self._request, self._methods, self._choose = viewer, request, methods, choose
        self._arrived: deque[Card] = deque()
        tip = "A clean image of the result's size, to score each method against."
        self.reference = layer_choice(viewer, ImageLayer, nullable=True, label="Reference")
        self.reference.tooltip = tip
        self.cards, self.panel = QListWidget(), RunPanel("Try again", self._prepare)
        self.panel.run_button.tooltip = "Run the methods on the middle of what is now in view."
        self.cards.setViewMode(QListWidget.ViewMode.IconMode)
        self.cards.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.cards.setMovement(QListWidget.Movement.Static)
        self.cards.setIconSize(QSize(_CARD_SIDE, _CARD_SIDE))
        self.cards.itemClicked.connect(self._pick)
        self._form = widgets.Container(widgets=[self.reference])
        column = QVBoxLayout(self)
        for part in (self._form.native, self.cards, self.panel):
            column.addWidget(part)
        self.resize(900, 660)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._lay_out)
        self.reference.changed.connect(self.try_all)
        self.finished.connect(self._stop)

    def try_all(self) -> None:
        """Open, and start over."""
        self.panel.cancel()
        with self.reference.changed.blocked():
            self.reference.reset_choices()
        self.show()
        self.panel.start(self._prepare)

    def _prepare(self) -> Task:
        source, request = self._request(lambda it: visible_region(self._viewer, it, _CROP_SIDE))
        reference = self.reference.value and image_of_layer(self.reference.value)
        display, arrived = Display.of_layer(source), deque[Card]()
        self._arrived = arrived
        self.cards.clear()
        self._timer.start(_POLL_MILLISECONDS)

        def add_card(method: str | None, caption: str, pixels: Any, scores: Any = None) -> None:
            caption += f"\n{scores['psnr']:.2f} dB, SSIM {scores['ssim']:.3f}" if scores else ""
            arrived.append(Card(method, caption, display.paint(np.atleast_2d(pixels.squeeze()))))

        def work(progress: Progress) -> dict[str, str]:
            refusals, window = dict[str, str](), float(np.ptp(display.limits))
            for done, trial in enumerate(trials(request, reference, window, progress)):
                if trial.preview is None:
                    refusals[trial.method] = trial.refusal
                    continue
                if done == len(refusals):
                    add_card(None, "source", trial.preview.before, trial.source_scores)
                caption = f"{trial.method}, {number_text(trial.seconds, 2)} s"
                add_card(trial.method, caption, trial.preview.after.data, trial.scores)
            return refusals

        def deliver(refusals: dict[str, str]) -> str:
            self._lay_out()
            self.panel.status.setToolTip("\n".join(refusals.values()))
            unfit = f" Not possible here: {', '.join(refusals)}." if refusals else ""
            return f"Click a picture to choose its method.{unfit}"

        return Task(work, deliver)

    def _lay_out(self) -> None:
        while self._arrived:
            card = self._arrived.popleft()
            item = QListWidgetItem(_icon(card.picture), card.caption, self.cards)
            item.setData(Qt.ItemDataRole.UserRole, card.method)
            item.setToolTip(advice_on(self._methods[card.method]) if card.method else "")

    def _pick(self, item: QListWidgetItem) -> None:
        if method := item.data(Qt.ItemDataRole.UserRole):
            self._choose(method)

    def _stop(self) -> None:
        self._timer.stop()
        self.panel.cancel()


def _icon(picture: Picture) -> QIcon:
    rows, columns = picture.shape[:2]
    image = QImage(
        picture.tobytes(), columns, rows, 3 * columns, QImage.Format.Format_RGB888
    ).copy()
    scaled = image.scaled(_CARD_SIDE, _CARD_SIDE, Qt.AspectRatioMode.KeepAspectRatio)
    icon = QIcon(pixmap := QPixmap.fromImage(scaled))
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint the chosen one.
    return icon
