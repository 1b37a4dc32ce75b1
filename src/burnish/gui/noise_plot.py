"""A small plot of noise level against intensity."""

from functools import partial
from typing import Any

import numpy as np

from burnish.gui.plot import COLOURS, Plot
from burnish.noise.model import NoiseModel


class NoisePlot(Plot):
    """The measured points, and the curve that was fitted to them."""

    def __init__(self) -> None:
        super().__init__("The noise's sigma against intensity: measured points and fitted curve.")
        self.model: NoiseModel | None = None

    def show_model(self, model: NoiseModel) -> None:
        """Plot a model, if it was measured."""
        self.model = model
        self.plot(partial(_draw, model) if model.points else None)


def _draw(model: NoiseModel, axes: Any) -> None:
    intensities, sigmas = np.transpose(model.points)
    margin = 0.04 * np.ptp(intensities) or sigmas[0]
    curve = np.linspace(intensities[0] - margin, intensities[-1] + margin, 80)
    axes.plot(intensities, sigmas, ".", color=axes.xaxis.label.get_color())
    axes.plot(curve, model.level(curve), color=COLOURS[0])
    axes.update_datalim([(curve[0], 0)])
    axes.set(xlabel="Intensity", ylabel="Noise (sigma)", ylim=(0, None))
