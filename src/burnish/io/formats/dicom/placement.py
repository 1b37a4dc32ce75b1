"""An image's geometry as DICOM's fields."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset
from pydicom.valuerep import DSfloat

from burnish.image import Image
from burnish.io.formats.dicom.derived import item
from burnish.io.formats.dicom.layout import (
    CENTIMETRES,
    LPS_TO_RAS,
    TISSUE_2D,
    Layout,
    directions_of,
    position_of,
)
from burnish.units import factor


def decimals(values: Iterable[float]) -> list[DSfloat]:
    """Numbers within the 16 characters of a decimal string."""
    return [DSfloat(f"{value + 0:.9g}") for value in values]


def step_in(image: Image, axis: str, unit: str) -> float | None:
    """The step along an axis in some unit, if it is calibrated."""
    if axis not in image.axes:
        return None
    at = image.axes.index(axis)
    return abs(image.scale[at]) * (factor(image.units[at], unit) or 0) or None


def placements(image: Image, source: Layout | None) -> list[dict[str, Any]]:
    """The geometric fields of each frame of a TZYX(S) image. `source` has the same frames."""
    spacing = [step_in(image, axis, "millimeter") or 0 for axis in "YX"]
    plane: dict[str, Any] = {"PixelSpacing": decimals(spacing)} if all(spacing) else {}
    indices, gap = list(np.ndindex(image.shape[:2])), step_in(image, "Z", "millimeter")
    if image.affine is None and source and directions_of(source.frames[0]) is not None:
        # Uneven slices have no affine, but each keeps its own place.
        shift = np.array([image.translate[3], image.translate[2], 0]) * bool(plane)
        found = [(directions_of(frame), position_of(frame)) for frame in source.frames]
        return [
            plane | ({} if axes is None or at is None else _pose(axes, at + axes @ shift))
            for axes, at in found
        ]
    if not plane or (image.affine is None and not gap and not any(image.translate[2:4])):
        return [plane | ({"SpacingBetweenSlices": decimals([gap])[0]} if gap else {})] * len(
            indices
        )
    sizes = [factor(image.units[i], "millimeter") for i in (3, 2, 1)]
    affine = np.diag([size or sizes[0] or 1 for size in sizes] + [1]) @ image.world_affine()
    affine = affine if image.affine is None else LPS_TO_RAS @ affine
    directions = affine[:3, :2] / np.linalg.norm(affine[:3, :2], axis=0)
    if gap:
        apart = abs(float(affine[:3, 2] @ np.cross(*directions.T)))
        plane["SpacingBetweenSlices"] = plane["SliceThickness"] = decimals([apart])[0]
    return [plane | _pose(directions, (affine @ (0, 0, z, 1))[:3]) for _, z in indices]


def runs_backward(image: Image) -> bool:
    """Whether Z runs against the normal of the planes, which many readers take as its direction."""
    return bool(np.linalg.det(image.world_affine()) < 0)


def ultrasound_regions(image: Image, header: Dataset, regions: Any) -> list[Dataset]:
    """The source's regions where they still hold, and else one for the whole calibrated image."""
    down, across = (step_in(image, axis, "centimeter") for axis in "YX")
    rows, columns = image.shape[2:4]
    same_size = (header.get("Rows"), header.get("Columns")) == (rows, columns)
    deltas = [abs(region.get("PhysicalDeltaX") or 0) for region in regions]
    if same_size and regions and (across is None or np.isclose(deltas, across).any()):
        return list(regions)
    if not (down and across):
        return []
    whole = item(
        RegionSpatialFormat=TISSUE_2D,
        RegionDataType=TISSUE_2D,
        RegionFlags=0,
        RegionLocationMinX0=0,
        RegionLocationMinY0=0,
        RegionLocationMaxX1=columns - 1,
        RegionLocationMaxY1=rows - 1,
        PhysicalUnitsXDirection=CENTIMETRES,
        PhysicalUnitsYDirection=CENTIMETRES,
        PhysicalDeltaX=across,
        PhysicalDeltaY=down,
    )
    return [whole]


def _pose(directions: NDArray[Any], position: NDArray[Any]) -> dict[str, Any]:
    return {
        "ImageOrientationPatient": decimals(directions[:, :2].T.ravel()),
        "ImagePositionPatient": decimals(position),
    }
