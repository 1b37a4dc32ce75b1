"""The Measure widget: a table of labelled objects or drawn regions."""

import napari
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Shapes

from burnish.core.layers import image_of_layer
from burnish.gui.column import DockColumn
from burnish.gui.form import input_layers, layer_choice, pixels_of
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.table_view import TableView
from burnish.io.table import Table
from burnish.operations.measure import measure
from burnish.operations.shared.lineage import changes_to


class MeasureWidget(DockColumn):
    """`burnish.measure`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.regions = layer_choice(
            self.viewer, Labels, Shapes, label="Regions", tooltip="Labels, or drawn shapes."
        )
        self.source = layer_choice(
            self.viewer, ImageLayer, label="Intensity", tooltip="Raw data is safest to measure."
        )
        self.background = widgets.SpinBox(
            label="Background",
            max=2**31 - 1,
            tooltip="The label that contrast is measured against.",
        )
        self.form = widgets.Container(widgets=[self.regions, self.source, self.background])
        self.form.margins = (0, 0, 0, 0)
        self.panel, self.table = RunPanel("Measure", self._prepare), TableView()
        self.add(self.form, self.panel, self.table)
        if self.regions.choices:
            self.regions.value = self.regions.choices[-1]
        self.regions.changed.connect(self._choose_raw)
        self._choose_raw()

    def list_layers(self) -> None:
        """Both menus."""
        self.form.reset_choices()

    def _choose_raw(self) -> None:
        """The least processed layer among those that the regions fit and are named after."""
        if not isinstance(labels := self.regions.value, Labels):
            return
        layers = input_layers(self.viewer, ImageLayer)
        fitting = [it for it in layers if it.data.shape[: it.ndim] == labels.data.shape]
        named = [it for it in fitting if labels.name.startswith(it.name)] or fitting
        if named:
            self.source.value = min(named, key=lambda it: len(changes_to(image_of_layer(it))))

    def _prepare(self) -> Task:
        if self.source.value is None or self.regions.value is None:
            raise ValueError("Measuring needs an image, and a Labels or Shapes layer.")
        image, regions = (
            image_of_layer(self.source.value),
            pixels_of(self.regions.value, self.source.value),
        )
        background = self.background.value

        def deliver(table: Table) -> str:
            self.table.show_table(table)
            return f"Rows: {table.height}."

        return Task(
            lambda progress: measure(image, regions, background=background, progress=progress),
            deliver,
        )
