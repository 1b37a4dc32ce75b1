"""What a figure shows, apart from where on the page: each panel's picture, and the profiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Doubles
from burnish.core.image import Image
from burnish.workflows.figures.display import Display, Picture, paint_labels
from burnish.workflows.figures.field import FieldOfView
from burnish.workflows.figures.panels import Panel, Shown

Planes = Mapping[Shown, Image]
"""The slice of each image that one frame shows."""

_OUTLINE = (255, 215, 0)  # gold, which no channel has by default


@dataclass(frozen=True)
class Scene:
    """All that stays the same from frame to frame. Places are in the world."""

    rows: Sequence[Sequence[Panel]]
    windows: Sequence[tuple[Display, Sequence[Shown]]]
    """Each display, and the images that share it."""
    field: FieldOfView
    unit: str
    """The symbol of the unit of lengths."""
    unit_size: float
    """How long that unit is in the world."""
    inset: FieldOfView | None
    line: Doubles | None
    outlines: Shown | None
    visible: Image | None
    """The scanned area, where all around it is blanked."""
    sides: tuple[str, str] | None
    """Those of the patient, at the left and the right of a panel."""

    def picture(
        self, panel: Panel, planes: Planes, field: FieldOfView, shape: Sequence[int], pen: int
    ) -> Picture:
        """A panel's colours on a grid over a field, with outlines that are `pen` pixels wide."""
        light = np.zeros((*shape, 3), np.uint16)
        for part in panel.parts:
            pixels = field.sampled(planes[part], shape)
            display = next((shared for shared, group in self.windows if part in group), None)
            light += display.paint(pixels) if display else paint_labels(pixels)
        if self.visible is not None:
            light[~field.sampled(self.visible, shape)] = 0
        if self.outlines is not None:
            labels = field.sampled(planes[self.outlines], shape)
            nearby = (
                ndimage.minimum_filter(labels, pen + 1),
                ndimage.maximum_filter(labels, pen + 1),
            )
            light[nearby[0] != nearby[1]] = _OUTLINE
        return light.clip(0, 255).astype(np.uint8)
