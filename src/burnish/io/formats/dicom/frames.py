"""One frame of a DICOM file: what its header says, and its pixels."""

import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import pixels, uid
from pydicom.dataset import Dataset

from burnish.core.regions import Region
from burnish.io.pixels import Pixels
from burnish.io.series import errors_naming, require_bytes

PROVENANCE_GROUP, PROVENANCE_OWNER = 0x0099, "BURNISH"
ULTRASOUND = "ULTRASOUND"
"""Our second private field, for a scan that came through a format without a modality."""
_ITEM, _SHORTEST_TAG, _LONGEST_TAG = b"\xfe\xff\x00\xe0", 8, 12


@dataclass(frozen=True, eq=False, repr=False)
class DicomFrame:
    """A frame, with the header of its file."""

    path: Path
    header: Dataset
    pixel_offset: int
    index: int = 0

    def get(self, keyword: str, default: Any = None) -> Any:
        """A field from the frame's own functional groups, the shared ones, or the header."""
        values = (dataset.get(keyword) for dataset in self._field_sources)
        return next((value for value in values if value is not None and value != ""), default)

    def numbers(self, keyword: str, count: int) -> NDArray[np.float64] | None:
        """A field that should be so many finite numbers, if it is."""
        try:
            values = np.array(self.get(keyword, ()), float).ravel()
        except ValueError:
            return None
        return values if len(values) == count and np.isfinite(values).all() else None

    @property
    def image_type(self) -> list[str]:
        """The words that say what kind of image the frame is."""
        words = self.get("FrameType") or self.get("ImageType") or []
        return [words] if isinstance(words, str) else list(words)

    @property
    def rescale(self) -> tuple[float, float]:
        """The slope and intercept that give real values."""
        slope = self.get("RescaleSlope") or self.get("DoseGridScaling") or 1
        return float(slope), float(self.get("RescaleIntercept", 0))

    @cached_property
    def _field_sources(self) -> list[Dataset]:
        own = self.header.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.header.get("SharedFunctionalGroupsSequence") or []
        groups = [*own[self.index : self.index + 1], *shared[:1]]
        macros = [each for group in groups for each in group if each.VR == "SQ" and each.value]
        return [macro.value[0] for macro in macros if not macro.is_private] + [self.header]


def open_file(path: Path) -> DicomFrame:
    """The first frame of a file, read as far as the pixels."""
    with errors_naming(path), path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        return DicomFrame(path, header, file.tell())


def frame_count(header: Dataset) -> int:
    """How many frames a file has."""
    return int(header.get("NumberOfFrames") or 1)


def check_size(first: DicomFrame) -> None:
    """Refuse a file that has too few bytes for its frames."""
    header, syntax = first.header, first.header.file_meta.get("TransferSyntaxUID")
    with errors_naming(first.path):
        if syntax and syntax.is_deflated:
            held = len(pydicom.dcmread(first.path).PixelData)
            if held < pixels.utils.get_expected_length(header):
                raise ValueError("its header claims a size beyond what it holds.")
        elif syntax and syntax.is_encapsulated:
            _check_fragments(first)
        else:
            size = pixels.utils.get_expected_length(header)
            require_bytes(first.path, first.pixel_offset + _SHORTEST_TAG + size)


def _check_fragments(first: DicomFrame) -> None:
    """Walk to the end of compressed pixels, since some codecs fill in what is missing."""
    end, fragments = first.pixel_offset + _LONGEST_TAG, -1  # The first item is a table of offsets.
    with first.path.open("rb") as file:
        while True:
            require_bytes(first.path, end + _SHORTEST_TAG)
            file.seek(end)
            tag, length = struct.unpack("<4sI", file.read(_SHORTEST_TAG))
            if tag != _ITEM:
                break
            end, fragments = end + _SHORTEST_TAG + length, fragments + 1
    if fragments < frame_count(first.header):
        raise ValueError(
            "its header claims a size of more frames than it holds, or it is a video, which needs "
            "a codec that Burnish lacks. Export it again, uncompressed."
        )


class FramePixels(Pixels):
    """A frame's real values, or its colours."""

    def __init__(self, frame: DicomFrame, dtype: np.dtype[Any]) -> None:
        header = frame.header
        self._index, self._rescale = frame.index, frame.rescale
        self._palette = header.get("PhotometricInterpretation") == "PALETTE COLOR"
        self._syntax = header.file_meta.get("TransferSyntaxUID")
        shape = (header.Rows, header.Columns, *([3] if is_colour(header) else []))
        super().__init__(frame.path, shape, dtype, shape)

    def read(self, region: Region) -> NDArray[Any]:
        """Decode the whole frame, and keep the region."""
        header = Dataset()
        try:
            if self._syntax is None or self._syntax.is_deflated:  # pydicom cannot seek in these.
                header = pydicom.dcmread(self.path, force=True)
                header.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
                stored = pixels.pixel_array(header, index=self._index)
            else:
                stored = pixels.pixel_array(self.path, ds_out=header, index=self._index)
        except (NotImplementedError, RuntimeError) as error:
            raise ValueError(
                f"its pixels, stored as {self._syntax and self._syntax.name}, are damaged or cut "
                "short, or need a codec that Burnish lacks. Export it again, uncompressed."
            ) from error
        if self._palette:
            return np.asarray(pixels.apply_color_lut(stored, header)[region])
        if header.get("ModalityLUTSequence"):
            return np.asarray(pixels.apply_modality_lut(stored, header)[region])
        slope, intercept = self._rescale
        return stored[region] if self._rescale == (1, 0) else stored[region] * slope + intercept


def is_colour(header: Dataset) -> bool:
    """Whether a file's frames read as RGB."""
    palette = header.get("PhotometricInterpretation") == "PALETTE COLOR"
    return bool(palette or header.get("SamplesPerPixel", 1) == 3)


def stored_type(header: Dataset) -> np.dtype[Any]:
    """The type of a file's values before slope and intercept."""
    if header.get("PhotometricInterpretation") == "PALETTE COLOR":
        return pixels.apply_color_lut(np.zeros((1, 1), np.uint8), header).dtype
    if header.get("ModalityLUTSequence"):
        return np.dtype(np.uint16)
    size = max(header.BitsAllocated // 8, 1)
    if "PixelRepresentation" not in header:  # Only float pixels go without.
        return np.dtype(f"f{size}" if size >= 4 else f"u{size}")
    return np.dtype(f"{'i' if header.PixelRepresentation else 'u'}{size}")


# What follows is a pydicom decoder plugin. No other that we can ship reads 12-bit JPEG.
def is_available(syntax: str) -> bool:
    """Whether `decode_jpeg` reads a transfer syntax."""
    return syntax == uid.JPEGExtended12Bit


def decode_jpeg(encoded: bytes, runner: object) -> bytes:
    """One frame's samples."""
    return bytes(imagecodecs.jpeg8_decode(encoded).tobytes())


pixels.get_decoder(uid.JPEGExtended12Bit).add_plugin("burnish", (__name__, "decode_jpeg"))
