"""Real values as DICOM's integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from burnish.core.arrays import Array
from burnish.core.image import Image
from burnish.io.conversion import ValueSummary
from burnish.io.export import Export
from burnish.io.formats.dicom.classes import TYPES, StorageClass
from burnish.io.formats.dicom.placement import decimals

_QUANTITATIVE = ("CT", "MR", "PT")  # Their values are measurements, which other pictures' are not.
_SPAN_LEVELS = 65000  # A little under 2**16, which leaves room to round the intercept down.
_MIN_LEVELS = 50  # With fewer, rounding to whole numbers would show.


@dataclass(frozen=True)
class PixelEncoding:
    """A TZYX(S) image's computed values, and how they are stored."""

    kind: StorageClass
    values: Array
    dtype: np.dtype[Any]
    span: tuple[float, float]
    rescale: tuple[float, float] = (1, 0)

    def frame(self, index: tuple[int, ...]) -> bytes:
        """One frame's stored bytes."""
        (slope, intercept), values = self.rescale, self.values[index]
        if self.rescale != (1, 0) or values.dtype.kind == "f":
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
        """Slope and intercept, where there are any or the class expects them."""
        is_expected = self.kind.rescale != "none" and modality in _QUANTITATIVE
        if self.values.ndim == 5 or (self.rescale == (1, 0) and not is_expected):
            return {}
        slope, intercept = decimals(self.rescale)
        unit = unit or ("HU" if modality == "CT" else "US")
        return {"RescaleSlope": slope, "RescaleIntercept": intercept, "RescaleType": unit}


def encode(
    image: Image, export: Export, modality: str | None, kinds: Sequence[StorageClass]
) -> PixelEncoding:
    """Compute the image, for the first class that can hold it.

    Pictures take their source's integer type, and measurements a slope where the class has one.
    """
    dtype, colour = export.dtype, "S" in image.axes
    if dtype is not None and dtype not in TYPES:
        raise ValueError(f"DICOM holds uint8, uint16 or int16, not {dtype}. Leave out the dtype.")
    own = np.dtype(image.source_dtype if image.dtype.kind == "f" else export.type_for(image))
    is_picture = colour or (modality not in (*_QUANTITATIVE, None)) or image.dtype.kind != "f"
    if dtype is None and is_picture and own in TYPES:
        dtype = own
    if colour and not any(dtype in kind.types for kind in kinds if dtype):
        raise ValueError(
            f"This colour DICOM cannot hold {dtype or own}. Ask for uint8 as the dtype."
        )
    values, summary = export.scratch(image, dtype or np.result_type(image.dtype, np.float32))
    span = summary.low, summary.high
    if dtype is not None:
        span = tuple(np.clip(span, np.iinfo(dtype).min, np.iinfo(dtype).max).tolist())
        if fitting := [kind for kind in kinds if dtype in kind.types]:
            return PixelEncoding(fitting[0], values, dtype, span)
        summary = summary._replace(low=round(span[0]), high=round(span[1]), whole=True)
    elif summary.not_finite:
        raise ValueError(f"DICOM cannot hold the {summary.not_finite:,} NaN or infinite pixels.")
    if image.is_labels and span[1] - span[0] >= 2**16:
        raise ValueError("DICOM cannot hold more than 65,535 labels. Write a TIFF.")
    kind, (dtype, rescale) = next((kind, way) for kind in kinds if (way := _storage(kind, summary)))
    return PixelEncoding(kind, values, dtype, span, rescale)


def _storage(
    kind: StorageClass, summary: ValueSummary
) -> tuple[np.dtype[Any], tuple[float, float]] | None:
    """The type, slope and intercept with which a class holds some values, if it can."""
    if summary.whole or (kind.rescale == "none" and summary.high - summary.low >= _MIN_LEVELS):
        for dtype in (each for each in kind.types if each.itemsize == 2):
            if (
                np.iinfo(dtype).min <= round(summary.low)
                and round(summary.high) <= np.iinfo(dtype).max
            ):
                return dtype, (1, 0)
    if kind.rescale == "slope":
        reach = max(summary.high, -summary.low)
        return np.dtype(np.int16), (
            _rescale(summary._replace(low=-reach, high=reach, whole=False))[0],
            0,
        )
    return (np.dtype(np.uint16), _rescale(summary)) if kind.rescale == "both" else None


def _rescale(summary: ValueSummary) -> tuple[float, float]:
    """The finest round slope with which 16 bits span the values."""
    # The intercept is written with nine digits, and must not round above the least value.
    least = max((summary.high - summary.low) / _SPAN_LEVELS, abs(summary.low) * 1e-7, 1e-30)
    if summary.whole and least <= 1:
        return 1, 0 if summary.low >= 0 and summary.high < 2**16 else summary.low
    decade = 10.0 ** math.floor(math.log10(least))
    slope = next(decade * digit for digit in (1, 2, 5, 10) if decade * digit >= least)
    written = decimals([slope, math.floor(summary.low / slope) * slope])
    return float(written[0]), float(written[1])
