"""The widget of any operation: one form, and one path to preview, run, cancel and fail."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import napari
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from qtpy.QtGui import QHideEvent, QShowEvent
from superqt import QCollapsible

from burnish.core.arrays import is_lazy
from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.core.parameters import parameters_of
from burnish.core.progress import Progress
from burnish.core.regions import Region, whole
from burnish.execution.methods import PreviewSource
from burnish.gui.column import DockColumn
from burnish.gui.form import Form, advice_on, layer_choice, row_of
from burnish.gui.latest_job import LatestJob
from burnish.gui.preview.bar import PreviewBar
from burnish.gui.preview.gallery import Gallery
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.text import StatusText, cost_text
from burnish.gui.view import drawn_region, slice_region, whole_region
from burnish.operations.shared.catalogue import operation_named
from burnish.workflows.partial_runs import cropped_call, run_on_region
from burnish.workflows.previews import LocalPreviewRequest, PreviewRequest

_SCOPES: dict[str, Callable[[napari.Viewer, Layer], Region]] = {
    "everything": lambda _, layer: whole_region(layer),
    "this slice": slice_region,
    "the drawn region": drawn_region,
}
_FORECAST_DELAY = 300  # milliseconds, so that a preview comes first
_ON_DISK = " It is too large for memory, so it lies in a temporary store. Save it to keep it."


class OperationWidget(DockColumn):
    """Runs an operation on a layer, off the GUI thread, and adds the result as a new layer."""

    operation_name: ClassVar[str]

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(viewer := napari_viewer)
        self.operation = operation = operation_named(self.operation_name)
        self._preview_source: PreviewSource | None = None
        self.source = layer_choice(
            viewer, ImageLayer, label="Image", tooltip="The layer to work on."
        )
        self.form = Form([p for p in operation.parameters if not p.control.advanced], viewer)
        self.form.insert(0, self.source)
        self.advanced = Form([p for p in operation.parameters if p.control.advanced], viewer)
        self.method_fields, self.advice = Form([], viewer), StatusText()
        self._more = QCollapsible("More options")
        for part in (self.advanced.native, self.advice, self.method_fields.native):
            self._more.addWidget(part)

        self.preview = PreviewBar(viewer, self.preview_request)
        self.scope = widgets.ComboBox(
            choices=[(f"Run on {scope}", scope) for scope in _SCOPES],
            tooltip="A region is the box around the topmost Shapes layer, through every slice.",
        )
        self.try_button = widgets.PushButton(
            text="Try all", tooltip="See the suitable methods side by side, on a crop."
        )
        self._scope_row = (
            row_of(self.scope, self.try_button) if operation.methods else row_of(self.scope)
        )
        self.cost = StatusText()
        self.forecast = LatestJob(self, self._prepare_forecast, self.cost.setText, _FORECAST_DELAY)
        self.panel = RunPanel(operation.title, self._prepare_run)
        self.panel.run_button.tooltip = operation.summary
        self.add(self.form, self._more, self.preview, self._scope_row, self.cost, self.panel)
        self.preview.setVisible(self.operation.preview != "none")

        self.source.changed.connect(self._take_source)
        self.try_button.changed.connect(self._try_all)
        self.scope.changed.connect(self._forecast_again)
        for form in (self.form, self.advanced):
            form.changed.connect(self.settings_changed)
        if operation.methods:
            self.control("method").changed.connect(self._show_method_fields)
            self._show_method_fields()
        if viewer.layers.selection.active in self.source.choices:
            self.source.value = viewer.layers.selection.active
        self._take_source()

    @cached_property
    def gallery(self) -> Gallery:
        """The window of Try all."""

        def choose(method: str) -> None:
            self.control("method").value = method

        return Gallery(self, self.viewer, self.preview_request, self.operation.methods, choose)

    def control(self, name: str) -> Any:
        """The magicgui widget of a parameter, or of a field of the chosen method."""
        forms = (self.form, self.advanced, self.method_fields)
        return {widget.name: widget for form in forms for widget in form}[name]

    def chosen(self) -> tuple[Layer, dict[str, Any]]:
        """The source layer, and the operation's arguments as they stand."""
        if (source := self.source.value) is None:
            raise ValueError("There is no image layer. Open a file or a sample first.")
        values = self.form.values(source) | self.advanced.values(source)
        return source, self.operation.with_method_fields(
            values, **self.method_fields.values(source)
        )

    def region(self, source: Layer) -> Region:
        """The part of the source that a run covers."""
        return _SCOPES[self.scope.value](self.viewer, source)

    def prepare(self) -> Task:
        """Freeze the request, so that the worker never touches a layer or a control."""
        source, values = self.chosen()
        image, region = image_of_layer(source), self.region(source)

        def work(progress: Progress) -> Image:
            if self.operation.preview == "exact":
                return run_on_region(self.operation, image, values, region, progress)
            part, settings = cropped_call(image, values, region)
            return run_on_region(self.operation, part, settings, whole(part.shape), progress)

        def deliver(result: Image) -> str:
            layer = self.viewer.add_layer(self.operation.layer_for(source, result))
            where = _ON_DISK if is_lazy(result.data) else ""
            return f"Added {layer.name}.{where} {self.operation.report(result)}".strip()

        return Task(work, deliver)

    def preview_request(self, region_of: Callable[[Layer], Region]) -> tuple[Layer, PreviewRequest]:
        """The source, and a frozen request for part of its result."""
        source, values = self.chosen()
        image = image_of_layer(source)
        if self._preview_source is None or self._preview_source.array is not image.data:
            self._preview_source = PreviewSource(image.data)
        image = replace(image, data=self._preview_source, levels=())
        kind = LocalPreviewRequest if self.operation.preview == "local" else PreviewRequest
        return source, kind(self.operation, image, values, region_of(source))

    def settings_changed(self) -> None:
        """Preview and forecast again."""
        self.preview.refresh()
        self._forecast_again()

    def list_layers(self) -> None:
        """The source's menu, and the masks'."""
        for form in (self.form, self.advanced):
            form.reset_choices()

    def showEvent(self, event: QShowEvent | None) -> None:  # noqa: N802
        """A widget forecasts only while it is on show."""
        self._forecast_again()

    def hideEvent(self, event: QHideEvent | None) -> None:  # noqa: N802
        """A closed dock leaves no preview behind. A minimised window keeps it."""
        if event and not event.spontaneous():
            self.preview.switch.setChecked(False)
            self.forecast.stop()

    def _try_all(self) -> None:
        self.gallery.try_all()

    def _prepare_run(self) -> Task:
        self.preview.switch.setChecked(False)  # It would hide the result, and slow the run.
        self.forecast.stop()
        return self.prepare()

    def _forecast_again(self) -> None:
        if self.operation.preview == "none":
            return
        self.cost.setText("")
        self.forecast.stop()
        idle = self.isVisible() and self.panel.job is None
        if idle and self.source.value is not None:
            self.forecast.ask()

    def _prepare_forecast(self) -> Task:
        return Task(self.preview_request(self.region)[1].forecast, lambda cost: cost_text(*cost))

    def _take_source(self) -> None:
        layer, self._preview_source = self.source.value, None
        self.preview.restart()
        try:
            self.control("axes").value = "" if layer is None else image_of_layer(layer).axes
        except ValueError as error:
            self.panel.say(str(error))

    def _show_method_fields(self) -> None:
        self._more.removeWidget(self.method_fields.native)
        self.method_fields.hide()
        self.method_fields.native.deleteLater()
        method = self.operation.methods[self.control("method").value]
        self.advice.setText(advice_on(method))
        self.method_fields = Form(parameters_of(method), self.viewer)
        self.method_fields.changed.connect(self.settings_changed)
        self._more.addWidget(self.method_fields.native)
        if self._more.isExpanded():
            self._more.expand(animate=False)  # Its height was fixed for the old fields.
