"""The header of a derived series: the source's patient and study, and a new identity."""

import copy
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydicom import config, uid
from pydicom.dataset import Dataset

from burnish.core.image import Image
from burnish.core.version import __version__
from burnish.io.formats.dicom.frames import (
    PROVENANCE_GROUP,
    PROVENANCE_OWNER,
    ULTRASOUND,
    DicomFrame,
)
from burnish.io.formats.dicom.privacy import anonymized, deidentification_fields

_SERIES_OFFSET = 1000  # added to the series number, so that results sort after their sources
# These describe the source's pixels, or hold copies of them.
_PIXEL_DEPENDENT = """
    NumberOfFrames FrameIncrementPointer FrameTime FrameTimeVector GridFrameOffsetVector
    PlanarConfiguration PixelSpacing ImagerPixelSpacing PixelAspectRatio ImagePositionPatient
    ImageOrientationPatient SpacingBetweenSlices RescaleSlope RescaleIntercept DoseGridScaling
    ModalityLUTSequence VOILUTSequence RealWorldValueMappingSequence WindowCenter WindowWidth
    WindowCenterWidthExplanation SmallestImagePixelValue LargestImagePixelValue
    SmallestPixelValueInSeries LargestPixelValueInSeries PixelPaddingValue PixelPaddingRangeLimit
    IconImageSequence ExtendedOffsetTable ExtendedOffsetTableLengths SourceImageSequence
    SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence SequenceOfUltrasoundRegions
    ConcatenationUID InConcatenationNumber InConcatenationTotalNumber MACParametersSequence
    ImagesInAcquisition VOILUTFunction PageNumberVector FrameLabelVector SliceLocationVector
    NumberOfTemporalPositions RescaleType
"""
# These hold for one frame, so they go where it is not known which frame an image came from.
_FRAME_SPECIFIC = """
    SliceLocation AcquisitionTime AcquisitionDateTime TriggerTime InStackPositionNumber
    TemporalPositionIdentifier XRayTubeCurrent Exposure CTDIvol DiffusionBValue SOPInstanceUID
"""
_OVERLAYS = range(0x6000, 0x6020)
# An archive expects these, if only empty.
_REQUIRED = """
    PatientName PatientID PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber
    ReferringPhysicianName Manufacturer
"""


class DerivedSeries:
    """Makes the header of each file in a new series."""

    def __init__(self, image: Image, anonymize: bool) -> None:
        self._image, self._anonymize, self._now = image, anonymize, datetime.now()
        self._series, self._study, self._frame_of_reference = (uid.generate_uid() for _ in range(3))

    def header(self, source: DicomFrame | None, number: int, is_same_frame: bool) -> Dataset:
        """All but the pixels, their geometry and the class. `source` may be a mere example."""
        stale = (_PIXEL_DEPENDENT if is_same_frame else _PIXEL_DEPENDENT + _FRAME_SPECIFIC).split()
        header = Dataset() if source is None else self.cleaned(source.header)
        for each in list(header):
            if each.keyword in stale or "Palette" in each.keyword:
                del header[each.tag]
        for keyword in _REQUIRED.split():
            header.setdefault(keyword, "")
        steps = [step["operation"] for step in self._image.provenance.get("steps", ())]
        kinds = header.get("ImageType") or []
        kinds = [kinds] if isinstance(kinds, str) else kinds
        fields: dict[str, Any] = {
            "SpecificCharacterSet": "ISO_IR 192",
            "Modality": "OT" if self._image.is_labels else header.get("Modality") or "OT",
            "StudyInstanceUID": header.get("StudyInstanceUID") or self._study,
            "SeriesInstanceUID": self._series,
            "SOPInstanceUID": uid.generate_uid(),
            "SeriesNumber": (int(header.get("SeriesNumber") or 0) + _SERIES_OFFSET) % 2**31,
            "InstanceNumber": number,
            "ImageType": ["DERIVED", "SECONDARY", *kinds[2:]],
            "SeriesDescription": _series_description(header.get("SeriesDescription") or "", steps),
            "DerivationDescription": f"Burnish {__version__}: {', '.join(steps) or 'saved'}"[:1024],
            "InstanceCreationDate": f"{self._now:%Y%m%d}",
            "InstanceCreationTime": f"{self._now:%H%M%S}",
        }
        if self._image.is_oriented:
            fields["PositionReferenceIndicator"] = header.get("PositionReferenceIndicator", "")
            fields["FrameOfReferenceUID"] = (
                header.get("FrameOfReferenceUID") or self._frame_of_reference
            )
        if (
            source
            and is_same_frame
            and not self._anonymize
            and _is_valid_uid(source.get("SOPInstanceUID", ""))
        ):
            reference = item(
                ReferencedSOPClassUID=source.get("SOPClassUID"),
                ReferencedSOPInstanceUID=source.get("SOPInstanceUID"),
            )
            fields["SourceImageSequence"] = [reference]
        header.update(item(**fields, **deidentification_fields(source) if self._anonymize else {}))
        block = header.private_block(PROVENANCE_GROUP, PROVENANCE_OWNER, create=True)
        block.add_new(1, "UT", json.dumps(self._image.provenance))
        if self._image.is_ultrasound:
            block.add_new(2, "CS", ULTRASOUND)
        return header

    def cleaned(self, source: Dataset) -> Dataset:
        """A copy of some fields, without invalid references or private fields."""
        kept = _without_private(source)
        return anonymized(kept) if self._anonymize else kept


def _without_private(source: Dataset) -> Dataset:
    kept = Dataset()
    for tag in list(source.keys()):
        if not (tag.is_private or tag.group in _OVERLAYS or tag.element == 0):
            each = source[tag]
            if each.VR == "SQ":
                items = [_without_private(one) for one in each.value if not _is_bad_reference(one)]
                if items or not each.value:
                    kept.add_new(tag, "SQ", items)
            else:
                kept.add(copy.copy(each))
    return kept


def _is_bad_reference(dataset: Dataset) -> bool:
    referenced = dataset.get("ReferencedSOPInstanceUID")
    return bool(referenced) and not _is_valid_uid(str(referenced))


def _is_valid_uid(text: str) -> bool:
    """A UID is an ISO object identifier, whose root is 0, 1 or 2. pydicom does not check that."""
    return text.startswith(("0.", "1.", "2.")) and uid.UID(text, config.IGNORE).is_valid


def item(**fields: Any) -> Dataset:
    """A dataset of these fields."""
    dataset = Dataset()
    for keyword, value in fields.items():
        setattr(dataset, keyword, value)
    return dataset


def _series_description(source: str, steps: Sequence[str]) -> str:
    ending = f"Burnish {steps[-1]}" if steps else "Burnish"
    return f"{source[: 63 - len(ending)]} {ending}".strip()
