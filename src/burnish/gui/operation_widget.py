"""The widget of any operation: one form, and one path to run, show progress, cancel and fail."""

from typing import Any

import napari
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from qtpy.QtWidgets import QVBoxLayout, QWidget
from superqt import QCollapsible

from burnish.arrays import Progress, is_lazy
from burnish.controls import parameters_of
from burnish.gui.form import Form, layer_choice
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.spill import ON_DISK, computed, lazy_if_large
from burnish.image import Image
from burnish.layers import image_of_layer, layer_like
from burnish.operations.description import Operation


class OperationWidget(QWidget):
    """Runs an operation on a layer, off the GUI thread, and adds the result as a new layer."""

    def __init__(self, operation: Operation, viewer: napari.Viewer) -> None:
        super().__init__()
        self.operation, self.viewer = operation, viewer
        self.source = layer_choice(
            viewer, ImageLayer, label="Image", tooltip="The layer to work on."
        )
        self.form = Form([p for p in operation.parameters if not p.control.advanced], viewer)
        self.form.insert(0, self.source)
        self.advanced = Form([p for p in operation.parameters if p.control.advanced], viewer)
        self.method_fields = Form([], viewer)
        self.panel = RunPanel(operation.title, self.prepare)
        self.panel.run_button.tooltip = operation.summary

        self._more = QCollapsible("More options")
        self._more.addWidget(self.advanced.native)
        self._more.addWidget(self.method_fields.native)
        self.column = QVBoxLayout(self)
        for part in (self.form.native, self._more, self.panel):
            self.column.addWidget(part)
        self.column.addStretch()

        layers = viewer.layers.events
        for changed in (layers.inserted, layers.removed, layers.moved, layers.renamed):
            changed.connect(self.list_layers)
        self.source.changed.connect(self._show_axes)
        if operation.methods:
            self.control("method").changed.connect(self._show_method_fields)
            self._show_method_fields()
        if viewer.layers.selection.active in self.source.choices:
            self.source.value = viewer.layers.selection.active
        self._show_axes()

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

    def prepare(self) -> Task:
        """Freeze the request, so that the worker never touches a layer or a control."""
        source, values = self.chosen()
        image = image_of_layer(source)

        def work(progress: Progress) -> Image:
            result = self.operation.function(lazy_if_large(image), progress=progress, **values)
            return computed(result, progress, values.get("workers"))

        def deliver(result: Image) -> str:
            layer = self.viewer.add_layer(layer_like(source, result, self.operation.suffix))
            return f"Added {layer.name}." + ON_DISK * is_lazy(result.data)

        return Task(work, deliver)

    def list_layers(self) -> None:
        """Bring the menus of layers up to date."""
        for form in (self.form, self.advanced):
            form.reset_choices()

    def _show_axes(self) -> None:
        layer = self.source.value
        try:
            self.control("axes").value = "" if layer is None else image_of_layer(layer).axes
        except ValueError as error:
            self.panel.say(str(error))

    def _show_method_fields(self) -> None:
        self._more.removeWidget(self.method_fields.native)
        self.method_fields.hide()
        self.method_fields.native.deleteLater()
        method = self.operation.methods[self.control("method").value]
        self.method_fields = Form(parameters_of(method), self.viewer)
        self._more.addWidget(self.method_fields.native)
        if self._more.isExpanded():
            self._more.expand(animate=False)  # Its height was fixed for the old fields.
