"""Reads DICOM files, folders and DICOMDIRs, and writes derived series and loops.

The functions here defer the import of pydicom, which is slow.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.series import Series

_PREAMBLE_BYTES = 128
# A file without the preamble usually starts with one of these tags.
_FIRST_TAGS = (b"\x02\x00\x00\x00", b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00")


def _has_signature(start: bytes) -> bool:
    return start.startswith(b"DICM", _PREAMBLE_BYTES) or start.startswith(_FIRST_TAGS)


def _series(path: Path) -> list[Series]:
    from burnish.io.formats.dicom import catalogue

    return catalogue.series(path)


def _series_among(paths: Sequence[Path]) -> list[Series]:
    from burnish.io.formats.dicom import catalogue

    return catalogue.series_among(paths)


def _write(image: Image, export: Export) -> None:
    from burnish.io.formats.dicom import writer

    writer.write(image, export)


def _other_contents(folder: Path, labels: Collection[str]) -> str:
    from burnish.io.formats.dicom import writer

    return writer.other_contents(folder, labels)


FORMAT = Format(
    title="DICOM",
    endings=(".dcm", ".dicom"),
    read_only_endings=(".ima",),
    writes_plain_folder=True,
    keeps_format_in_batch=True,
    has_signature=_has_signature,
    series=_series,
    series_among=_series_among,
    write=_write,
    other_contents=_other_contents,
)
