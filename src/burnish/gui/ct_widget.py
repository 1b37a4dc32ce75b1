"""The Reconstruct widget: from raw projections to slices, after trials on one row."""

from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Layer

from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.gui.form import row_of
from burnish.gui.operation_widget import OperationWidget
from burnish.gui.run_panel import Task
from burnish.gui.text import cost_text
from burnish.operations.ct.sinograms import Sinograms
from burnish.operations.shared.inputs import as_image
from burnish.workflows.ct_trials import RowTrials

_SCOPE = "For parallel and fan beams. Cone beam is not covered."


class ReconstructWidget(OperationWidget):
    """`burnish.ct.process`."""

    operation_name = "ct.process"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._trials: list[Layer] = []
        self.row = widgets.LineEdit(tooltip="The detector row to try.")
        self.row.native.setPlaceholderText("middle")
        actions: dict[str, tuple[Callable[[], Task], str]] = {
            "Try row": (self._prepare_row, "One slice, without and with denoising, side by side."),
            "Sweep centre": (self._prepare_sweep, "One slice at many centres, to choose by eye."),
            "Show stripes": (self._prepare_stripes, "What the stripe filter takes from one row."),
        }
        self.buttons = {
            t: widgets.PushButton(text=t, tooltip=tip) for t, (_, tip) in actions.items()
        }
        for title, (prepare, _) in actions.items():
            self.buttons[title].changed.connect(lambda _, p=prepare: self.panel.start(p))
        first, *others = self.buttons.values()
        self._rows = row_of(first, self.row), row_of(*others)
        for place, row in enumerate(self._rows, 2):
            self.column.insertWidget(place, row.native)
        self.scope.hide()
        self.try_button.hide()
        self.cost.setText(_SCOPE)
        self._sweep: tuple[Layer, list[float]] | None = None
        self.viewer.dims.events.point.connect(self._follow_sweep)
        self.source.changed.connect(self._forget_scan)

    def prepare(self) -> Task:
        """The trials make way for the result."""
        task, source = super().prepare(), self.source.value

        def deliver(result: Image) -> str:
            self._show(source, {})
            report = task.deliver(result)
            self._look_at(self.viewer.layers[-1:])
            return report

        return task._replace(deliver=deliver)

    def _forget_scan(self) -> None:
        self.control("center").value = self.control("tilt").value = ""
        self.cost.setText(_SCOPE)

    def _frozen(self) -> tuple[Layer, RowTrials]:
        source, values = self.chosen()
        self.operation.check(values)
        image, text = as_image(image_of_layer(source), values["axes"]), self.row.value.strip()
        if text and not text.isdecimal():
            raise ValueError(f"The row to try must be a whole number, not {text!r}.")
        row = int(text) if text else len(Sinograms.of(image).stack) // 2
        return source, RowTrials(image, row, values)

    def _prepare_row(self) -> Task:
        source, trials = self._frozen()

        def deliver(outcome: tuple[dict[str, Image], tuple[float, int]]) -> str:
            slices, cost = outcome
            plain, denoised = slices.values()
            beside = np.add(plain.translate, (0, plain.shape[1] * plain.scale[1]))
            moved = denoised.with_geometry(denoised.scale, beside.tolist())
            left, right = self._show(source, dict(zip(slices, (plain, moved), strict=True)))
            right.contrast_limits = left.contrast_limits
            self.cost.setText(f"{cost_text(*cost)} for all rows.")
            return f"Without denoising on the left. {self.operation.report(denoised)}"

        return Task(trials.with_and_without_denoising, deliver)

    def _prepare_sweep(self) -> Task:
        source, trials = self._frozen()

        def deliver(sweep: Image) -> str:
            (layer,) = self._show(source, {"centres": sweep})
            centres = sweep.translate[0] + sweep.scale[0] * np.arange(sweep.shape[0])
            layer.scale, layer.translate = (1, *layer.scale[1:]), (0, *layer.translate[1:])
            self._sweep = layer, centres.tolist()
            self.viewer.dims.set_point(-3, len(centres) // 2)
            self._follow_sweep()
            if trials.tilt:  # A centre that is given holds for all rows, unless the tilt is too.
                self.control("tilt").value = f"{trials.tilt:.5g}"
            return "Move the slider under the image to the sharpest slice. Center follows it."

        return Task(trials.sweep, deliver)

    def _prepare_stripes(self) -> Task:
        source, trials = self._frozen()

        def deliver(removed: Image) -> str:
            self._show(source, {"stripes": removed})
            return f"The stripes reach {np.abs(removed.data).max():.3g} in the line integrals."

        return Task(trials.stripes, deliver)

    def _show(self, source: Layer, results: dict[str, Image]) -> list[Layer]:
        """Replace the last trial's layers."""
        self._sweep = None
        for layer in self._trials:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
        made = (
            self.operation.layer_for(source, result, suffix) for suffix, result in results.items()
        )
        self._trials = list(map(self.viewer.add_layer, made))
        source.visible = False  # Projections and slices share no space.
        self._look_at(self._trials)
        return self._trials

    def _look_at(self, layers: Any) -> None:
        if not layers:
            return
        corners = np.concatenate([layer.extent.world[:, -2:] for layer in layers])
        if layers[0].ndim == 3:
            self.viewer.dims.set_point(-3, layers[0].extent.world[:, 0].mean())
        camera, room = self.viewer.scene.camera, self.viewer.canvas.viewbox_size(self.viewer.layers)
        camera.center = (corners.min(0) + corners.max(0)) / 2
        camera.zoom = 0.95 * np.min(room / np.ptp(corners, axis=0))

    def _follow_sweep(self) -> None:
        if self._sweep and self._sweep[0] in self.viewer.layers:
            centres = self._sweep[1]
            index = int(np.clip(round(self.viewer.dims.point[-3]), 0, len(centres) - 1))
            self.control("center").value = f"{centres[index]:.2f}"
