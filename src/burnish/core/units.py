"""Units of length and time, under the names that napari and OME-Zarr both use."""

from typing import NamedTuple


class Unit(NamedTuple):
    """A unit, and its size in metres or seconds."""

    symbol: str
    size: float
    spellings: tuple[str, ...] = ()


LENGTHS = {
    "meter": Unit("m", 1),
    "inch": Unit("in", 0.0254, ("inches",)),
    "centimeter": Unit("cm", 1e-2),
    "millimeter": Unit("mm", 1e-3),
    "micrometer": Unit("µm", 1e-6, ("um", "micron", "\\u00b5m")),  # ImageJ escapes the µ.
    "nanometer": Unit("nm", 1e-9),
    "angstrom": Unit("Å", 1e-10),
    "picometer": Unit("pm", 1e-12),
}
TIMES = {
    "day": Unit("d", 86400),
    "hour": Unit("h", 3600, ("hr",)),
    "minute": Unit("min", 60),
    "second": Unit("s", 1, ("sec",)),
    "millisecond": Unit("ms", 1e-3, ("msec",)),
    "microsecond": Unit("µs", 1e-6, ("us", "usec")),
    "nanosecond": Unit("ns", 1e-9),
}
UNITS = LENGTHS | TIMES

_NAMES = {
    spelling.casefold(): name
    for name, unit in UNITS.items()
    for word in (name, name.replace("meter", "metre"), *unit.spellings)
    for spelling in (word, word + "s", unit.symbol)
}


def unit_named(text: object) -> str | None:
    """The unit that a file or a user spelled, if it is a length or a time.

    Examples
    --------
    >>> unit_named("microns"), unit_named("MM"), unit_named("pixel")
    ('micrometer', 'millimeter', None)
    """
    return _NAMES.get(str(text).strip().casefold())


def factor(unit: str | None, target: str) -> float | None:
    """How many of `target` make one `unit`, or None where they do not measure the same thing."""
    family = LENGTHS if target in LENGTHS else TIMES
    name = unit_named(unit)
    return family[name].size / family[target].size if name in family else None
