"""Which files make which series."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from burnish.core.errors import warn
from burnish.io.formats.dicom.frames import DicomFrame, frame_count, open_file
from burnish.io.formats.dicom.reader import load
from burnish.io.series import NoImageError, Series, UnreadableError

_COMPONENTS = {
    spelling: name.lower()
    for name in ("MAGNITUDE", "PHASE", "REAL", "IMAGINARY")
    for spelling in (name, name[0])
}


def series(path: Path) -> list[Series]:
    """The image in one file, or those that a DICOMDIR lists."""
    file = open_file(path)
    if "DirectoryRecordSequence" in file.header:
        found = series_among(_listed(file))
    elif _is_cut_short(file):
        raise ValueError("it is cut short: it ends before its pixels. Copy or export it again.")
    else:
        found = _grouped([file])
    if not found:
        raise NoImageError(
            f"it is a DICOM file of the kind {_class_name(file)}, without pixels.", path
        )
    return found


def series_among(paths: Sequence[Path]) -> list[Series]:
    """The series that some files make. Reports, plans and indexes are passed over."""
    files = []
    for path in paths:
        try:
            files.append(open_file(path))
        except UnreadableError as error:
            warn(f"{error} It was left out.")
    for file in filter(_is_cut_short, files):
        warn(f"{file.path} is cut short, and was left out.")
    return _grouped([file for file in files if not _is_cut_short(file)])


def _listed(index: DicomFrame) -> list[Path]:
    paths, folder = [], index.path.parent
    for record in index.header.DirectoryRecordSequence:
        if parts := record.get("ReferencedFileID"):
            name = os.path.normpath(Path(*[parts] if isinstance(parts, str) else parts))
            # Discs spell names in capitals, and some systems mount them in small letters.
            places = (folder / name, folder / name.lower(), folder / Path(name).name)
            inside = not (name.startswith("..") or Path(name).is_absolute())
            paths.append(next(filter(Path.is_file, places), None) if inside else None)
    if missing := paths.count(None):
        if missing == len(paths):
            raise ValueError("none of the files that it lists is beside it.")
        warn(f"{missing} of the files that {index.path.name} lists are missing.")
    return [path for path in paths if path]


def _class_name(file: DicomFrame) -> str:
    kind = file.header.get("SOPClassUID") or file.header.file_meta.get("MediaStorageSOPClassUID")
    return str(kind.name) if kind else "unknown"


def _is_cut_short(file: DicomFrame) -> bool:
    has_tail = file.pixel_offset < file.path.stat().st_size
    syntax = file.header.file_meta.get("TransferSyntaxUID")
    return "Image Storage" in _class_name(file) and not (
        has_tail or (syntax and syntax.is_deflated)
    )


def _grouped(files: Sequence[DicomFrame]) -> list[Series]:
    groups: dict[Hashable, list[DicomFrame]] = defaultdict(list)
    copies: Counter[Hashable] = Counter()
    for file in files:
        if "Rows" in file.header and "BitsAllocated" in file.header:
            key = _series_key(file)
            instance = (
                key,
                file.get("SOPInstanceUID", file.path),
                str(file.get("ImagePositionPatient")),
            )
            copies[instance] += 1  # A second copy of a series is not a second time point.
            groups[key, copies[instance]].append(file)
    ordered = sorted(groups.values(), key=lambda group: int(group[0].get("SeriesNumber", 0)))
    return [
        Series(
            _name(frames, contrast), partial(load, frames), tuple({each.path: 0 for each in frames})
        )
        for group in ordered
        for contrast, frames in _by_contrast(group).items()
    ]


def _by_contrast(files: Sequence[DicomFrame]) -> dict[str, list[DicomFrame]]:
    """The frames, parted where one place is shown as several echoes, or as magnitude and phase.

    Those repeat a position, as time points do, but they are other images.
    """
    frames = [replace(file, index=i) for file in files for i in range(_frames_in(file))]
    parts: dict[str, list[DicomFrame]] = defaultdict(list)
    for frame in frames:
        parts[_contrast(frame)].append(frame)
    places = [{str(frame.get("ImagePositionPatient")) for frame in part} for part in parts.values()]
    repeats = sum(map(len, places)) > len(set().union(*places))
    return (
        dict(sorted(parts.items(), key=lambda part: _echo_time(part[1][0])))
        if repeats
        else {"": frames}
    )


def _frames_in(file: DicomFrame) -> int:
    """A header may claim any number. A frame takes a byte at least, and loading checks the rest."""
    return min(frame_count(file.header), file.path.stat().st_size)


def _contrast(frame: DicomFrame) -> str:
    if frame.get("Modality") != "MR":
        return ""
    words = [frame.get("ComplexImageComponent"), *frame.image_type[2:]]
    component = next((_COMPONENTS[word] for word in words if word in _COMPONENTS), "")
    return f"{component} TE {_echo_time(frame):g}".strip()


def _echo_time(frame: DicomFrame) -> float:
    return float(frame.get("EffectiveEchoTime", frame.get("EchoTime", 0)))


def _series_key(file: DicomFrame) -> Hashable:
    """Loops stand alone, and so do ultrasound stills, since each has its own depth and scale."""
    if frame_count(file.header) > 1 or file.get("Modality") == "US":
        return file.path
    shared = ("SeriesInstanceUID", "Rows", "Columns", "PhotometricInterpretation", "BitsAllocated")
    vectors = (file.numbers("ImageOrientationPatient", 6), file.numbers("PixelSpacing", 2))
    rounded = (None if each is None else tuple(each.round(3)) for each in vectors)
    return (*(str(file.get(keyword)) for keyword in shared), *rounded)


def _name(frames: Sequence[DicomFrame], contrast: str) -> str:
    first = frames[0]
    words = [first.get(keyword) for keyword in ("Modality", "SeriesNumber", "SeriesDescription")]
    size = f"({len(frames)} x {first.header.Rows} x {first.header.Columns})"
    return " ".join(str(word) for word in (*words, contrast or None, size) if word is not None)
