"""The widget of any operation: one form, and one path to preview, run, cancel and fail."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import napari
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from qtpy.QtCore import QTimer
from qtpy.QtGui import QHideEvent, QShowEvent
from superqt import QCollapsible

from burnish.core.arrays import is_lazy
from burnish.core.image import Image
from burnish.core.layers import image_of_layer, made_from
from burnish.core.parameters import parameters_of
from burnish.core.progress import Progress
from burnish.core.regions import Region, whole
from burnish.execution.methods import PreviewSource
from burnish.gui.axes_question import AxesQuestion
from burnish.gui.channels import channel_layers
from burnish.gui.column import DockColumn
from burnish.gui.form import Form, advice_on, choose_current, input_layers, layer_choice, row_of
from burnish.gui.latest_job import LatestJob
from burnish.gui.preview.bar import PreviewBar
from burnish.gui.preview.gallery import Gallery
from burnish.gui.result_bar import ResultBar
from burnish.gui.results import add_in_place, blend_parts
from burnish.gui.run_panel import RunPanel, Task, in_turn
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
        self.all_channels = widgets.CheckBox(
            value=True, tooltip="Run on each channel of this image. The preview shows this one."
        )
        self._recount = QTimer(self)
        self._recount.setSingleShot(True)
        self._recount.timeout.connect(self._offer_channels)
        self.axes = AxesQuestion(self.settings_changed)
        shown = [p for p in operation.parameters if p.name != "axes"]
        rare = [p for p in shown if p.control.advanced and not p.control.methods]
        self.form = Form([p for p in shown if p not in rare], viewer)
        self.form.insert(0, self.source)
        self.form.insert(1, self.all_channels)
        self.advanced = Form(rare, viewer)
        self.method_fields, self.advice = Form([], viewer), StatusText()
        self._more = QCollapsible("More options")
        for menus in (self.advanced, self.axes.known):
            self._more.addWidget(menus.native)
        for part in (self.advice, self.method_fields.native):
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
        self.result_bar = ResultBar(viewer, self.panel)
        self.add(self.form, self.axes.unknown, self._more, self.preview, self._scope_row)
        self.add(self.cost, self.panel, self.result_bar)
        self.preview.setVisible(self.operation.preview != "none")

        self.source.changed.connect(self._take_source)
        self.try_button.changed.connect(self._try_all)
        self.scope.changed.connect(self._forecast_again)
        for form in (self.form, self.advanced):
            form.changed.connect(self.settings_changed)
        if operation.methods:
            self.control("method").changed.connect(self._show_method_fields)
            self._show_method_fields()
        choose_current(self.source, viewer)
        self._take_source()

    @cached_property
    def gallery(self) -> Gallery:
        """The window of Try all."""

        def choose(method: str) -> None:
            self.control("method").value = method

        return Gallery(self, self.viewer, self.preview_request, self.operation.methods, choose)

    def control(self, name: str) -> Any:
        """The control of a parameter, or of a field of the chosen method."""
        forms = (self.form, self.advanced, self.method_fields)
        controls = {widget.name: widget for form in forms for widget in form}
        return self.axes if name == "axes" else controls[name]

    def chosen(self) -> tuple[Layer, dict[str, Any]]:
        """The source layer, and the operation's arguments as they stand."""
        if (source := self.source.value) is None:
            raise ValueError("There is no image layer. Open a file or a sample first.")
        values = self.form.values(source) | self.advanced.values(source) | {"axes": self.axes.value}
        return source, self.operation.with_method_fields(
            values, **self.method_fields.values(source)
        )

    def channels(self) -> list[Layer]:
        """The layers that a run covers: the source, or all the channels of its image."""
        return self._channels() if self.all_channels.value else [self.source.value]

    def for_each_channel(self, prepare: Callable[[], Task]) -> Task:
        """One task that does for every channel what `prepare` does for the source."""
        source, tasks = self.source.value, []
        with self.source.changed.blocked():
            try:
                for layer in self.channels():
                    self._choose(layer)
                    tasks.append(prepare())
            finally:
                self._choose(source)
        return in_turn(tasks)

    def add_result(self, source: Layer, result: Image, region: Region) -> Layer:
        """Show the result for a region of a layer: in the layer's place, if it is of its kind."""
        layer = self.operation.layer_for(source, result)
        if self._is_like_its_source and isinstance(layer, ImageLayer) and layer.ndim == source.ndim:
            add_in_place(self.viewer, source, layer, whole=region == whole_region(source))
        else:
            self.viewer.add_layer(layer)
        return layer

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
            layer = self.add_result(source, result, region)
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
        self._recount.start()  # Once, however many layers a file or a run adds.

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
        task, sources = self.for_each_channel(self.prepare), self.channels()

        def deliver(outcome: Any) -> str:
            layers = self.viewer.layers
            earlier, report = set(layers), task.deliver(outcome)
            # The topmost new layer of each channel is its result, and any others are extras.
            new = {made_from(each, sources): each for each in layers if each not in earlier}
            if results := [new[source] for source in sources if source in new]:
                blend_parts(results, sources)
                layers.selection.active = new.get(self.source.value, results[-1])
            self.result_bar.offer(results)
            return report

        return task._replace(deliver=deliver)

    @property
    def _is_like_its_source(self) -> bool:
        operation = self.operation
        return operation.keeps_space and operation.keeps_values and not operation.makes_objects

    def _channels(self) -> list[Layer]:
        if self.source.value is None or not self._is_like_its_source:
            return [self.source.value]
        return channel_layers(self.source.value, input_layers(self.viewer, ImageLayer))

    def _choose(self, layer: Layer | None) -> None:
        if layer is not None:
            self.source.value = layer

    def _offer_channels(self) -> None:
        try:
            count = len(self._channels())
        except ValueError:  # A run says what is wrong with the layer.
            count = 1
        self.all_channels.text, self.all_channels.visible = f"All {count} channels", count > 1

    def _forecast_again(self) -> None:
        if self.operation.preview == "none":
            return
        self.cost.setText("")
        self.forecast.stop()
        idle = self.isVisible() and self.panel.job is None
        if idle and self.source.value is not None:
            self.forecast.ask()

    def _prepare_forecast(self) -> Task:
        request, count = self.preview_request(self.region)[1], len(self.channels())
        return Task(request.forecast, lambda cost: cost_text(*(count * each for each in cost)))

    def _take_source(self) -> None:
        layer, self._preview_source = self.source.value, None
        self.preview.restart()
        self._offer_channels()
        try:
            self.axes.ask_about(None if layer is None else image_of_layer(layer))
        except ValueError as error:
            self.panel.say(str(error))
        self._fit_more_options()

    def _show_method_fields(self) -> None:
        self._more.removeWidget(self.method_fields.native)
        self.method_fields.hide()
        self.method_fields.native.deleteLater()
        method = self.operation.methods[self.control("method").value]
        self.advice.setText(advice_on(method))
        self.method_fields = Form(parameters_of(method), self.viewer)
        self.method_fields.changed.connect(self.settings_changed)
        self._more.addWidget(self.method_fields.native)
        self._fit_more_options()

    def _fit_more_options(self) -> None:
        if self._more.isExpanded():
            self._more.expand(animate=False)  # Its height was fixed for the old fields.
