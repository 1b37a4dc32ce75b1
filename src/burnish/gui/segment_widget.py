"""The Segment widget. It keeps the decomposition, so that the threshold answers at once."""

from dataclasses import replace
from typing import Any, NamedTuple

import napari
from magicgui import widgets
from napari.layers import Labels, Layer

from burnish.core.image import Image
from burnish.core.layers import image_of_layer, layer_like, layer_metadata
from burnish.core.progress import ProgressCallback
from burnish.gui.form import row_of
from burnish.gui.latest import Latest
from burnish.gui.operation_widget import OperationWidget
from burnish.gui.run_panel import Task
from burnish.gui.spill import computed, lazy_if_large
from burnish.operations.crop import cropped_call
from burnish.operations.decompose import decompose
from burnish.operations.inputs import as_image
from burnish.operations.lineage import with_lineage
from burnish.operations.segment import Foreground
from burnish.operations.stages import as_progress
from burnish.operations.views import edges

_MOST_FACTOR = 3  # of the threshold that was found


class _Kept(NamedTuple):
    foreground: Foreground
    given: Image
    source: Layer
    layer: Labels


class SegmentWidget(OperationWidget):
    """`burnish.segment`, with the background, the foreground and the edges on request."""

    operation_name, previews = "segment", "local"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._kept: _Kept | None = None
        self.extras = {
            name: widgets.CheckBox(
                text=name.capitalize(), tooltip=f"Add the {name} as a layer too."
            )
            for name in ("background", "foreground", "edges")
        }
        self._extras_row = row_of(*self.extras.values())
        self.column.insertWidget(1, self._extras_row.native)
        self.slider = widgets.FloatSlider(
            label="Threshold ×",  # noqa: RUF001
            tooltip="Times the threshold that was found. The labels follow at once.",
            value=1,
            min=0.05,
            max=_MOST_FACTOR,
            step=0.01,
        )
        self._tuning = widgets.Container(widgets=[self.slider], visible=False)
        self._tuning.margins = (0, 0, 0, 0)
        self.add(self._tuning)
        self.relabelling = Latest(self, self._prepare_relabelling, self.panel.say, delay=0)
        self.slider.changed.connect(self.relabelling.ask)

    def prepare(self) -> Task:
        """Decompose, label, and keep the decomposition."""
        (source, values), wanted = self.chosen(), [n for n, box in self.extras.items() if box.value]
        self.operation.check(values)
        whole, region = image_of_layer(source), self.region(source)
        self._forget()

        def work(progress: ProgressCallback) -> tuple[Foreground, Image, dict[str, Image]]:
            given, settings = cropped_call(lazy_if_large(whole), values, region)
            stages = [
                as_progress(progress, start, stop)
                for start, stop in ((0, 0.7), (0.7, 0.9), (0.9, 1))
            ]
            kept = _decomposed(given, settings, stages[0] or progress)
            results = {"labels": _labelled(kept, given, settings, stages[1])}
            return kept, given, _extras(given, settings, wanted, stages[2] or progress) | results

        def deliver(outcome: tuple[Foreground, Image, dict[str, Image]]) -> str:
            kept, given, results = outcome
            for name, result in results.items():
                layer = self.viewer.add_layer(layer_like(source, result, name))
            self._kept = _Kept(kept, given, source, layer)
            layer.events.paint.connect(self._forget)  # The slider would undo the painting.
            with self.slider.changed.blocked():
                self.slider.value = (values["threshold"] or kept.thresholds[0]) / kept.thresholds[0]
            self._tuning.show()
            return f"Added {layer.name}. {self.operation.report(results['labels'])}"

        return Task(work, deliver)

    def list_layers(self) -> None:
        """The decomposition goes with its labels."""
        super().list_layers()
        if self._kept and self._kept.layer not in self.viewer.layers:
            self._forget()

    def _forget(self) -> None:
        self.relabelling.stop()
        self._kept = None
        self._tuning.hide()

    def _prepare_relabelling(self) -> Task:
        if (kept := self._kept) is None:
            raise ValueError("Press Segment first.")
        threshold = float(f"{self.slider.value * kept.foreground.thresholds[0]:.4g}")
        self.control("threshold").value = f"{threshold:g}"
        self.forecast.stop()
        values = self.form.values(kept.source) | self.advanced.values(kept.source)
        self.operation.check(values)

        def deliver(labels: Image) -> str:
            kept.layer.data = labels.data
            kept.layer.metadata = kept.layer.metadata | layer_metadata(labels)
            return self.operation.report(labels)

        return Task(
            lambda progress: _labelled(kept.foreground, kept.given, values, progress), deliver
        )


def _decomposed(given: Image, values: dict[str, Any], progress: ProgressCallback) -> Foreground:
    polarity, size, denoise, mask, workers = map(
        values.get, ("polarity", "size", "denoise", "mask", "workers")
    )
    image = as_image(given, values["axes"])
    kept = Foreground.of(image, str(polarity), size, bool(denoise), mask, workers, progress)
    maps = Image(kept.maps, "Q" + kept.grey.axes)
    return replace(kept, maps=computed(maps, progress, workers, counts_itself=False).data)


def _labelled(
    kept: Foreground, given: Image, values: dict[str, Any], progress: ProgressCallback | None
) -> Image:
    settings = {
        name: values[name] for name in ("threshold", "min_size", "split", "output", "workers")
    }
    labels = kept.labels(**settings, progress=progress)
    return with_lineage(labels, as_image(given, values["axes"]), given)


def _extras(
    given: Image, values: dict[str, Any], wanted: list[str], progress: ProgressCallback
) -> dict[str, Image]:
    common = {name: values[name] for name in ("mask", "axes", "workers")}
    found: dict[str, Image] = {}
    if {"background", "foreground"} & set(wanted):
        parts = decompose(
            given, polarity=values["polarity"], size=values["size"], progress=progress, **common
        )
        found |= parts._asdict()
    if "edges" in wanted:
        found["edges"] = edges(given, progress=progress, **common)
    return {name: computed(found[name], progress, values["workers"]) for name in wanted}
