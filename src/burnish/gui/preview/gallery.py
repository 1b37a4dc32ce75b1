"""Try all: the suitable methods on one crop, side by side."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QDialog, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.core.progress import ProgressCallback
from burnish.core.regions import centre_of
from burnish.gui.form import advice_on, layer_choice
from burnish.gui.preview import bar
from burnish.gui.preview.glance import Glance, Glimpse
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.view import visible_region
from burnish.noise.model import NoiseModel
from burnish.operations.compare import compare
from burnish.workflows.figures.display import Display, Picture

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
        methods: Mapping[str, type],
        look: bar.Look,
        choose: Callable[[str], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Try all")
        self._viewer, self._methods, self._look, self._choose = viewer, methods, look, choose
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
        source, glance = self._look(lambda it: visible_region(self._viewer, it, _CROP_SIDE))
        reference = self.reference.value and image_of_layer(self.reference.value)
        look, arrived = Display.of_layer(source), deque[Card]()
        self._arrived = arrived
        self.cards.clear()
        self._timer.start(_POLL_MILLISECONDS)

        def deliver(refusals: list[str]) -> str:
            self._lay_out()
            return " ".join(["Click a picture to choose its method.", *refusals])

        return Task(
            lambda progress: try_methods(glance, self._methods, reference, look, arrived, progress),
            deliver,
        )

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


def try_methods(
    glance: Glance,
    methods: Mapping[str, type],
    reference: Image | None,
    look: Display,
    cards: deque[Card],
    progress: ProgressCallback,
) -> list[str]:
    """Add a card for the source and for each suitable method, and say which ones refused."""
    whole = glance.function(glance.image, **glance.values)
    if reference and reference.shape != whole.shape:
        raise ValueError(f"The reference is {reference.shape}, and the result {whole.shape}.")
    record = whole.provenance["steps"][-1]
    models = (record["parameters"] | record["measured"]).get("noise")
    noise = NoiseModel.from_dict(models[0]) if isinstance(models, list) else None
    noise = NoiseModel.poisson() if models == "poisson" else noise
    names = [n for n, method in methods.items() if n != "auto" and _suits(method, noise)]
    speck = replace(glance, region=centre_of(glance.region, [4] * len(glance.region)))

    def card(method: str | None, title: str, glimpse: Glimpse) -> Card:
        pixels = glimpse.before if method is None else glimpse.after.data
        if reference:
            truth = np.asarray(reference.data[glimpse.region])
            scores = compare(truth, pixels, axes=whole.axes, data_range=np.ptp(look.limits))
            title += f"\n{scores['psnr']:.2f} dB, SSIM {scores['ssim']:.3f}"
        return Card(method, title, look.paint(np.atleast_2d(pixels.squeeze())))

    refusals = []
    for done, name in enumerate(names):

        def report(part: int, total: int, done: int = done) -> None:
            progress(done * total + part, len(names) * total)

        try:
            speck.with_values(method=name).draft(report)  # Compiling is no part of its time.
            start, glimpse = time.perf_counter(), glance.with_values(method=name).draft(report)
        except ValueError as error:
            refusals.append(f"{name}: {error}")
            continue
        title = f"{name}, {time.perf_counter() - start:.2g} s"
        if done == len(refusals):
            cards.append(card(None, "source", glimpse))
        cards.append(card(name, title, glimpse))
    return refusals


def _suits(method: type, noise: NoiseModel | None) -> bool:
    """Filters for one kind of noise are left out where it is not that kind."""
    is_speckle = noise is not None and noise.kind in ("speckle", "multiplicative")
    if getattr(method, "name", "") == "srad":
        return is_speckle
    if getattr(method, "domain", "") == "counts":
        return noise is not None and not is_speckle and noise.grows_with_brightness
    return True


def _icon(picture: Picture) -> QIcon:
    rows, columns = picture.shape[:2]
    image = QImage(
        picture.tobytes(), columns, rows, 3 * columns, QImage.Format.Format_RGB888
    ).copy()
    scaled = image.scaled(_CARD_SIDE, _CARD_SIDE, Qt.AspectRatioMode.KeepAspectRatio)
    icon = QIcon(pixmap := QPixmap.fromImage(scaled))
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint the chosen one.
    return icon
