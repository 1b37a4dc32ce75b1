"""The Denoise widget: the common form, and a view of the noise that was measured."""

from collections.abc import Hashable
from typing import Any

import napari
from magicgui import widgets
from napari.layers import Labels, Layer, Shapes

from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.gui.form import layer_choice, pixels_of, row_of
from burnish.gui.latest_job import LatestJob
from burnish.gui.noise_plot import NoisePlot
from burnish.gui.operation_widget import OperationWidget
from burnish.gui.run_panel import Task
from burnish.gui.text import StatusText
from burnish.noise.model import NoiseModel
from burnish.operations.denoise import advice_on_time
from burnish.operations.noise_map import noise_map
from burnish.operations.shared.description import description_of
from burnish.operations.shared.inputs import as_image, as_mask
from burnish.operations.shared.noise import advice_on_noise, describe_noise, fit_noise, noise_in
from burnish.workflows.partial_runs import run_on_region

_HINT_DELAY = 500  # milliseconds, so that a preview comes first


class DenoiseWidget(OperationWidget):
    """`burnish.denoise`. A model that was measured here can be kept for other runs and images."""

    operation_name = "denoise"
    suggests_time = True

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.models: list[NoiseModel] = []
        """Those on show: of the chosen layer, or the kept ones."""
        self._measured: dict[Hashable, list[NoiseModel]] = {}
        self._kept: dict[int | None, list[NoiseModel]] = {}
        self.words, self.plot = StatusText(), NoisePlot()
        where = "Draw around an even region to measure the noise there alone."
        self.even = layer_choice(
            self.viewer, Shapes, Labels, nothing="the whole image", nullable=True, tooltip=where
        )
        self.measure_button = widgets.PushButton(text="Measure noise in", tooltip=where)
        self.keep = widgets.CheckBox(
            text="Use this noise model", tooltip="Also on other images.", visible=False
        )
        self.map_button = widgets.PushButton(
            text="Add noise map", tooltip="A layer with the sigma of the noise at each pixel."
        )
        self._measuring = row_of(self.measure_button, self.even)
        self.add(self._measuring, self.words, self.plot, self.keep, self.map_button)
        self.map_button.changed.connect(lambda: self.panel.start(self._prepare_map))
        self.keep.changed.connect(self._keep_models)
        self.source.changed.connect(self._show_models)
        self.measure_button.changed.connect(lambda: self.panel.start(self._prepare_measuring))
        self.hint = StatusText()
        self.add(self.hint)
        self.hinting = LatestJob(self, self._prepare_hint, self.hint.setText, _HINT_DELAY)
        for control in (self.source, self.control("across")):
            control.changed.connect(self._hint_again)
        self.axes.when_answered(self._hint_again)
        self._hint_again()

    def chosen(self) -> tuple[Layer, dict[str, Any]]:
        """The kept model takes the place of the Noise box."""
        source, values = super().chosen()
        return source, values | ({"noise": self._models_for(source)} if self._kept else {})

    def prepare(self) -> Task:
        """After the run, show the noise that it measured."""
        task, source = super().prepare(), self.source.value

        def deliver(result: Image) -> str:
            if models := noise_in(self.operation.step_in(result)):
                self._measured[source.unique_id] = models
                self._show_models()
            return task.deliver(result)

        return task._replace(deliver=deliver)

    def measure(self, image: Image, mask: Any, values: dict[str, Any]) -> list[NoiseModel]:
        """The noise as the operation would find it. This runs off the GUI thread."""
        return [each.noise for each in fit_noise(image, mask, impulses=values["impulses"])]

    def list_layers(self) -> None:
        """The regions too."""
        super().list_layers()
        self.even.reset_choices()

    def _hint_again(self) -> None:
        self.hint.setText("")
        self.hinting.stop()
        is_unused = "T" in self.axes.value and self.control("across").value != "T"
        if is_unused and self.suggests_time:
            self.hinting.ask()

    def _prepare_hint(self) -> Task:
        image = as_image(self.source.value, self.axes.value)
        return Task(lambda _: advice_on_time(image), str)

    def _prepare_measuring(self) -> Task:
        task, is_drawn = self.for_each_channel(self._measuring_task), self.even.value is not None

        def deliver(models: Any) -> str:
            report = task.deliver(models)
            self.keep.value = self.keep.value or is_drawn
            self._keep_models()
            return report

        return task._replace(deliver=deliver)

    def _measuring_task(self) -> Task:
        source, values = super().chosen()
        image, drawn = as_image(source, values["axes"]), self.even.value
        region = values["mask"] if drawn is None else pixels_of(drawn, source)

        def deliver(models: list[NoiseModel]) -> str:
            self._measured[source.unique_id] = models
            return f"Measured the noise. {advice_on_noise(models)}".strip()

        return Task(lambda _: self.measure(image, as_mask(region, image), values), deliver)

    def _prepare_map(self) -> Task:
        source, values = self.chosen()
        image, region = as_image(source, values["axes"]), self.region(source)

        def work(progress: Progress) -> Image:
            noise = values["noise"]
            if noise is None:
                noise = self.measure(image, as_mask(values["mask"], image), values)
            settings = {"noise": noise, "mask": values["mask"], "workers": values["workers"]}
            return run_on_region(noise_map, image, settings, region, progress)

        def deliver(sigmas: Image) -> str:
            layer = description_of(noise_map).layer_for(source, sigmas)
            layer.colormap = "inferno"
            return f"Added {self.viewer.add_layer(layer).name}."

        return Task(work, deliver)

    def _keep_models(self) -> None:
        """Each channel keeps its own model, for the same channel of other images."""
        layers = filter(None, self.channels()) if self.keep.value else ()
        self._kept = {
            _channel_number(layer): self._measured[layer.unique_id]
            for layer in layers
            if layer.unique_id in self._measured
        }
        self.control("noise").enabled = not self._kept
        self._show_models()
        self.settings_changed()

    def _models_for(self, layer: Layer | None) -> list[NoiseModel]:
        if layer is None:
            return []
        if self._kept:
            return self._kept.get(_channel_number(layer)) or next(iter(self._kept.values()))
        return self._measured.get(layer.unique_id, [])

    def _show_models(self) -> None:
        self.models = self._models_for(self.source.value)
        self.words.setText(describe_noise(self.models))
        self.keep.visible = bool(self.models)
        if self.models:
            self.plot.show_model(self.models[0])
        else:
            self.plot.hide()


def _channel_number(layer: Layer) -> int | None:
    return as_image(layer).channel_place.get("number")
