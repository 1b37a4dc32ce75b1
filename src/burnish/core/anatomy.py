"""Which way a patient lies, and how radiologists look at one. Vectors are RAS+."""

import itertools
from collections.abc import Iterable
from typing import Literal

import numpy as np

from burnish.core.geometry import Matrix
from burnish.core.image import Image

Plane = Literal["axial", "coronal", "sagittal"]

LEFT, POSTERIOR, INFERIOR = -np.eye(3)
VIEWS: dict[Plane, tuple[Matrix, Matrix]] = {
    "axial": (POSTERIOR, LEFT),
    "coronal": (INFERIOR, LEFT),
    "sagittal": (INFERIOR, POSTERIOR),
}
"""Where down and right on the screen lead in the patient."""

_LETTERS = ("LR", "PA", "IS")
_OBLIQUE = np.sin(np.radians(22.5))  # Halfway to the diagonal, a direction gains a second letter.


def steps_in_patient(image: Image) -> Matrix | None:
    """A column for each axis but S: one step along it, in the patient. None if that is in doubt."""
    axes = image.axes.removesuffix("S")
    # Readers put X last, so other axes were stated since. Saving takes a negative scale as a
    # correction of the affine, where the screen takes it as a mirror.
    if not image.is_oriented or not axes.endswith("YX") or "A" in axes or min(image.scale) < 0:
        return None
    steps = dict(zip("XYZ", image.world_affine()[:3, :3].T, strict=True))
    return np.transpose([steps.get(axis, np.zeros(3)) for axis in axes])


def side_name(direction: Matrix) -> str:
    """The side of the patient that a direction leads to, the main one first.

    Examples
    --------
    >>> side_name(LEFT), side_name(np.array([0.5, 0, 0.9])), side_name(np.zeros(3))
    ('L', 'SR', '')
    """
    sizes = np.abs(direction)
    marked = [at for at in np.argsort(-sizes) if sizes[at] > _OBLIQUE * np.linalg.norm(direction)]
    return "".join(_LETTERS[at][int(direction[at] > 0)] for at in marked)


def nearest_view(steps: Matrix, planes: Iterable[Plane], among: list[int]) -> tuple[int, int]:
    """Among some axes, the two that best run down and across one of these planes."""
    cosines = steps / np.maximum(np.linalg.norm(steps, axis=0), np.finfo(float).tiny)

    def fit(view: tuple[Plane, int, int]) -> float:
        plane, *axes = view
        return float(np.abs(np.diag(np.array(VIEWS[plane]) @ cosines[:, axes])).sum())

    pairs = list(itertools.permutations(among, 2))
    return max(((plane, down, right) for plane in planes for down, right in pairs), key=fit)[1:]


def runs_as_viewed(direction: Matrix) -> bool:
    """Whether a direction leads to the left, back or feet, as down and right do in every view."""
    return bool(direction[np.abs(direction).argmax()] <= 0)
