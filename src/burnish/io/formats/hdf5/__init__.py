"""Reads Data Exchange, NXtomo and plain HDF5, and writes Data Exchange."""

from burnish.io.declaration import Format, deferred

FORMAT = Format(
    title="HDF5",
    endings=(".h5", ".hdf5", ".hdf"),
    read_only_endings=(".nxs", ".nx"),
    holds_flats_and_darks=True,
    keeps_format_in_batch=True,
    series=deferred(__name__, "reader.series"),
    write=deferred(__name__, "writer.write"),
    count_images=deferred(__name__, "reader.count_images"),
)
