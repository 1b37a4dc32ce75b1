"""A channel's optics, from the fields that OME and Zeiss both name alike."""

from collections.abc import Mapping

from burnish.core.optics import Optics, stated_optics
from burnish.core.units import factor

_MICROSCOPES = {
    "widefield": "widefield",
    "laserscanningconfocalmicroscopy": "confocal",
    "spinningdiskconfocal": "confocal",
}
# The indices that objectives are designed for. A multi-immersion objective has no one index.
_IMMERSION_INDICES = {
    "air": 1.0,
    "dry": 1.0,
    "water": 1.333,
    "waterdipping": 1.333,
    "glycerol": 1.47,
    "oil": 1.515,
}


def optics_from(fields: Mapping[str, object]) -> Optics | None:
    """What the fields of a channel, its objective and that objective's settings state.

    OME's `PinholeSize` is not used. It is the diameter of the pinhole itself, and the
    magnification that would turn it into Airy units includes a scan head's, which no field holds.

    Examples
    --------
    >>> optics = optics_from({"LensNA": "1.2", "Immersion": "Water", "EmissionWavelength": "520"})
    >>> optics.immersion_index, optics.missing
    (1.333, ['microscope'])
    """
    microscope = _MICROSCOPES.get(_word(fields.get("AcquisitionMode")))
    is_fluorescence = _word(fields.get("ContrastMethod")) in ("", "fluorescence", "other")
    media = (_word(fields.get(name)) for name in ("Medium", "Immersion"))
    usual_index = next(filter(None, map(_IMMERSION_INDICES.get, media)), None)
    return stated_optics(
        microscope=microscope if is_fluorescence else None,
        aperture=number_in(fields.get("LensNA")),
        wavelength=_nanometres(fields, "EmissionWavelength"),
        excitation=_nanometres(fields, "ExcitationWavelength"),
        immersion_index=number_in(fields.get("RefractiveIndex")) or usual_index,
        pinhole=number_in(fields.get("PinholeSizeAiry")) if microscope == "confocal" else None,
    )


def number_in(field: object) -> float | None:
    """A field's number, without the rounding errors of its writer, or None if it has none."""
    try:
        return float(f"{float(str(field)):.7g}")
    except ValueError:
        return None


def _nanometres(fields: Mapping[str, object], name: str) -> float | None:
    size = factor(str(fields.get(f"{name}Unit", "nm")), "nanometer")
    value = number_in(fields.get(name))
    return number_in(value * size) if value and size else None


def _word(field: object) -> str:
    return str(field or "").strip().casefold()
