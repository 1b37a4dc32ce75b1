"""Which plane of the images a figure shows, and which way up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from burnish.core import anatomy
from burnish.core.arrays import Doubles
from burnish.core.image import Image


@dataclass(frozen=True)
class View:
    """The axes that run down and across a panel, and those of them that are mirrored."""

    axes: str = "YX"
    mirrored: str = ""

    @classmethod
    def of(cls, image: Image, plane: str) -> Self:
        """A medical image lies as radiologists see it. `plane` is auto, a name, or two letters."""
        steps = anatomy.steps_in_patient(image)
        if plane == "auto" and steps is None:
            return cls()
        if plane.isupper():
            if not set(plane) | {"Y"} <= set(image.axes):
                raise ValueError(f"There is no plane {plane} among the axes {image.axes}.")
            shown = image.axes.index(plane[0]), image.axes.index(plane[1])
        elif steps is None:
            raise ValueError(
                f"The image does not say which way the patient lies, so it has no {plane} plane. "
                "Name its axes instead, as in ZX."
            )
        else:
            letters = "YX" if plane == "auto" else "ZYX"
            if not set(letters) <= set(image.axes):
                raise ValueError("The image is one slice, so it has no other planes.")
            planes = [each for each in anatomy.VIEWS if plane in ("auto", each)]
            shown = anatomy.nearest_view(steps, planes, [*map(image.axes.index, letters)])
        against = (
            at for at in shown if steps is not None and not anatomy.runs_as_viewed(steps[:, at])
        )
        return cls(*("".join(image.axes[at] for at in some) for some in (shown, against)))

    def turned(self, image: Image) -> Image:
        """The same pixels, with the axes on show called Y and X, and running as they are shown."""
        if self == View():
            return image
        if not set(self.axes) <= set(image.axes):
            raise ValueError(f"An image with the axes {image.axes} has no plane {self.axes}.")
        signs = np.array([-1 if axis in self.mirrored else 1 for axis in image.axes])
        (hidden,) = set("ZYX") - set(self.axes)
        return replace(
            image,
            axes=image.axes.translate(str.maketrans(self.axes + hidden, "YXZ")),
            scale=tuple(signs * image.scale),
            translate=tuple(signs * image.translate),
            affine=None,
        )

    def down_and_across(self, points: Doubles) -> Doubles:
        """Points that are given in the order Z, Y, X, as rows and columns of a panel."""
        return points if self.axes in ("YX", "ZX", "ZY") else points[:, ::-1]

    def sides(self, images: Sequence[Image]) -> tuple[str, str] | None:
        """The patient's sides at a panel's left and right, if all the images agree on them."""
        found, sign = set[tuple[str, str] | None](), -1 if self.axes[1] in self.mirrored else 1
        for image in images:
            if (steps := anatomy.steps_in_patient(image)) is not None:
                right = sign * steps[:, image.axes.index(self.axes[1])]
                found.add((anatomy.side_name(-right), anatomy.side_name(right)))
            elif not image.is_labels:
                found.add(None)
        return found.pop() if len(found) == 1 else None
