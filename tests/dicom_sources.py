"""A small, valid file or series of each kind that scanners make."""

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.tag import Tag

from burnish.io.formats.dicom.derived import item

SECRETS = {
    "PatientName": "Secret^Name",
    "PatientID": "SecretID",
    "PatientBirthDate": "19710203",
    "StudyDate": "20210304",
    "ReferringPhysicianName": "Secret^Doctor",
    "AccessionNumber": "SecretNumber",
    "StudyID": "SecretStudy",
}
WHEN = {"ContentDate": "20210304", "ContentTime": "101112"}
DEVICE = {
    "ManufacturerModelName": "Secret",
    "DeviceSerialNumber": "Secret",
    "SoftwareVersions": "1",
}


def code(value, meaning):
    return [item(CodeValue=value, CodingSchemeDesignator="SCT", CodeMeaning=meaning)]


def empty(*keywords):
    return dict.fromkeys(keywords)


def header(kind, modality, shape, dtype="uint16", photometric="MONOCHROME2", **fields):
    file = item(
        **SECRETS,
        **empty("PatientSex", "StudyTime"),
        SOPClassUID=kind,
        Modality=modality,
        Manufacturer="Secret",
        StudyInstanceUID="1.2.826.0.1.3680043.8.498.1",
        SeriesInstanceUID="1.2.826.0.1.3680043.8.498.2",
        SeriesNumber=1,
        InstanceNumber=1,
    )
    file.file_meta = FileMetaDataset()
    values = np.random.default_rng(0).integers(20, 240, shape).astype(dtype)
    file.set_pixel_data(values, photometric, 8 * values.itemsize)
    file.update(item(**fields))
    return file


PLANE = {
    "FrameOfReferenceUID": "1.2.826.0.1.3680043.8.498.3",
    "PositionReferenceIndicator": "Secret",
    "BodyPartExamined": "HEAD",
}
AXIAL = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
SIZE = {"PixelSpacing": [0.5, 0.5], "SliceThickness": 2}


def slices(kind, modality, dtype, **fields):
    place = PLANE | AXIAL | SIZE
    return [
        header(
            kind, modality, (24, 32), dtype, ImagePositionPatient=[0, 0, 2 * z], **place, **fields
        )
        for z in range(3)
    ]


def ct():
    return slices(
        uid.CTImageStorage, "CT", "int16", ImageType=["ORIGINAL", "PRIMARY", "AXIAL"],
        PatientPosition="HFS", RescaleIntercept=-1024, RescaleSlope=1, ContrastBolusAgent="Secret",
        **empty("KVP", "AcquisitionNumber"),
    )  # fmt: skip


def mr():
    return slices(
        uid.MRImageStorage, "MR", "uint16", ImageType=["ORIGINAL", "PRIMARY", "M"],
        PatientPosition="HFS", ScanningSequence="SE", SequenceVariant="NONE",
        **empty("ScanOptions", "MRAcquisitionType", "RepetitionTime", "EchoTime"),
        EchoTrainLength=1,
    )  # fmt: skip


def pet():
    tracer = item(RadionuclideCodeSequence=code("77004003", "^18^Fluorine"))
    return slices(
        uid.PositronEmissionTomographyImageStorage, "PT", "int16",
        ImageType=["ORIGINAL", "PRIMARY"],
        SeriesDate="20210304", SeriesTime="101112", Units="BQML", CountsSource="EMISSION",
        SeriesType=["STATIC", "IMAGE"], NumberOfSlices=3, DecayCorrection="NONE", ImageIndex=1,
        RescaleIntercept=0, RescaleSlope=3.7, FrameReferenceTime=0,
        AcquisitionDate="20210304", AcquisitionTime="101112",
        RadiopharmaceuticalInformationSequence=[tracer],
        PatientOrientationCodeSequence=[], PatientGantryRelationshipCodeSequence=[],
        **empty("CorrectedImage", "CollimatorType", "ActualFrameDuration"),
    )  # fmt: skip


def cr():
    fields = empty("ViewPosition", "PatientOrientation")
    return [
        header(
            uid.ComputedRadiographyImageStorage,
            "CR",
            (24, 32),
            "uint16",
            "MONOCHROME1",
            BodyPartExamined="CHEST",
            ImagerPixelSpacing=[0.2, 0.2],
            **fields,
        )
    ]


DIGITAL = {
    "ImageType": ["ORIGINAL", "PRIMARY", ""],
    "ImageLaterality": "L",
    "PatientOrientation": ["A", "F"],
    "PixelIntensityRelationship": "LOG",
    "PixelIntensityRelationshipSign": 1,
    "RescaleIntercept": 0,
    "RescaleSlope": 1,
    "RescaleType": "US",
    "PresentationLUTShape": "IDENTITY",
    "LossyImageCompression": "00",
    "BurnedInAnnotation": "NO",
    "DetectorType": "DIRECT",
    "ImagerPixelSpacing": [0.1, 0.1],
    "AcquisitionContextSequence": [],
    "AnatomicRegionSequence": code("76752008", "Breast"),
}


def dx():
    shown = {"PresentationIntentType": "FOR PRESENTATION", "WindowCenter": 100, "WindowWidth": 200}
    return [header(uid.DigitalXRayImageStorageForPresentation, "DX", (24, 32), **DIGITAL, **shown)]


def mammogram():
    view = code("399162004", "cranio-caudal")
    view[0].ViewModifierCodeSequence = []
    own = {
        "PresentationIntentType": "FOR PROCESSING",
        "PositionerType": "MAMMOGRAPHIC",
        "OrganExposed": "BREAST",
    }
    return [
        header(
            uid.DigitalMammographyXRayImageStorageForProcessing,
            "MG",
            (24, 32),
            ViewCodeSequence=view,
            **DIGITAL,
            **own,
        )
    ]


LOOP = {"FrameTime": 40, "FrameIncrementPointer": Tag("FrameTime"), "PatientOrientation": None}


def angiogram():
    return [header(
        uid.XRayAngiographicImageStorage, "XA", (3, 24, 32), "uint8",
        ImageType=["ORIGINAL", "PRIMARY", "SINGLE PLANE"], PixelIntensityRelationship="LIN",
        RadiationSetting="GR", BodyPartExamined="HEART", ImagerPixelSpacing=[0.3, 0.3],
        PositionerMotion="STATIC", **LOOP,
        **empty("KVP", "Exposure", "PositionerPrimaryAngle", "PositionerSecondaryAngle"),
    )]  # fmt: skip


def region(**box):
    corners = {"MinX0": 0, "MinY0": 0, "MaxX1": 31, "MaxY1": 23} | box
    return item(
        RegionSpatialFormat=1, RegionDataType=1, RegionFlags=0, PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3, PhysicalDeltaX=0.02, PhysicalDeltaY=0.02,
        **{f"RegionLocation{name}": value for name, value in corners.items()},
    )  # fmt: skip


ECHO = {"ImageType": ["ORIGINAL", "PRIMARY", "ABDOMINAL", "0001"], "BodyPartExamined": "ABDOMEN"}


def ultrasound():
    return [
        header(
            uid.UltrasoundImageStorage,
            "US",
            (24, 32, 3),
            "uint8",
            "RGB",
            PatientOrientation=None,
            SequenceOfUltrasoundRegions=[region()],
            **ECHO,
        )
    ]


def palette_loop():
    file = header(
        uid.UltrasoundMultiFrameImageStorage,
        "US",
        (3, 24, 32),
        "uint8",
        "PALETTE COLOR",
        SequenceOfUltrasoundRegions=[region()],
        **ECHO,
        **LOOP,
    )
    for colour in ("Red", "Green", "Blue"):
        file.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        file.add_new(
            f"{colour}PaletteColorLookupTableData",
            "OW",
            (np.arange(256, dtype="<u2") * 257).tobytes(),
        )
    return [file]


def capture():
    fields = {"ConversionType": "DV", "PixelAspectRatio": [4, 3]} | empty(
        "PatientOrientation", "Laterality"
    )
    return [header(uid.SecondaryCaptureImageStorage, "OT", (24, 32), "uint8", **fields)]


def enhanced(kind, modality, frame_type, facts, shared, **fields):
    kinds = ["DERIVED", "PRIMARY", "VOLUME", "NONE"]
    facts |= {
        "PixelPresentation": "MONOCHROME",
        "VolumetricProperties": "VOLUME",
        "VolumeBasedCalculationTechnique": "NONE",
    }
    organization = item(DimensionOrganizationUID="1.2.826.0.1.3680043.8.498.4")
    index = item(
        DimensionIndexPointer=Tag("InStackPositionNumber"),
        FunctionalGroupPointer=Tag("FrameContentSequence"),
    )
    index.update(organization)
    shared |= {
        "PixelMeasuresSequence": [item(**SIZE)],
        "PlaneOrientationSequence": [item(**AXIAL)],
        "FrameAnatomySequence": [
            item(FrameLaterality="U", AnatomicRegionSequence=code("69536005", "Head"))
        ],
        frame_type: [item(FrameType=kinds, **facts)],
    }
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 2 * z])],
            FrameContentSequence=[
                item(StackID="1", InStackPositionNumber=z + 1, DimensionIndexValues=z + 1)
            ],
        )
        for z in range(3)
    ]
    return [header(
        kind, modality, (3, 24, 32), ImageType=kinds, PatientPosition="HFS",
        SharedFunctionalGroupsSequence=[item(**shared)], PerFrameFunctionalGroupsSequence=frames,
        DimensionOrganizationSequence=[organization], DimensionIndexSequence=[index],
        AcquisitionContextSequence=[], ContentQualification="RESEARCH", BurnedInAnnotation="NO",
        LossyImageCompression="00", PresentationLUTShape="IDENTITY",
        **facts, **PLANE, **WHEN, **DEVICE, **fields,
    )]  # fmt: skip


def enhanced_ct():
    shared = {
        "PixelValueTransformationSequence": [
            item(RescaleIntercept=-1024, RescaleSlope=1, RescaleType="HU")
        ],
        "IrradiationEventIdentificationSequence": [
            item(IrradiationEventUID="1.2.826.0.1.3680043.8.498.5")
        ],
    }
    return enhanced(uid.EnhancedCTImageStorage, "CT", "CTImageFrameTypeSequence", {}, shared)


def enhanced_mr():
    facts = {"ComplexImageComponent": "MAGNITUDE", "AcquisitionContrast": "T1"}
    shared = {
        "PixelValueTransformationSequence": [
            item(RescaleIntercept=0, RescaleSlope=1, RescaleType="US")
        ]
    }
    return enhanced(
        uid.EnhancedMRImageStorage,
        "MR",
        "MRImageFrameTypeSequence",
        facts,
        shared,
        ApplicableSafetyStandardAgency="IEC",
    )


KINDS = [
    ct,
    mr,
    pet,
    cr,
    dx,
    mammogram,
    angiogram,
    ultrasound,
    palette_loop,
    capture,
    enhanced_ct,
    enhanced_mr,
]


def saved(files, folder):
    folder.mkdir()
    for number, file in enumerate(files):
        pydicom.dcmwrite(folder / f"{number}.dcm", file, enforce_file_format=True)
    return folder
