"""The Measure widget: a table of labelled objects, drawn regions or drawn lines."""

from typing import Any

import napari
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Shapes
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QPushButton

from burnish.core.parameters import parameters_of
from burnish.core.progress import Progress
from burnish.gui.axes_question import AxesQuestion
from burnish.gui.column import DockColumn
from burnish.gui.drawing import drawn_lines, line_numbers
from burnish.gui.form import Form, choose_current, input_layers, layer_choice, pixels_of
from burnish.gui.profile_plot import ProfilePlot
from burnish.gui.run_panel import RunPanel, Task
from burnish.gui.table_links import LabelsLink, Measured, ShapesLink, TableLink
from burnish.gui.table_view import TableView
from burnish.io.spilling import lazy_if_large
from burnish.io.table import Table
from burnish.operations.measure import LineWidth, measure
from burnish.operations.measuring.channels import channels_beside, source_layer
from burnish.operations.measuring.lines import profiles_of
from burnish.operations.measuring.pairing import with_axes_of
from burnish.operations.select_channel import merge_channels
from burnish.operations.shared.inputs import as_image


def _options(line_width: LineWidth = None) -> None:
    """The controls that are typed in."""


class MeasureWidget(DockColumn):
    """`burnish.measure`."""

    _link: TableLink | None = None

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.regions = layer_choice(
            self.viewer,
            Labels,
            Shapes,
            label="Regions",
            tooltip="Labels, or drawn shapes or lines.",
        )
        self.source = layer_choice(
            self.viewer, ImageLayer, label="Intensity", tooltip="Raw data is safest to measure."
        )
        self.all_channels = widgets.CheckBox(
            value=True, text="All channels", tooltip="Also the other channel layers of that image."
        )
        self.tubes = widgets.ComboBox(
            choices=[("auto", None), ("yes", True), ("no", False)],
            label="Tubes",
            tooltip="Add length, mean width and branch points. Auto does so for Segment's tubes.",
        )
        self.options = Form(parameters_of(_options), self.viewer)
        self.axes = AxesQuestion()
        self.background = widgets.SpinBox(
            label="Background",
            max=2**31 - 1,
            tooltip="The label that contrast is measured against.",
        )
        controls = [self.all_channels, self.tubes, self.background]
        self.form = widgets.Container(widgets=[self.regions, self.source, *controls])
        self.form.margins = (0, 0, 0, 0)
        self.panel, self.table = RunPanel("Measure", self._prepare), TableView()
        self.plot, self.profiles_button = ProfilePlot(), QPushButton("Export profiles…")
        self.profiles_button.setToolTip("Save the intensity at each point of each line.")
        self.profiles_button.clicked.connect(self._export_profiles)
        self.table.buttons.addWidget(self.profiles_button)
        self.add(self.form, self.options, self.axes.unknown, self.panel, self.plot)
        self.table.fill(self.column)
        if selection := self.table.grid.selectionModel():
            selection.selectionChanged.connect(self._plot_selected)
        choose_current(self.regions, self.viewer)
        self.regions.changed.connect(self._follow_regions)
        self.source.changed.connect(self._ask_axes)
        self._follow_regions()

    def list_layers(self) -> None:
        """Both menus. New labels or shapes are what the user wants to measure next."""
        earlier = self.regions.choices
        self.form.reset_choices()
        if new := [layer for layer in self.regions.choices if layer not in earlier]:
            self.regions.value = new[-1]
        link, layers = self._link, self.viewer.layers
        if link and not (link.layer in layers and link.source in layers):
            self._unlink()

    def event(self, event: QEvent | None) -> bool:
        """Napari closes a dock by orphaning its widget, which must then let go of the viewer."""
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._unlink()
        return super().event(event)

    def _unlink(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _follow_regions(self) -> None:
        regions = self.regions.value
        self.options.line_width.visible = isinstance(regions, Shapes)
        if isinstance(regions, Labels):
            raw = source_layer(regions, input_layers(self.viewer, ImageLayer))
            self.source.value = self.source.value if raw is None else raw
        self._ask_axes()

    def _ask_axes(self) -> None:
        """Labels that were made with stated axes have answered already."""
        image, regions = self.source.value and as_image(self.source.value), self.regions.value
        if image and isinstance(regions, Labels):
            image = with_axes_of(as_image(regions), image)
        self.axes.ask_about(image)

    def _plot_selected(self) -> None:
        if (row := self.table.selected_row) is not None:
            self.plot.show_row(self.table.table, row)

    def _export_profiles(self) -> None:
        self.table.export(profiles_of(self.table.table), "profiles.csv")

    def _prepare(self) -> Task:
        source, layer = self.source.value, self.regions.value
        if source is None or layer is None:
            raise ValueError("Measuring needs an image, and a Labels or Shapes layer.")
        others = input_layers(self.viewer, ImageLayer) if self.all_channels.value else []
        typed, calls = self.options.values(source), list[dict[str, Any]]()
        channels = [as_image(each, self.axes.value) for each in channels_beside(source, others)]
        lines = line_numbers(layer) if isinstance(layer, Shapes) else []
        closed = sorted(set(range(getattr(layer, "nshapes", 0))) - set(lines))
        if closed or not lines:
            options = {"background": self.background.value, "tubes": self.tubes.value}
            calls.append({"regions": pixels_of(layer, source), **options})
        if lines:
            calls.append({"lines": drawn_lines(layer, source), "line_width": typed["line_width"]})

        def work(progress: Progress) -> list[Table]:
            several = len(channels) > 1
            image = merge_channels(list(map(lazy_if_large, channels))) if several else channels[0]
            parts = (progress.step(number, len(calls)) for number in range(len(calls)))
            return [measure(image, axes=image.axes, progress=next(parts), **c) for c in calls]

        def deliver(tables: list[Table]) -> str:
            self._unlink()
            table = tables[0] if len(tables) == 1 else Table.stacked(tables)
            self.table.show_table(table)
            self.plot.show_row(table, table.height - tables[-1].height if lines else None)
            self.profiles_button.setVisible(bool(lines))
            measured = Measured(layer, source, channels[0])
            if isinstance(layer, Labels):
                self._link = LabelsLink(self.viewer, self.table, measured)
            elif layer.nshapes == len(closed) + len(lines):
                shapes = [closed[label - 1] for label in tables[0].get("label", [])]
                shapes += [lines[line - 1] for line in tables[-1].get("line", [])]
                self._link = ShapesLink(self.viewer, self.table, measured, shapes)
            return f"Rows: {table.height}." if table.height else f"{layer.name} has no objects."

        return Task(work, deliver)
