"""The Segment widget. It keeps the decomposition, so that the threshold answers at once."""

from typing import Any, NamedTuple

import napari
from magicgui import widgets
from napari.layers import Labels

from burnish.core.image import Image
from burnish.core.layers import image_of_layer, layer_like, layer_metadata
from burnish.core.progress import Progress
from burnish.gui.form import row_of
from burnish.gui.latest_job import LatestJob
from burnish.gui.operation_widget import OperationWidget
from burnish.gui.run_panel import Task
from burnish.io.spilling import computed, lazy_if_large
from burnish.operations.edges import edges
from burnish.operations.segment import Segmentation
from burnish.operations.separate import decompose
from burnish.operations.shared.foreground import Labelling
from burnish.workflows.partial_runs import cropped_call

_EXTRAS = ("background", "foreground", "edges")


class _LastRun(NamedTuple):
    stages: Segmentation
    layer: Labels


class SegmentWidget(OperationWidget):
    """`burnish.segment`, with the background, the foreground and the edges on request."""

    operation_name = "segment"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._last: _LastRun | None = None
        self.extras = {
            name: widgets.CheckBox(
                text=name.capitalize(), tooltip=f"Add the {name} as a layer too."
            )
            for name in _EXTRAS
        }
        self._extras_row = row_of(*self.extras.values())
        self.column.insertWidget(1, self._extras_row.native)
        self.relabelling = LatestJob(self, self._prepare_relabelling, self.panel.say, delay=0)
        self.slider = self.control("threshold_factor")
        for slider in (self.slider, self.control("split_strength")):
            slider.changed.connect(self._relabel)
        self.source.changed.connect(self._forget)

    def prepare(self) -> Task:
        """Decompose, label, and keep the decomposition."""
        (source, values), wanted = self.chosen(), [n for n, box in self.extras.items() if box.value]
        image, region = image_of_layer(source), self.region(source)
        self._forget()

        def work(progress: Progress) -> tuple[Segmentation, dict[str, Image]]:
            given, settings = cropped_call(lazy_if_large(image), values, region)
            stages = Segmentation(given, progress=progress.part(0, 0.7), **settings)
            labels = stages.labels(progress=progress.part(0.7, 0.9))
            found = self.operation.step_in(labels)["measured"]
            extras = _extras(given, settings | found, wanted, progress.part(0.9, 1))
            return stages, extras | {"labels": labels}

        def deliver(outcome: tuple[Segmentation, dict[str, Image]]) -> str:
            stages, results = outcome
            for name, result in results.items():
                layer = self.viewer.add_layer(layer_like(source, result, name, same_values=False))
            self._last = _LastRun(stages, layer)
            layer.events.paint.connect(self._forget)  # The slider would undo the painting.
            return f"Added {layer.name}. {self.operation.report(results['labels'])}"

        return Task(work, deliver)

    def list_layers(self) -> None:
        """The decomposition goes with its labels."""
        super().list_layers()
        if self._last and self._last.layer not in self.viewer.layers:
            self._forget()

    def _forget(self) -> None:
        self.relabelling.stop()
        self._last = None

    def _relabel(self) -> None:
        if self._last:
            self.forecast.stop()
            self.relabelling.ask()

    def _prepare_relabelling(self) -> Task:
        if (last := self._last) is None:
            raise ValueError("Press Segment first.")
        values = self.chosen()[1]
        changes = {name: values[name] for name in Labelling._fields}

        def deliver(labels: Image) -> str:
            last.layer.data = labels.data
            last.layer.metadata = last.layer.metadata | layer_metadata(labels)
            return self.operation.report(labels)

        return Task(lambda progress: last.stages.labels(progress=progress, **changes), deliver)


def _extras(
    given: Image, values: dict[str, Any], wanted: list[str], progress: Progress
) -> dict[str, Image]:
    common = {name: values[name] for name in ("mask", "axes", "workers")}
    common["progress"] = progress
    found: dict[str, Image] = {}
    if {"background", "foreground"} & set(wanted):
        parts = decompose(given, polarity=values["polarity"], size=values["size"], **common)
        found |= parts._asdict()
    if "edges" in wanted:
        found["edges"] = edges(given, **common)
    return {name: computed(found[name], progress, values["workers"]) for name in wanted}
