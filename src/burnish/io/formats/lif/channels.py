"""The names, colours and optics of a LIF image's channels, from LAS X's hardware settings."""

from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from burnish.core.acquisition import Channel
from burnish.core.optics import Optics
from burnish.io.optics import number_in, optics_from

EMISSION, EXCITATION = "λ", "Λ"  # the library's names for the axes of a sweep

_HARDWARE = "Data/Image/Attachment[@Name='HardwareSetting']"
_COLOURS = {
    "Gray": "#ffffff",
    "Red": "#ff0000",
    "Green": "#00ff00",
    "Blue": "#0000ff",
    "Cyan": "#00ffff",
    "Magenta": "#ff00ff",
    "Yellow": "#ffff00",
}
_Fields = dict[str, object]
"""Under OME's names."""


def descriptions_of(image: Element) -> list[Element]:
    """The channels' descriptions, in the order of their pixels."""
    found = image.iterfind("Data/Image/ImageDescription/Channels/ChannelDescription")
    return sorted(found, key=lambda each: int(each.attrib["BytesInc"]))


def channels_of(image: Element, sweep: str, metres: Sequence[float]) -> tuple[Channel, ...]:
    """A channel for each detector, or for each wavelength of a sweep."""
    descriptions, detected = descriptions_of(image), list(_detected(image))
    if len(detected) != len(descriptions):
        detected = [{}] * len(descriptions)
    if sweep:
        swept = "EmissionWavelength" if sweep == EMISSION else "ExcitationWavelength"
        return tuple(
            Channel(
                f"{each * 1e9:.4g} nm", optics=_optics(image, detected[0] | {swept: each * 1e9})
            )
            for each in metres
        )
    return tuple(
        Channel(
            str(
                each.findtext("ChannelProperty[Key='DyeName']/Value") or fields.get("Name") or ""
            ).removeprefix("Leica/"),
            _COLOURS.get(each.get("LUTName", "")),
            optics=_optics(image, fields),
        )
        for each, fields in zip(descriptions, detected, strict=True)
    )


def _detected(image: Element) -> Iterator[_Fields]:
    """What each detector that was on saw. A sequential scan has settings for each of its passes."""
    for each in image.iterfind(f"{_HARDWARE}/ATLCameraSettingDefinition//WideFieldChannelInfo"):
        yield {
            "Name": each.get("UserDefName"),
            "AcquisitionMode": "WideField" if each.get("ContrastingMethodName") == "FLUO" else None,
            "EmissionWavelength": each.get("EmissionWavelength"),
        }
    main = image.findall(f"{_HARDWARE}/ATLConfocalSettingDefinition")
    passes = image.findall(f"{_HARDWARE}//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    for setting in passes or main:
        bands = {
            band.get("Channel"): band.attrib
            for each in (*main, setting)
            for band in each.iterfind("Spectro/MultiBand")
        }
        for detector in setting.iterfind("DetectorList/Detector[@IsActive='1']"):
            band = bands.get(detector.get("Channel"))  # Transmitted light has none.
            yield _confocal(setting, band) if band else {}


def _confocal(setting: Element, band: Mapping[str, str]) -> _Fields:
    lasers = {
        line.get("LaserLine")
        for line in setting.iterfind("AotfList//LaserLineSetting")
        if number_in(line.get("IntensityDev"))
    }
    is_sted = setting.get("IsSTEDActive") == "1"
    return {
        "Name": band.get("DyeName"),
        "AcquisitionMode": None if is_sted else "LaserScanningConfocalMicroscopy",
        "EmissionWavelength": (float(band["LeftWorld"]) + float(band["RightWorld"])) / 2,
        "ExcitationWavelength": lasers.pop() if len(lasers) == 1 else None,
        "PinholeSizeAiry": setting.get("PinholeAiry"),
        "PinholeWavelength": setting.get("EmissionWavelengthForPinholeAiryCalculation"),
    }


def _optics(image: Element, fields: _Fields) -> Optics | None:
    objective = next(
        (each.attrib for each in image.iterfind(f"{_HARDWARE}/*[@NumericalAperture]")), {}
    )
    names = "PinholeSizeAiry", "PinholeWavelength", "EmissionWavelength"
    pinhole, reference, emission = (number_in(fields.get(name)) for name in names)
    if pinhole and reference and emission:  # LAS X counts Airy units at one wavelength for all.
        pinhole *= reference / emission
    return optics_from(
        fields
        | {
            "LensNA": objective.get("NumericalAperture"),
            "Immersion": objective.get("Immersion"),
            "RefractiveIndex": objective.get("RefractionIndex"),
            "PinholeSizeAiry": pinhole,
        }
    )
