"""Reads Zeiss's CZI."""

from burnish.io.declaration import Format, deferred

FORMAT = Format(
    title="CZI",
    endings=(".czi",),
    series=deferred(__name__, "reader.series"),
    extra="czi",
    library="czifile",
)
