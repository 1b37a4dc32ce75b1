"""Reads TIFF of every common kind, and writes OME-TIFF."""

from burnish.io.declaration import Format, deferred

FORMAT = Format(
    title="TIFF",
    endings=(".ome.tif", ".ome.tiff", ".tif", ".tiff"),
    read_only_endings=(".btf", ".tf8", ".lsm", ".svs"),
    stacks_numbered_files=True,
    is_batch_default=True,
    series=deferred(__name__, "reader.series"),
    write=deferred(__name__, "writer.write"),
)
