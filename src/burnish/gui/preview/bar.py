"""The preview's controls, and what keeps it up to date."""

from collections.abc import Callable
from typing import Any, get_args

import napari
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QButtonGroup, QCheckBox, QGridLayout, QPushButton, QSlider, QWidget

from burnish.core.regions import Region
from burnish.gui.latest_job import LatestJob
from burnish.gui.preview.layer import PreviewLayer, View
from burnish.gui.run_panel import Task
from burnish.gui.text import StatusText
from burnish.gui.view import visible_region
from burnish.workflows.previews import LocalPreviewRequest, Preview, PreviewRequest

LARGEST_SIDE = 1024  # pixels: about a screenful, which the fast filter drafts in a moment
Requester = Callable[[Callable[[Layer], Region]], tuple[Layer, PreviewRequest]]
"""Gives the source and a request for its preview, from the way to choose the region."""

_TIPS = ("The result.", "The source on the left, the result on the right.", "What was taken away.")


class PreviewBar(QWidget):
    """Shows the result for what is in view: first a draft at `fast`, then the final pixels."""

    def __init__(self, viewer: napari.Viewer, request: Requester) -> None:
        super().__init__()
        self.viewer, self._request, self.canvas = viewer, request, PreviewLayer(viewer)
        self._shown: tuple[Layer, Preview] | None = None
        self.switch, self.status = QCheckBox("Preview"), StatusText()
        self.switch.setToolTip(f"Try the settings on what is in view, up to {LARGEST_SIDE} pixels.")
        self.split = QSlider(Qt.Orientation.Horizontal)
        self.split.setToolTip("Where the source ends and the result begins.")
        self.split.setRange(0, 100)
        self.split.setValue(50)
        self.latest = LatestJob(self, self._prepare, self.status.setText, delay=0)

        grid, self._views = QGridLayout(self), QButtonGroup(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.switch, 0, 0)
        self.buttons = {view: QPushButton(view) for view in get_args(View)}
        for column, (button, tip) in enumerate(zip(self.buttons.values(), _TIPS, strict=True), 1):
            button.setCheckable(True)
            button.setChecked(column == 1)
            button.setToolTip(tip)
            button.clicked.connect(self._change_view)
            self._views.addButton(button)
            grid.addWidget(button, 0, column)
        grid.addWidget(self.split, 1, 0, 1, -1)
        grid.addWidget(self.status, 2, 0, 1, -1)
        self.split.hide()

        self.switch.toggled.connect(self.restart)
        self.split.valueChanged.connect(self._draw)
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for moved in (camera.center, camera.zoom, dims.point, dims.order, dims.ndisplay):
            moved.connect(self.refresh)
        viewer.canvas.events.size.connect(self.refresh)
        viewer.layers.events.removed.connect(self._notice_removal)

    def refresh(self) -> None:
        """Something has changed, so what is being computed is stale."""
        if self.switch.isChecked():
            self.latest.ask()

    def restart(self) -> None:
        """Forget the source. This follows whatever layer is chosen now, if the preview is on."""
        if self._shown:
            self._shown[0].events.disconnect(self._follow_display)
        self._shown = None
        self.latest.stop()
        self.canvas.remove()
        self.status.setText("")
        self.split.setVisible(self.switch.isChecked() and self.buttons["Split"].isChecked())
        self.refresh()

    def _prepare(self) -> Task:
        source, request = self._request(lambda it: visible_region(self.viewer, it, LARGEST_SIDE))

        def show_draft(preview: Preview) -> str:
            self._show(source, preview)
            if isinstance(request, LocalPreviewRequest):
                basis = "the whole image" if request.operation.preview_part else "what is in view"
                return f"A sketch of this slice, with estimates from {basis}."
            self.latest.start(Task(request.final, show_final))
            return "A draft. Refining…"

        def show_final(preview: Preview) -> str:
            self._show(source, preview)
            return "This is the final result."

        return Task(request.with_values(quality="fast").draft, show_draft)

    def _show(self, source: Layer, preview: Preview) -> None:
        source.events.connect(self._follow_display)
        self._shown = source, preview
        self._draw()

    def _draw(self) -> None:
        if self._shown:
            view = next(view for view, button in self.buttons.items() if button.isChecked())
            self.canvas.show(*self._shown, view, self.split.value() / 100)

    def _change_view(self) -> None:
        self.switch.setChecked(True)
        self.split.setVisible(self.buttons["Split"].isChecked())
        self._draw()

    def _follow_display(self, event: Any) -> None:
        if event.type in ("contrast_limits", "gamma", "colormap"):
            self._draw()
        elif event.type in ("data", "scale", "translate"):
            self.refresh()

    def _notice_removal(self, event: Any) -> None:
        if event.value is self.canvas.layer:
            self.switch.setChecked(False)
        elif self._shown and event.value is self._shown[0]:
            self.restart()
