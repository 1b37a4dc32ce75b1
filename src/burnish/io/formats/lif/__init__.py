"""Reads Leica's LIF."""

from burnish.io.declaration import Format, deferred

FORMAT = Format(
    title="LIF",
    endings=(".lif",),
    series=deferred(__name__, "reader.series"),
    extra="lif",
    library="liffile",
)
