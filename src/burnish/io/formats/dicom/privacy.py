"""A header without what identifies a patient. It keeps a known list, so nothing new slips by."""

import secrets

from pydicom.dataelem import DataElement
from pydicom.dataset import Dataset
from pydicom.uid import generate_uid

_ACQUISITION, _POSITION, _PIXELS, _FRAMES = 0x0018, 0x0020, 0x0028, 0x5200
_NUMBERS_AND_CODES = {"CS", "DS", "IS", "FD", "FL", "US", "SS", "UL", "SL", "AT", "SQ"}
_ALSO_KEPT = {"SOPClassUID", "Modality", "ImageType", "FrameType", "RescaleType", "Units"}
_RENAMED = {"StudyInstanceUID", "FrameOfReferenceUID", "DimensionOrganizationUID"}
# The series of one run stay one study, but nobody can work back to the original.
_SALT = secrets.token_hex()
DECLARATION = {
    "PatientIdentityRemoved": "YES",
    "DeidentificationMethod": "Header reduced to technical fields. Pixels not inspected.",
}


def anonymized(header: Dataset) -> Dataset:
    """The numbers and codes that describe the acquisition, with no text, date or original UID."""
    kept = Dataset()
    for each in header:
        describes = each.tag.group in (_ACQUISITION, _POSITION, _PIXELS, _FRAMES)
        if each.keyword in _RENAMED:
            kept.add_new(each.tag, "UI", generate_uid(entropy_srcs=[_SALT, str(each.value)]))
        elif each.keyword in _ALSO_KEPT or (describes and each.VR in _NUMBERS_AND_CODES):
            value = list(map(anonymized, each.value)) if each.VR == "SQ" else each.value
            kept.add(DataElement(each.tag, each.VR, value, already_converted=each.VR != "SQ"))
    return kept
