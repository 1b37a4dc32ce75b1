"""The Deconvolve widget: the common form, the microscope's optics, and a view of the PSF."""

from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from burnish.core.arrays import Floats, is_lazy
from burnish.core.image import Image
from burnish.core.layers import image_of_layer
from burnish.core.optics import Optics
from burnish.core.regions import Region
from burnish.core.units import UNITS
from burnish.gui.form import layer_choice, row_of
from burnish.gui.latest_job import LatestJob
from burnish.gui.operation_widget import OperationWidget
from burnish.gui.optics_form import OpticsForm
from burnish.gui.plot import Plot
from burnish.gui.run_panel import Task
from burnish.gui.text import StatusText
from burnish.operations.psf_from_beads import psf_from_beads
from burnish.operations.shared.description import description_of
from burnish.operations.shared.inputs import as_image, spatial_steps
from burnish.operations.shared.psf import optics_of, psfs_for
from burnish.resolution.psf.measured import widths

_DELAY_MILLISECONDS = 200  # for typing
_SHOWN_WIDTHS = 8  # on either side of the PSF's centre
_SAMPLED, _UNSATURATED = 100_000, 0.9995  # pixels of a result, and the share to keep below white
_GAMMA = 0.35  # brings out the faint cone


class DeconvolveWidget(OperationWidget):
    """`burnish.deconvolve`."""

    operation_name = "deconvolve"

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.optics = OpticsForm(napari_viewer)
        self.words, self.plot = StatusText(), Plot("The PSF. Faint light is shown brighter.")
        self.looking: LatestJob | None = None
        super().__init__(napari_viewer)
        self.looking = LatestJob(self, self._prepare_look, self.words.setText, _DELAY_MILLISECONDS)
        self.control("psf").null_string = "computed from the optics"
        tip = "Average the single beads in a layer, and use them as the PSF."
        self.beads = layer_choice(self.viewer, ImageLayer, tooltip=tip)
        self.beads_button = widgets.PushButton(text="PSF from beads in", tooltip=tip)
        self._averaging = row_of(self.beads_button, self.beads)
        at = self.column.indexOf(self.axes.unknown) + 1
        for part in (self._averaging.native, self.plot, self.words, self.optics.native):
            self.column.insertWidget(at, part)
        self.optics.changed.connect(self.settings_changed)
        self.beads_button.changed.connect(lambda: self.panel.start(self._prepare_averaging))
        self.source.changed.connect(self.settings_changed)
        self.list_layers()
        self.settings_changed()

    def chosen(self) -> tuple[Layer, dict[str, Any]]:
        """The optics as they are typed stand in for a PSF."""
        source, values = super().chosen()
        if values["psf"] is None:
            values["psf"] = self.optics.typed_for(source)
        return source, values

    def add_result(self, source: Layer, result: Image, region: Region) -> Layer:
        """Gathered light is brighter, so the contrast limits widen to hold it."""
        layer = super().add_result(source, result, region)
        if not is_lazy(result.data):
            some = result.data.flat[:: result.data.size // _SAMPLED | 1]
            low, high = layer.contrast_limits
            layer.contrast_limits = low, np.fmax(high, np.nanquantile(some, _UNSATURATED))
        return layer

    def settings_changed(self) -> None:
        """Show the PSF again too."""
        if self.looking is None:
            return
        source = self.source.value
        self.optics.visible = source is not None and self.control("psf").value is None
        self.optics.show_for(source, self._stated(source))
        self.plot.plot(None)
        self.looking.ask()
        super().settings_changed()

    def list_layers(self) -> None:
        """The beads' menu too."""
        super().list_layers()
        self.beads.reset_choices()

    def _stated(self, source: Layer | None) -> Optics:
        try:
            return Optics() if source is None else optics_of(image_of_layer(source))[0]
        except ValueError:  # A run says what is wrong with the layer.
            return Optics()

    def _prepare_look(self) -> Task:
        source, values = self.chosen()
        image = as_image(source, values["axes"])

        def deliver(found: tuple[str, list[Floats], Any]) -> str:
            axes, (psf, *_), _ = found
            steps, unit = spatial_steps(image, [image.axes.index(axis) for axis in axes])
            symbol, sizes = (
                UNITS[unit].symbol if unit else "pixels",
                np.multiply(widths(psf), steps),
            )
            self.plot.plot(partial(_draw, psf, steps, symbol))
            deep = f" and {sizes[0]:.2g} {symbol} deep" if psf.ndim == 3 else ""
            return f"A point is blurred to {sizes[-1]:.2g} {symbol} wide{deep}."

        return Task(lambda _: psfs_for(image, values["psf"]), deliver)

    def _prepare_averaging(self) -> Task:
        if (beads := self.beads.value) is None:
            raise ValueError("There is no image layer. Open an image of beads first.")
        image, averaging = image_of_layer(beads), description_of(psf_from_beads)

        def deliver(psf: Image) -> str:
            layer = self.viewer.add_layer(averaging.layer_for(beads, psf))
            layer.visible, self.control("psf").value = False, layer
            return f"Added {layer.name}. {averaging.report(psf)}"

        return Task(lambda progress: psf_from_beads(image, progress=progress), deliver)


def _draw(psf: Floats, steps: tuple[float, ...], unit: str, axes: Any) -> None:
    """A volume from the side, or a plane from above."""
    section = psf[:, psf.shape[1] // 2] if psf.ndim == 3 else psf
    down, across = np.array(section.shape) / 2 * (steps[0], steps[-1])
    axes.imshow(section**_GAMMA, "inferno", extent=(-across, across, down, -down))
    shown = min(across, _SHOWN_WIDTHS * max(np.multiply(widths(psf), steps)))
    vertical = "Z" if psf.ndim == 3 else "Y"
    axes.set(xlim=(-shown, shown), xlabel=f"X ({unit})", ylabel=f"{vertical} ({unit})")
