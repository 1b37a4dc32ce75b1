"""What a fluorescence microscope's blur follows from."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from burnish.core.parameters import Control, check_fields

Microscope = Literal["widefield", "confocal"]

_WAVELENGTHS = (200, 2000)  # nanometres. A number outside is in another unit.
_INDICES = (1, 2)  # from air to beyond any immersion oil


@dataclass(frozen=True)
class Optics:
    """The microscope that took one channel. What is None is not known.

    Parameters
    ----------
    microscope
        `"widefield"` or `"confocal"`.
    aperture
        The objective's numerical aperture.
    wavelength
        That of the emitted light, in nanometres.
    immersion_index
        The refractive index between objective and cover glass: air 1.0, water 1.333, oil 1.515.
    sample_index
        That of the mounting medium. It matters only with a `depth`.
    depth
        How far below the cover glass the specimen lies, in micrometres.
    excitation
        A confocal's laser wavelength, in nanometres.
    pinhole
        A confocal's pinhole diameter, in Airy units.

    Examples
    --------
    >>> Optics("widefield", aperture=1.4, wavelength=520).missing
    ['immersion_index']
    """

    microscope: Annotated[Microscope | None, Control("The kind of microscope.")] = None
    aperture: Annotated[
        float | None,
        Control("The objective's numerical aperture.", (0.01, 1.7), label="Aperture (NA)"),
    ] = None
    wavelength: Annotated[
        float | None,
        Control("That of the emitted light, in nanometres.", _WAVELENGTHS, label="Emission (nm)"),
    ] = None
    immersion_index: Annotated[
        float | None, Control("Air is 1.0, water 1.333, glycerol 1.47 and oil 1.515.", _INDICES)
    ] = None
    sample_index: Annotated[
        float | None, Control("The mounting medium's refractive index.", _INDICES)
    ] = None
    depth: Annotated[
        float | None,
        Control(
            "Of the specimen below the cover glass, in micrometres.", (0, 500), label="Depth (µm)"
        ),
    ] = None
    excitation: Annotated[
        float | None,
        Control("A confocal's laser wavelength, in nanometres.", _WAVELENGTHS, label="Laser (nm)"),
    ] = None
    pinhole: Annotated[
        float | None,
        Control("A confocal's pinhole diameter, in Airy units.", (0.01, 20), label="Pinhole (AU)"),
    ] = None

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def missing(self) -> list[str]:
        """The fields that must still be given before a PSF can be computed."""
        needed = ["microscope", "aperture", "wavelength", "immersion_index"]
        needed += ["excitation", "pinhole"] if self.microscope == "confocal" else []
        needed += ["sample_index"] if self.depth else []
        return [name for name in needed if getattr(self, name) is None]

    def completed_by(self, other: Optics | None) -> Optics:
        """These optics, with what they leave open taken from another description."""
        unknown = [field.name for field in fields(self) if getattr(self, field.name) is None]
        return replace(self, **{name: getattr(other, name, None) for name in unknown})


def stated_optics(**values: object) -> Optics | None:
    """The optics that a file states, without values that cannot be true, such as an aperture of 0.

    Examples
    --------
    >>> stated_optics(aperture=0, wavelength=520).missing
    ['microscope', 'aperture', 'immersion_index']
    """
    sound = {}
    for name, value in values.items():
        try:
            Optics(**{name: value})  # type: ignore[arg-type]
        except ValueError:
            continue
        sound[name] = value
    optics = Optics(**sound)  # type: ignore[arg-type]
    return None if optics == Optics() else optics
