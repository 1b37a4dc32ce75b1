"""Real values as DICOM's integers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from burnish.arrays import Array
from burnish.image import Image
from burnish.io.conversion import Summary
from burnish.io.export import Export
from burnish.io.formats.dicom.placement import decimals

_TYPES = (np.uint8, np.uint16, np.int16)
_RESCALED = ("CT", "MR", "PT")


@dataclass(frozen=True)
class Encoding:
    """A TZYX(S) image's computed values, and how they are stored."""

    values: Array
    dtype: np.dtype[Any]
    span: tuple[float, float]
    rescale: tuple[float, float] = (1, 0)

    def frame(self, index: tuple[int, ...]) -> bytes:
        """One frame's stored bytes."""
        (slope, intercept), values = self.rescale, self.values[index]
        if self.rescale != (1, 0):
            values = np.rint((values.astype(float) - intercept) / slope)
        return bytes(values.astype(self.dtype.newbyteorder("<")).tobytes())

    def pixel_fields(self, inverted: bool) -> dict[str, Any]:
        """The fields that say how to read `frame`."""
        bits, grey = 8 * self.dtype.itemsize, "MONOCHROME1" if inverted else "MONOCHROME2"
        colour = {
            "SamplesPerPixel": 3,
            "PhotometricInterpretation": "RGB",
            "PlanarConfiguration": 0,
        }
        return {
            "Rows": self.values.shape[2],
            "Columns": self.values.shape[3],
            "BitsAllocated": bits,
            "BitsStored": bits,
            "HighBit": bits - 1,
            "PixelRepresentation": int(self.dtype.kind == "i"),
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": grey,
        } | (colour if self.values.ndim == 5 else {})

    def rescale_fields(self, modality: str | None, unit: str | None) -> dict[str, Any]:
        """Slope and intercept, where there are any or the modality expects them."""
        if self.values.ndim == 5 or (self.rescale == (1, 0) and modality not in _RESCALED):
            return {}
        slope, intercept = decimals(self.rescale)
        unit = unit or ("HU" if modality == "CT" else "US")
        return {"RescaleSlope": slope, "RescaleIntercept": intercept, "RescaleType": unit}


def encode(image: Image, export: Export, modality: str | None) -> Encoding:
    """Compute the image. Pictures take their source's integer type, and measurements a slope."""
    dtype, colour = export.dtype, "S" in image.axes
    if dtype is not None and dtype not in _TYPES:
        raise ValueError(f"DICOM holds uint8, uint16 or int16, not {dtype}. Leave out the dtype.")
    own = np.dtype(image.source_dtype if image.dtype.kind == "f" else export.type_for(image))
    is_picture = colour or (modality not in (*_RESCALED, None)) or image.dtype.kind != "f"
    if dtype is None and is_picture and own in _TYPES:
        dtype = own
    if dtype is None and colour:
        raise ValueError(f"Colour DICOM holds integers, not {own}. Ask for uint8 as the dtype.")
    values, summary = export.scratch(image, dtype or np.result_type(image.dtype, np.float32))
    span = summary.low, summary.high
    if dtype is not None:
        return Encoding(values, dtype, span)
    if summary.not_finite:
        raise ValueError(f"DICOM cannot hold the {summary.not_finite:,} NaN or infinite pixels.")
    if summary.whole and span[0] >= -(2**15) and span[1] < 2**15 and modality in _RESCALED:
        return Encoding(values, np.dtype(np.int16), span)
    if image.is_labels and span[1] - span[0] >= 2**16:
        raise ValueError("DICOM cannot hold more than 65,535 labels. Write a TIFF.")
    return Encoding(values, np.dtype(np.uint16), span, _rescale(summary))


def _rescale(summary: Summary) -> tuple[float, float]:
    """The finest round slope with which 16 bits span the values."""
    # The intercept is written with nine digits, and must not round above the least value.
    least = max((summary.high - summary.low) / 65000, abs(summary.low) * 1e-7, 1e-30)
    if summary.whole and least <= 1:
        return 1, 0 if summary.low >= 0 and summary.high < 2**16 else summary.low
    decade = 10.0 ** math.floor(math.log10(least))
    slope = next(decade * digit for digit in (1, 2, 5, 10) if decade * digit >= least)
    written = decimals([slope, math.floor(summary.low / slope) * slope])
    return float(written[0]), float(written[1])
