"""An image's geometry as DICOM's fields."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset
from pydicom.valuerep import DSfloat

from burnish.core.geometry import split_affine
from burnish.core.image import Image
from burnish.core.units import factor
from burnish.io.formats.dicom.derived import item
from burnish.io.formats.dicom.frames import DicomFrame
from burnish.io.formats.dicom.layout import (
    CENTIMETRES,
    LPS_TO_RAS,
    TISSUE_2D,
    FrameLayout,
    directions_of,
    position_of,
)


def decimals(values: Iterable[float]) -> list[DSfloat]:
    """Numbers within the 16 characters of a decimal string."""
    return [DSfloat(f"{value + 0:.9g}") for value in values]


def step_in(image: Image, axis: str, unit: str) -> float | None:
    """The step along an axis in some unit, if it is calibrated."""
    if axis not in image.axes:
        return None
    at = image.axes.index(axis)
    return abs(image.scale[at]) * (factor(image.units[at], unit) or 0) or None


def placements(image: Image, source: FrameLayout | None) -> list[dict[str, Any]]:
    """The geometric fields of each frame of a TZYX(S) image. `source` has the same frames."""
    if image.is_oriented:
        return _in_the_patient(image, source.slice_offsets if source else None)
    plane, gap = (
        _pixel_size(image, source.frames[0] if source else None),
        step_in(image, "Z", "millimeter"),
    )
    if source and image.affine is None and not any(image.translate[2:4]):
        # Frames that make no volume, such as a localizer's, each keep their own place.
        found = [(directions_of(frame), position_of(frame)) for frame in source.frames]
        if all(axes is not None and at is not None for axes, at in found):
            return [plane | _pose(axes, at) for axes, at in found]  # type: ignore[arg-type]
    slices = {"SpacingBetweenSlices": decimals([gap])[0]} if gap else {}
    return [plane | slices] * (image.shape[0] * image.shape[1])


def _in_the_patient(image: Image, slice_offsets: NDArray[Any] | None) -> list[dict[str, Any]]:
    """An affine without a unit is in millimetres, as NIfTI and DICOM both have it."""
    affine = LPS_TO_RAS @ image.world_affine()
    affine[:3] *= factor(image.units[3], "millimeter") or 1
    directions, steps, _ = split_affine(affine)
    if abs(directions[:, 0] @ directions[:, 1]) > 1e-3:
        raise ValueError("DICOM cannot hold rows and columns that are sheared. Write NIfTI.")
    plane: dict[str, Any] = {"PixelSpacing": decimals(steps[1::-1])}
    corners = affine[:3, 3] + np.outer(range(image.shape[1]), affine[:3, 2])
    if slice_offsets is None:
        apart = abs(float(affine[:3, 2] @ np.cross(*directions.T[:2])))
        plane["SpacingBetweenSlices"] = plane["SliceThickness"] = decimals([apart])[0]
    else:
        corners += slice_offsets @ directions.T
    return [plane | _pose(directions, corner) for corner in corners] * image.shape[0]


def _pixel_size(image: Image, source: DicomFrame | None) -> dict[str, Any]:
    """A radiograph has a size at its detector, and perhaps another at the patient."""
    down, across = (step_in(image, axis, "millimeter") for axis in "YX")
    if not (down and across):
        ratio = Fraction(abs(image.scale[2] / image.scale[3])).limit_denominator(10_000)
        return {} if ratio in (0, 1) else {"PixelAspectRatio": list(ratio.as_integer_ratio())}
    fields = {"PixelSpacing": decimals([down, across])}
    detector = source.numbers("ImagerPixelSpacing", 2) if source else None
    if source is None or detector is None or detector.min() <= 0:
        return fields
    patient = source.numbers("PixelSpacing", 2)
    if patient is None or patient.min() <= 0:
        return {"ImagerPixelSpacing": fields["PixelSpacing"]}
    return fields | {"ImagerPixelSpacing": decimals(detector / patient * (down, across))}


def runs_backward(image: Image) -> bool:
    """Whether Z runs against the normal of the planes, which many readers take as its direction."""
    return image.is_oriented and bool(np.linalg.det(image.world_affine()) < 0)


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
