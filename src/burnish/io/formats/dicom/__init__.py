"""Reads DICOM files, folders and DICOMDIRs, and writes derived series and loops."""

from burnish.io.declaration import Format, deferred

_PREAMBLE_BYTES = 128
# A file without the preamble usually starts with one of these tags.
_FIRST_TAGS = (b"\x02\x00\x00\x00", b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00")


def _has_signature(start: bytes) -> bool:
    return start.startswith(b"DICM", _PREAMBLE_BYTES) or start.startswith(_FIRST_TAGS)


FORMAT = Format(
    title="DICOM",
    endings=(".dcm", ".dicom"),
    read_only_endings=(".ima",),
    writes_plain_folder=True,
    keeps_format_in_batch=True,
    has_signature=_has_signature,
    series=deferred(__name__, "catalogue.series"),
    series_among=deferred(__name__, "catalogue.series_among"),
    write=deferred(__name__, "writer.write"),
    other_contents=deferred(__name__, "writer.other_contents"),
)
