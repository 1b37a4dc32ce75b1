"""The choice among the series of a file."""

from collections.abc import Sequence

import napari
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QListWidget, QPushButton, QVBoxLayout, QWidget

from burnish.gui.files.display import open_series
from burnish.io.series import Series


class SeriesList(QWidget):
    """Lists series, and opens those that are picked."""

    def __init__(self, series: Sequence[Series], name: str, viewer: napari.Viewer) -> None:
        super().__init__()
        self._series, self._name, self._viewer = series, name, viewer
        self.list, self.button = QListWidget(), QPushButton("Open")
        self.status = QLabel(f"There are {len(series)} series. Pick others to open them too.")
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.list.addItems([f"{number}: {each.name}" for number, each in enumerate(series)])
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.itemDoubleClicked.connect(self._open)
        self.button.clicked.connect(self._open)
        column = QVBoxLayout(self)
        for part in (self.status, self.list, self.button):
            column.addWidget(part)

    def _open(self) -> None:
        reports = []
        for index in self.list.selectedIndexes():
            series = self._series[index.row()]
            try:
                for layer in open_series(series, f"{self._name} {series.name}"):
                    self._viewer.add_layer(Layer.create(*layer))
                reports.append(f"Opened {series.name}.")
            except (ValueError, OSError) as error:
                reports.append(str(error))
        self.status.setText("\n".join(reports) or "Pick a series first.")
