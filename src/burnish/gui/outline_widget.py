"""The Outline widget. Each click or stroke in the image outlines the regions anew."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Points
from qtpy.QtGui import QHideEvent, QShowEvent
from skimage.draw import line_nd

from burnish.core.image import Image
from burnish.core.layers import image_of_layer, layer_metadata
from burnish.core.progress import Progress
from burnish.gui.column import DockColumn
from burnish.gui.form import PREVIEW_KEY, choose_current, layer_choice, row_of
from burnish.gui.latest_job import LatestJob
from burnish.gui.result_bar import ResultBar
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.text import StatusText
from burnish.io.spilling import lazy_if_large
from burnish.operations.outline import outline
from burnish.operations.shared.description import description_of

Pixel = tuple[int, ...]

_OUTSIDE = 0
_TOOLS = ("Inside", "Outside", "Pan")
_HINT = (
    "Click in the middle of a lesion, lumen or organ. Then click or drag on what the outline has "
    "missed, and Shift-click or Shift-drag on what it should leave out."
)
_INSIDE_COLOUR, _OUTSIDE_COLOUR = "#00e5ff", "#ff6d00"  # Colour-blind users can tell them apart.
_DOT = 7  # screen pixels
_SLIP = 4  # screen pixels that the mouse may move in a click


class _Mark(NamedTuple):
    """A click or a stroke, in the source layer's pixels."""

    label: int
    pixels: list[Pixel]


class OutlineWidget(DockColumn):
    """`burnish.outline`, with the mouse."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.marks: list[_Mark] = []
        self.labels: Labels | None = None
        self.dots: Points | None = None
        self._marked: Layer | None = None
        self.source = layer_choice(
            self.viewer, ImageLayer, label="Image", tooltip="The layer to outline regions in."
        )
        self.tool = widgets.RadioButtons(
            choices=_TOOLS,
            orientation="horizontal",
            label="Mouse",
            tooltip="What a click or a drag in the image does. Shift swaps Inside and Outside.",
        )
        self.tool.value = "Inside"
        self.region = widgets.SpinBox(
            value=1, min=1, max=9999, label="Region", tooltip="The label that inside marks are for."
        )
        self.follow = widgets.CheckBox(
            value=True,
            text="Follow through frames and slices",
            tooltip="Otherwise only the frames or slices that you mark are outlined.",
        )
        self.form = widgets.Container(widgets=[self.source, self.tool, self.region, self.follow])
        self.form.margins = (0, 0, 0, 0)
        self.new_button = widgets.PushButton(text="New region", tooltip="Go on to the next label.")
        self.undo_button = widgets.PushButton(text="Undo", tooltip="Take back the last mark.")
        self.finish_button = widgets.PushButton(
            text="Finish", tooltip="Keep the labels as they are, and remove the marks."
        )
        self._buttons = row_of(self.new_button, self.undo_button, self.finish_button)
        self.hint, self.panel = StatusText(), RunPanel("Outline", self._prepare)
        self.hint.setText(_HINT)
        self.panel.run_button.tooltip = "Outline from the marks again, as after Cancel."
        self.first_look = LatestJob(self, self._prepare_first_look, self.panel.say, delay=0)
        self.result_bar = ResultBar(self.viewer, self.panel)
        self.add(self.hint, self.form, self._buttons, self.panel, self.result_bar)

        choose_current(self.source, self.viewer)
        self.source.changed.connect(self._take_source)
        self.follow.changed.connect(self._update)
        self.new_button.changed.connect(self._new_region)
        self.undo_button.changed.connect(self._undo)
        self.finish_button.changed.connect(self._finish)
        self._take_source()

    def showEvent(self, event: QShowEvent | None) -> None:  # noqa: N802
        """The mouse marks only while the widget is on show."""
        if self._on_press not in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.append(self._on_press)

    def hideEvent(self, event: QHideEvent | None) -> None:  # noqa: N802
        """Give the mouse back."""
        if self._on_press in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.remove(self._on_press)

    def list_layers(self) -> None:
        """Deleting the labels starts afresh."""
        self.form.reset_choices()
        if self.dots is not None and self.dots not in self.viewer.layers:
            self.dots = None
        if self.labels is not None and self.labels not in self.viewer.layers:
            self._forget()

    def _take_source(self) -> None:
        if self.source.value is not self._marked:
            self._marked = self.source.value
            self._forget()
        self.follow.enabled = self._marked is not None and self._marked.ndim > 2

    def _on_press(self, viewer: napari.Viewer, event: Any) -> Iterator[None]:
        """Napari resumes this at each move of the mouse, and at its release."""
        active, source = viewer.layers.selection.active, self.source.value
        is_busy = active is not None and active.mode != "pan_zoom"  # Another tool has the mouse.
        if source is None or is_busy or event.button != 1 or self.tool.value == "Pan":
            return
        if viewer.dims.ndisplay != 2:
            self.panel.say("Marks go on a slice. Switch the viewer to 2D.")
            return
        is_outside = (self.tool.value == "Outside") != ("Shift" in event.modifiers)
        mark = _Mark(_OUTSIDE if is_outside else self.region.value, [])
        camera, pressed = viewer.scene.camera, np.array(event.pos)
        last = source.world_to_data(event.position)
        pixels = dict.fromkeys(_line(last, last, source))
        could_pan, camera.mouse_pan = camera.mouse_pan, False
        try:
            yield
            while event.type == "mouse_move":
                if len(pixels) > 1 or np.abs(event.pos - pressed).max() > _SLIP:
                    here = source.world_to_data(event.position)
                    pixels, last = pixels | dict.fromkeys(_line(last, here, source)), here
                    self._draw([*self.marks, mark._replace(pixels=list(pixels))])
                yield
        finally:
            camera.mouse_pan = could_pan
        if pixels:
            self.marks.append(mark._replace(pixels=list(pixels)))
            self._update()

    def _new_region(self) -> None:
        self.region.value = max((mark.label for mark in self.marks), default=0) + 1
        self.tool.value = "Inside"

    def _undo(self) -> None:
        if self.marks:
            self.region.value = self.marks.pop().label or self.region.value
            self._update()

    def _forget(self) -> None:
        """Leave the labels to the user. It removes no layer, so napari may be removing one."""
        self.first_look.stop()
        self.panel.cancel()
        if self.labels is not None:
            self.labels.events.paint.disconnect(self._forget)
        self.marks, self.labels, self.region.value = [], None, 1
        self._draw([])

    def _finish(self) -> None:
        self._forget()
        if self.dots is not None:
            self.viewer.layers.remove(self.dots)

    def _update(self) -> None:
        self.first_look.stop()
        self.panel.cancel()
        self._draw(self.marks)
        if any(mark.label != _OUTSIDE for mark in self.marks):
            self.first_look.ask()
            return
        self.panel.say("Click inside a region.")
        if self.labels is not None:
            emptied, self.labels = self.labels, None
            self.viewer.layers.remove(emptied)

    def _prepare_first_look(self) -> Task:
        """The marked planes come at once. The rest of a stack then has a progress bar."""
        task = self._task(follow=False)

        def deliver(result: Image) -> str:
            report = task.deliver(result)
            if self.follow.value and self.follow.enabled:
                self.panel.start(self._prepare)
            return report

        return Task(task.work, deliver)

    def _prepare(self) -> Task:
        self.first_look.stop()
        return self._task(self.follow.value)

    def _task(self, follow: bool) -> Task:
        if (source := self.source.value) is None:
            raise ValueError("There is no image layer. Open a file or a sample first.")
        image = image_of_layer(source)
        if "C" in image.axes:
            raise ValueError("The layer has several channels. Split it, and choose one.")
        points = _by_label(self.marks)
        outside = points.pop(_OUTSIDE, None)
        if not points:
            raise ValueError("Click inside a region.")

        def work(progress: Progress) -> Image:
            given = lazy_if_large(image)
            result: Image = outline(
                given, points, outside=outside, follow=follow, progress=progress
            )
            return result

        def deliver(result: Image) -> str:
            self._show(source, result)
            count = len(points)
            return f"Outlined {count} region{'s' * (count != 1)}."

        return Task(work, deliver)

    def _show(self, source: Layer, result: Image) -> None:
        if self.labels is not None:
            self.labels.data = result.data
            self.labels.metadata = self.labels.metadata | layer_metadata(result)
            return
        layer = description_of(outline).layer_for(source, result)
        layer.opacity = 0.4  # The boundary is judged against the image below.
        layer.events.paint.connect(self._forget)  # Another mark would undo the painting.
        layers = self.viewer.layers
        layers.insert(layers.index(self.dots) if self.dots is not None else len(layers), layer)
        self.labels = layer
        self.result_bar.offer([layer])

    def _draw(self, marks: list[_Mark]) -> None:
        """Show the marks as dots, in a layer that no menu offers."""
        source = self.source.value
        if self.dots is not None and marks and self.dots.ndim != source.ndim:
            self.viewer.layers.remove(self.dots)
        if not marks:
            if self.dots is not None:
                self.dots.data = np.empty((0, self.dots.ndim))
            return
        if self.dots is None:
            self.dots = self.viewer.add_points(
                name="Outline marks",
                ndim=source.ndim,
                units=source.units,
                border_width=0,
                canvas_size_limits=(_DOT, _DOT),
                metadata={PREVIEW_KEY: True},
            )
        for name in ("scale", "translate", "rotate", "shear", "affine", "units"):
            setattr(self.dots, name, getattr(source, name))
        self.dots.data = np.array([pixel for mark in marks for pixel in mark.pixels], float)
        self.dots.size = 1
        self.dots.face_color = self.dots.border_color = [
            _OUTSIDE_COLOUR if mark.label == _OUTSIDE else _INSIDE_COLOUR
            for mark in marks
            for _ in mark.pixels
        ]
        self.dots.selected_data = set()


def _line(start: Any, stop: Any, layer: Layer) -> list[Pixel]:
    """The pixels of a layer from one place to another."""
    ends = np.floor(np.add([start, stop], 0.5))
    pixels = np.transpose(line_nd(*ends, endpoint=True)) if (ends[0] != ends[1]).any() else ends[:1]
    within = ((pixels >= 0) & (pixels < layer.level_shapes[0][: layer.ndim])).all(1)
    return list(map(tuple, pixels[within].astype(int).tolist()))


def _by_label(marks: list[_Mark]) -> dict[int, list[Pixel]]:
    """Where two marks cross, the later one holds."""
    latest = {pixel: mark.label for mark in marks for pixel in mark.pixels}
    points = defaultdict(list)
    for pixel, label in latest.items():
        points[label].append(pixel)
    return dict(points)
