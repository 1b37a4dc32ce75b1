"""Reads PNG, JPEG, BMP and GIF, and writes PNG."""

from burnish.io.declaration import Format, deferred

FORMAT = Format(
    title="PNG",
    other_titles=("JPEG", "BMP", "GIF"),
    endings=(".png",),
    read_only_endings=(".jpg", ".jpeg", ".bmp", ".gif"),
    stacks_numbered_files=True,
    series=deferred(__name__, "reader.series"),
    write=deferred(__name__, "writer.write"),
)
