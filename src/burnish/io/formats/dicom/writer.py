"""A derived series as a folder of slices, or as one file of many frames."""

import math
import struct
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.tag import Tag

from burnish.core.acquisition import Channel
from burnish.core.errors import warn, warnings_to
from burnish.core.image import Image
from burnish.io import formats
from burnish.io.axes import as_stored, rearranged
from burnish.io.export import Export
from burnish.io.formats.dicom import FORMAT
from burnish.io.formats.dicom.catalogue import series_among
from burnish.io.formats.dicom.classes import candidates, conform
from burnish.io.formats.dicom.derived import DerivedSeries, item
from burnish.io.formats.dicom.encoding import PixelEncoding, encode
from burnish.io.formats.dicom.frames import DicomFrame
from burnish.io.formats.dicom.layout import FrameLayout
from burnish.io.formats.dicom.placement import (
    decimals,
    placements,
    runs_backward,
    step_in,
    ultrasound_regions,
)

_LONGEST_SIDE, _LARGEST_FILE = 2**16 - 1, 2**32 - 2
# Where a file of many frames keeps what a file of one has in its header.
_SHARED_MACROS = {
    "PixelMeasuresSequence": ("PixelSpacing", "SpacingBetweenSlices", "SliceThickness"),
    "PlaneOrientationSequence": ("ImageOrientationPatient",),
    "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept", "RescaleType"),
    "FrameVOILUTSequence": ("WindowCenter", "WindowWidth"),
}
_OWN_MACROS = {"PlanePositionSequence": ("ImagePositionPatient",)}


def other_contents(folder: Path, labels: Collection[str]) -> str:
    """What a folder holds beyond one series, in words, or nothing."""
    files = sorted(folder.iterdir())
    if others := [file for file in files if formats.recognised(file) is not FORMAT]:
        return others[0].name
    with warnings_to(lambda _: None):
        found = series_among(files)
    is_one = len(found) == 1 and len(found[0].paths) == len(files)
    return "" if is_one else "other series or documents"


def write(image: Image, export: Export) -> None:
    """Write uncompressed, in the source's study if the source was DICOM."""
    is_file = bool(formats.ending_of(export.target))
    series = _SeriesWriter(image, export, is_file)
    count = len(series.indices)
    if is_file:
        series.save(export.path, range(count))
        return
    export.path.mkdir()
    for numbers in [range(count)] if series.is_loop else ([number] for number in range(count)):
        series.save(export.path / f"{numbers[0] + 1:05}.dcm", numbers)


class _SeriesWriter:
    def __init__(self, given: Image, export: Export, is_file: bool) -> None:
        header = given.source.header if given.source else None
        layout = header if isinstance(header, FrameLayout) else None
        first = layout.frames[0] if layout else None
        self.image = image = _with_8_bit_palette(_on_dicom_axes(given), first)
        self.indices = list(np.ndindex(image.shape[:2]))
        count = len(self.indices)
        self.has_own_frames = layout is not None and len(layout.frames) == count
        own = layout if self.has_own_frames else None
        self.sources: Sequence[DicomFrame | None] = own.frames if own else [first] * count
        self.places = placements(image, own)
        if runs_backward(image):
            order = np.arange(count).reshape(image.shape[:2])[:, ::-1].ravel()
            self.indices = [self.indices[i] for i in order]
            self.places = [self.places[i] for i in order]
            self.sources = [self.sources[i] for i in order]
        scan = None if image.is_labels else first  # Labels are no Hounsfield units.
        self.modality: str | None = scan.get("Modality") if scan else None
        self.is_placed = "ImagePositionPatient" in self.places[0]
        self.is_loop = self.modality == "US" or (image.shape[0] > 1 and not self.is_placed)
        self._warn_of_losses(given, export)
        kinds = candidates(
            scan,
            frames=count if is_file or self.is_loop else 1,
            is_colour="S" in image.axes,
            is_placed=self.is_placed,
            is_complete=own is not None and own.is_complete,
        )
        self.encoding: PixelEncoding = encode(image, export, self.modality, kinds)
        self.derived = DerivedSeries(image, export.anonymize)

    def _warn_of_losses(self, given: Image, export: Export) -> None:
        stack = [a for a, n in zip(given.axes, given.shape, strict=True) if a in "QZ" and n > 1]
        has_slices = given.is_oriented or "SpacingBetweenSlices" in self.places[0]
        if stack and ("Q" in stack) == has_slices:
            meaning = (
                "slices" if has_slices else "frames. Set the scale of Z, Y and X to avoid that"
            )
            warn(f"DICOM cannot hold this {stack[0]} axis as it is, and stores it as {meaning}.")
        steps, source = given.provenance.get("steps", ()), self.sources[0]
        is_blanked = any(step["parameters"].get("outside") == "blank" for step in steps)
        has_text = source and source.get("BurnedInAnnotation") == "YES" and not is_blanked
        if export.anonymize and has_text:
            warn("The header is anonymous, but the source may have text in its pixels.")

    def save(self, path: Path, numbers: Sequence[int]) -> None:
        header = self._header(numbers)
        header.file_meta = FileMetaDataset()
        header.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        size = math.prod(self.image.shape[2:]) * self.encoding.dtype.itemsize * len(numbers)
        if size > _LARGEST_FILE:
            raise ValueError("One DICOM file holds 4 GB. Write a folder of slices, or OME-Zarr.")
        kind = b"OB" if self.encoding.dtype.itemsize == 1 else b"OW"
        with path.open("wb") as file:
            header.save_as(file, enforce_file_format=True)
            # The pixels come last, so they can follow frame by frame.
            file.write(struct.pack("<HH2s2xI", 0x7FE0, 0x0010, kind, size + size % 2))
            file.writelines(self.encoding.frame(self.indices[number]) for number in numbers)
            file.write(bytes(size % 2))

    def _header(self, numbers: Sequence[int]) -> Dataset:
        first, source = numbers[0], self.sources[numbers[0]]
        header = self.derived.header(source, first + 1, self.has_own_frames)
        channel = self.image.channels[0] if self.image.channels else Channel()
        header.update(item(**self.encoding.pixel_fields(channel.inverted)))
        fields = self.places[first] | self._value_fields(source, channel)
        if self.has_own_frames and source and source.get("SliceThickness"):
            fields["SliceThickness"] = source.get("SliceThickness")
        if self.modality == "US" and source:
            regions = self.derived.cleaned(source.header).get("SequenceOfUltrasoundRegions", [])
            if regions := ultrasound_regions(self.image, source.header, regions):
                header.SequenceOfUltrasoundRegions = regions
        if min(self.image.shape[:2]) > 1:
            header.NumberOfTemporalPositions = self.image.shape[0]
        if len(numbers) > 1 or self.encoding.kind.is_enhanced:
            self._add_frames(header, fields)
        else:
            header.update(item(**fields | self._time_fields(first)))
        conform(header, self.encoding.kind, source)
        return header

    def _value_fields(self, source: DicomFrame | None, channel: Channel) -> dict[str, Any]:
        if "S" in self.image.axes:
            return {}
        low, high = channel.limits or self.encoding.span
        centre, width = decimals([(low + high) / 2, max(high - low, 1)])
        unit = source.get("RescaleType") if source else None
        rescale = self.encoding.rescale_fields(self.modality, unit)
        return rescale | {"WindowCenter": centre, "WindowWidth": width}

    def _time_fields(self, number: int) -> dict[str, Any]:
        if self.image.shape[0] == 1:
            return {}
        time, step = self.indices[number][0], step_in(self.image, "T", "millisecond")
        fields = {"TemporalPositionIdentifier": time + 1}
        if step and not self.sources[number]:
            return fields | {"TriggerTime": decimals([time * step])[0]}
        return fields

    def _add_frames(self, header: Dataset, fields: dict[str, Any]) -> None:
        header.NumberOfFrames = len(self.indices)
        is_enhanced = self.encoding.kind.is_enhanced
        if (
            not is_enhanced
            and self.image.shape[0] > 1
            and (step := step_in(self.image, "T", "millisecond"))
        ):
            header.FrameTime, header.FrameIncrementPointer = decimals([step])[0], Tag("FrameTime")
        if not is_enhanced:
            header.update(item(**{k: v for k, v in fields.items() if not k.endswith("Patient")}))
        if not self.is_placed:
            return
        shared = self._groups(self.sources[0], "SharedFunctionalGroupsSequence", 0)
        header.SharedFunctionalGroupsSequence = [_with_macros(shared, _SHARED_MACROS, fields)]
        header.PerFrameFunctionalGroupsSequence = [
            _with_macros(
                self._groups(
                    source, "PerFrameFunctionalGroupsSequence", source.index if source else 0
                ),
                _OWN_MACROS,
                place,
            )
            for source, place in zip(self.sources, self.places, strict=True)
        ]

    def _groups(self, source: DicomFrame | None, keyword: str, index: int) -> Dataset:
        """An enhanced source's functional groups, less those that are written anew."""
        groups = source.header.get(keyword) if source and self.encoding.kind.is_enhanced else None
        kept = self.derived.cleaned(groups[index]) if groups else Dataset()
        for macro in (*_SHARED_MACROS, *_OWN_MACROS, "RealWorldValueMappingSequence"):
            kept.pop(macro, None)
        for each in kept.iterall():
            if each.keyword == "FrameType":
                each.value = ["DERIVED", *each.value[1:]]
        return kept


def _with_macros(group: Dataset, macros: dict[str, Any], fields: dict[str, Any]) -> Dataset:
    for macro, keywords in macros.items():
        if present := {keyword: fields[keyword] for keyword in keywords if keyword in fields}:
            setattr(group, macro, [item(**present)])
    return group


def _with_8_bit_palette(image: Image, source: DicomFrame | None) -> Image:
    """A palette's colours have 16 bits, and DICOM's colour scans have the 8 that a screen shows."""
    is_palette = source is not None and source.get("PhotometricInterpretation") == "PALETTE COLOR"
    if not (is_palette and image.source_dtype == np.uint16 and "S" in image.axes):
        return image
    colours = np.clip(image.data.astype(np.float32) // 256, 0, 255).astype(np.uint8)
    return replace(image, data=colours, source_dtype=colours.dtype)


def _on_dicom_axes(image: Image) -> Image:
    """The image as TZYX or TZYXS."""
    if image.sizes.get("C", 1) > 1 or image.sizes.get("S") == 4:
        raise ValueError("DICOM holds one channel or RGB, with no alpha. Write a TIFF instead.")
    if "C" in image.axes:
        image = rearranged(image, image.axes.replace("C", ""))
    stored = rearranged(as_stored(image, "TZYXS"), "TZYXS" if "S" in image.axes else "TZYX")
    if max(stored.shape[2:4]) > _LONGEST_SIDE:
        raise ValueError(f"A DICOM frame has at most {_LONGEST_SIDE:,} rows and columns.")
    return stored
