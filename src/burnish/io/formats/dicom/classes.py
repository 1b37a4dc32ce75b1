"""DICOM's storage classes: which a derived series may take, and what each demands of it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.tag import Tag

from burnish.io.formats.dicom.frames import DicomFrame

_BYTE, _WORD, _SIGNED = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.int16)
TYPES = (_BYTE, _WORD, _SIGNED)


class StorageClass(NamedTuple):
    """A class, and how it may store values."""

    uid: uid.UID
    types: tuple[np.dtype[Any], ...]
    rescale: Literal["none", "slope", "both"] = "none"
    """Whether it takes a slope, or an intercept too."""

    @property
    def is_enhanced(self) -> bool:
        """Whether it describes each of many frames on its own."""
        return self.uid.name.startswith("Enhanced")

    @property
    def is_capture(self) -> bool:
        """Whether it is a secondary capture, which any picture may be."""
        return "Secondary Capture" in self.uid.name


_SLICES = {
    "CT": StorageClass(uid.CTImageStorage, (_SIGNED, _WORD), "both"),
    "MR": StorageClass(uid.MRImageStorage, (_WORD, _SIGNED)),
    "PT": StorageClass(uid.PositronEmissionTomographyImageStorage, (_SIGNED,), "slope"),
}
_ENHANCED = (uid.EnhancedCTImageStorage, uid.EnhancedMRImageStorage, uid.EnhancedPETImageStorage)
_X_RAY_CINE = (uid.XRayAngiographicImageStorage, uid.XRayRadiofluoroscopicImageStorage)
_DIGITAL_X_RAY = "X-Ray Image Storage - For"
_PRIMARY = (*_ENHANCED, uid.PositronEmissionTomographyImageStorage)
_ANATOMY = ("Laterality", "ImageLaterality", "BodyPartExamined", "AnatomicRegionSequence")


def candidates(
    source: DicomFrame | None, *, frames: int, is_colour: bool, is_placed: bool, is_complete: bool
) -> list[StorageClass]:
    """The classes for a file of so many frames: the source's if it suits, then a capture."""
    own = _source_class(source, frames, is_colour, is_placed, is_complete) if source else None
    if frames == 1:
        captures = [StorageClass(uid.SecondaryCaptureImageStorage, TYPES, "both")]
    elif is_colour:
        captures = [StorageClass(uid.MultiFrameTrueColorSecondaryCaptureImageStorage, (_BYTE,))]
    else:
        captures = [
            StorageClass(uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage, (_WORD,), "both"),
            StorageClass(uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage, (_BYTE,)),
        ]
    return [own, *captures] if own else captures


def _source_class(
    source: DicomFrame, frames: int, is_colour: bool, is_placed: bool, is_complete: bool
) -> StorageClass | None:
    own = uid.UID(source.get("SOPClassUID", ""))
    if source.get("Modality") == "US":
        return StorageClass(
            uid.UltrasoundMultiFrameImageStorage if frames > 1 else uid.UltrasoundImageStorage,
            (_BYTE,),
        )
    if is_colour:
        return None
    if (
        own in _ENHANCED
        and is_placed
        and is_complete
        and frames == int(source.get("NumberOfFrames", 1))
    ):
        return StorageClass(
            own, (_SIGNED, _WORD), "slope" if source.get("Modality") == "PT" else "both"
        )
    if own in _X_RAY_CINE and (
        frames == 1 or source.get("FrameTime") or source.get("FrameTimeVector")
    ):
        return StorageClass(own, (_BYTE, _WORD)) if is_complete else None
    if frames > 1:
        return None
    if own == uid.ComputedRadiographyImageStorage:
        return StorageClass(own, TYPES, "both")
    if _DIGITAL_X_RAY in own.name:
        return StorageClass(own, (_BYTE, _WORD))
    slices = _SLICES.get(source.get("Modality"))
    if slices is None or not is_placed or own not in (slices.uid, *_ENHANCED[:2]):
        return None
    # Some MR scanners add a slope and an intercept, so what reads their files expects them.
    return (
        slices._replace(rescale="both")
        if slices.rescale == "none" and source.rescale != (1, 0)
        else slices
    )


def conform(header: Dataset, kind: StorageClass, source: DicomFrame | None) -> None:
    """Add what the class demands of a header that is otherwise done, and drop what it forbids."""
    header.SOPClassUID, is_grey = kind.uid, header.SamplesPerPixel == 1
    if kind.uid in _PRIMARY:
        header.ImageType[1] = "PRIMARY"
    if kind.is_capture or not ("ImageOrientationPatient" in header or kind.is_enhanced):
        header.setdefault("PatientOrientation", "")
    shape = "INVERSE" if header.PhotometricInterpretation == "MONOCHROME1" else "IDENTITY"
    if "PresentationLUTShape" in header or _DIGITAL_X_RAY in kind.uid.name:
        header.PresentationLUTShape = shape
    if _DIGITAL_X_RAY in kind.uid.name:
        header.RescaleSlope, header.RescaleIntercept, header.RescaleType = 1, 0, "US"
        if header.get("PresentationIntentType") == "FOR PROCESSING":
            del header.WindowCenter, header.WindowWidth
    if kind.uid == uid.PositronEmissionTomographyImageStorage:
        header.pop("RescaleType", None)
    if (
        kind.uid in (uid.CTImageStorage, uid.MRImageStorage)
        and source
        and source.get("SOPClassUID") in _ENHANCED
    ):
        _describe_classic_slice(header, source)
    if kind.is_capture:
        header.ConversionType = "WSD"
        for keyword in ("ViewCodeSequence", "SegmentSequence"):
            header.pop(keyword, None)
    if not (kind.is_enhanced or any(keyword in header for keyword in _ANATOMY)):
        header.Laterality = ""  # An unknown part of the body may be one of a pair.
    if kind.is_capture and "NumberOfFrames" in header:
        # Scanners burn nothing into their slices. Any other picture may have text.
        is_slice = source and source.get("SOPClassUID") in (
            *_ENHANCED,
            *(each.uid for each in _SLICES.values()),
        )
        header.setdefault("BurnedInAnnotation", "NO" if is_slice else "YES")
        header.ContentDate = header.get("ContentDate") or header.InstanceCreationDate
        header.ContentTime = header.get("ContentTime") or header.InstanceCreationTime
        if is_grey:
            header.PhotometricInterpretation, header.PresentationLUTShape = (
                "MONOCHROME2",
                "IDENTITY",
            )
            for keyword, value in (
                ("RescaleSlope", 1),
                ("RescaleIntercept", 0),
                ("RescaleType", "US"),
            ):
                header.setdefault(keyword, value)
        if "FrameIncrementPointer" not in header:
            header.FrameIncrementPointer = Tag("PageNumberVector")
            header.PageNumberVector = list(range(1, header.NumberOfFrames + 1))
    elif (
        "NumberOfFrames" in header
        and "FrameIncrementPointer" not in header
        and not kind.is_enhanced
    ):
        header.FrameIncrementPointer, header.FrameTime = Tag("FrameTime"), 0


def _describe_classic_slice(header: Dataset, source: DicomFrame) -> None:
    """An enhanced file keeps the facts of its acquisition in other places than a slice does."""
    fields = {"KVP": source.get("KVP"), "AcquisitionNumber": source.get("AcquisitionNumber")}
    if header.Modality == "MR":
        fields = {
            "ScanningSequence": "RM",  # "Research mode" is the nearest that there is to unknown.
            "SequenceVariant": "NONE",
            "EchoTime": source.get("EffectiveEchoTime"),
        } | {
            keyword: source.get(keyword)
            for keyword in ("ScanOptions", "MRAcquisitionType", "RepetitionTime", "EchoTrainLength")
        }
    for keyword, value in fields.items():
        header.setdefault(keyword, f"{value:.9g}" if isinstance(value, float) else value)
