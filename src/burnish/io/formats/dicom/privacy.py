"""A header without what identifies a patient. It keeps a known list, so nothing new slips by."""

import secrets

from pydicom.dataelem import DataElement
from pydicom.dataset import Dataset
from pydicom.uid import generate_uid

from burnish.io.formats.dicom.frames import DicomFrame

# The groups for acquisition, position, pixels, nuclear medicine, presentation and frames.
_TECHNICAL = (0x0018, 0x0020, 0x0028, 0x0054, 0x2050, 0x5200)
_NUMBERS_AND_CODES = {"CS", "DS", "IS", "FD", "FL", "US", "SS", "UL", "SL", "AT", "SQ"}
_ALSO_KEPT = {
    "SOPClassUID", "Modality", "ImageType", "FrameType", "RescaleType", "PresentationIntentType",
    "PixelPresentation", "VolumetricProperties", "VolumeBasedCalculationTechnique",
    "ComplexImageComponent", "AcquisitionContrast", "OrganExposed",
}  # fmt: skip
_REMAPPED_UIDS = {
    "StudyInstanceUID",
    "FrameOfReferenceUID",
    "DimensionOrganizationUID",
    "IrradiationEventUID",
}
# The series of one run stay one study, but nobody can work back to the original.
_SALT = secrets.token_hex()
_CODED = {
    "AnatomicRegionSequence", "AnatomicRegionModifierSequence", "ViewCodeSequence",
    "ViewModifierCodeSequence", "PrimaryAnatomicStructureSequence", "RadionuclideCodeSequence",
    "RadiopharmaceuticalCodeSequence", "AdministrationRouteCodeSequence",
    "PatientOrientationCodeSequence", "PatientOrientationModifierCodeSequence",
    "PatientGantryRelationshipCodeSequence", "ContrastBolusAgentSequence",
}  # fmt: skip
_CODE = {"CodeValue", "CodingSchemeDesignator", "CodeMeaning"}
# Some class must have each of these. They stay, but empty, or with a value that says nothing.
_EMPTIED = {
    "ContrastBolusAgent", "PositionReferenceIndicator", "AcquisitionContextSequence",
    "ResponsiblePerson", "ResponsibleOrganization",
}  # fmt: skip
_REPLACED = {
    "SeriesDate", "SeriesTime", "ContentDate", "ContentTime", "AcquisitionDate", "AcquisitionTime",
    "AcquisitionDateTime", "FrameReferenceDateTime", "FrameAcquisitionDateTime", "Manufacturer",
    "ManufacturerModelName", "DeviceSerialNumber", "SoftwareVersions", "StackID",
    "PulseSequenceName", "ReceiveCoilName", "TransmitCoilName", "ConvolutionKernel", "FilterType",
}  # fmt: skip
_BLANKS = {
    "DA": "19000101",
    "TM": "000000",
    "DT": "19000101000000",
    "SH": "REMOVED",
    "LO": "REMOVED",
}


def deidentification_fields(source: DicomFrame | None) -> dict[str, str]:
    """PS3.3 C.7.1.1 allows YES only where the identity is gone from the pixels too.

    We do not inspect those, so it takes the source's word that nothing is burnt into them.
    """
    is_clean = source is not None and source.get("BurnedInAnnotation") == "NO"
    return {
        "PatientIdentityRemoved": "YES" if is_clean else "NO",
        "DeidentificationMethod": "Header reduced to technical fields. Pixels not inspected.",
    }


def anonymized(header: Dataset, is_code: bool = False) -> Dataset:
    """The numbers and codes that describe the acquisition, with no text, date or original UID."""
    kept = Dataset()
    for each in header:
        describes = each.tag.group in _TECHNICAL and each.VR in _NUMBERS_AND_CODES
        if each.keyword in _REMAPPED_UIDS:
            kept.add_new(each.tag, "UI", generate_uid(entropy_srcs=[_SALT, str(each.value)]))
        elif each.keyword in _EMPTIED:
            kept.add_new(each.tag, each.VR, None)
        elif each.keyword in _REPLACED and each.VR in _BLANKS:
            kept.add_new(each.tag, each.VR, None if each.is_empty else _BLANKS[each.VR])
        elif each.VR == "SQ" and (describes or each.keyword in _CODED):
            items = [anonymized(item, each.keyword in _CODED) for item in each.value]
            if all(items):  # A sequence of which nothing is left would be malformed.
                kept.add_new(each.tag, "SQ", items)
        elif describes or each.keyword in _ALSO_KEPT or (is_code and each.keyword in _CODE):
            kept.add(DataElement(each.tag, each.VR, each.value, already_converted=True))
    return kept
