"""Which inputs go to which outputs."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from burnish.errors import warnings_to
from burnish.image import Image
from burnish.io import formats
from burnish.io.pixels import now_if_small
from burnish.io.reading import opened, published, series_at
from burnish.io.series import naming

_OWN_TABLE = re.compile(r"values(-\d+)?\.csv")
_KEPT = (formats.DICOM, formats.HDF5, formats.ZARR)  # under any name; all else becomes TIFF


class Item(NamedTuple):
    """One image to process."""

    source: Path
    load: Callable[[], Image]
    target: Path
    found: bool = False
    """It was found in a folder and not named, so it may well be no image."""


def plan(
    sources: Sequence[Path], target: Path, series: int | str | None, ending: str | None
) -> list[Item]:
    """One item where OUT names an image, and otherwise one for each image, inside OUT."""
    if len(sources) == 1 and _names_an_image(target, sources[0], series, ending):
        return [Item(sources[0], partial(opened, sources[0], series), target)]
    return into_folder(sources, target, series, ending)


def into_folder(
    sources: Sequence[Path], target: Path, series: int | str | None, ending: str | None
) -> list[Item]:
    """An item for each image among the sources."""
    if formats.ending_of(target) or target.is_file():
        raise ValueError(f"The inputs need a folder for their results, not {target}.")
    items = [item for source in sources for item in _items(source, target, series, ending)]
    return list(_apart(items))


def _apart(items: Sequence[Item]) -> Iterator[Item]:
    """The items with targets that are neither each other's nor any item's source."""
    sources, taken = {_key(item.source) for item in items}, set()
    for item in items:
        stem, place, copies = formats.stem_of(item.target), item.target, itertools.count(2)
        while (key := _key(place)) in taken or key in sources:
            place = place.with_name(f"{stem}-{next(copies)}{item.target.name[len(stem) :]}")
        taken.add(key)
        yield item._replace(target=place)


def _key(path: Path) -> str:
    return str(path.resolve()).lower()  # Some systems ignore case.


def _names_an_image(
    target: Path, source: Path, series: int | str | None, ending: str | None
) -> bool:
    if formats.ending_of(target) or (target.suffix[1:].isalpha() and not target.is_dir()):
        return True
    if ending or not source.exists() or formats.recognised(source) is not formats.FOLDER:
        return False
    # One DICOM series in a folder gives one series in a folder.
    dicom, others = _contents(source, target)
    if not dicom or any(formats.recognised(each) not in (None, formats.TEXT) for each in others):
        return False
    with warnings_to(lambda _: None):  # Reading it gives them.
        return series is not None or len(formats.DICOM.module().series_among(dicom)) == 1


def _items(
    source: Path, target: Path, series: int | str | None, ending: str | None
) -> Iterator[Item]:
    if not (source.is_dir() and formats.recognised(source) is formats.FOLDER):
        yield from _of_file(source, target / formats.stem_of(source), series, ending)
        return
    dicom, others = _contents(source, target)
    for path in others:
        if formats.recognised(path) is None and path.suffix.lower() not in formats.VENDOR_PLUGINS:
            continue
        place = target / path.relative_to(source).with_name(formats.stem_of(path))
        yield from (item._replace(found=True) for item in _of_file(path, place, series, ending))
    with naming(source):
        found = published(formats.DICOM.module().series_among(dicom), source) if dicom else []
    for each in found:
        first = each.paths[0].relative_to(source)
        alone = len(each.paths) == 1
        name = formats.stem_of(first) if alone else each.paths[0].resolve().parent.name
        place = (
            (target / first).with_name(name)
            if alone or not first.parent.parts
            else target / first.parent
        )
        end = ending or (".dcm" if alone else "")
        yield Item(each.paths[0], partial(each.load, now_if_small), _ended(place, end))


def _of_file(path: Path, place: Path, series: int | str | None, ending: str | None) -> list[Item]:
    """An item for each of a file's series. What is wrong with a file shows when it is loaded."""
    whole = Item(path, partial(opened, path, series), _ended(place, ending or ".ome.tif"))
    try:
        with warnings_to(lambda _: None):
            found = [each for each in series_at(path) if not each.attached]
    except (ValueError, OSError):
        return [whole]
    form = formats.for_reading(path)
    own = formats.ending_of(path) if formats.ending_of(path) in form.written else ""
    ending = ending or own or (form if form in _KEPT else formats.TIFF).written[0]
    if len(found) == 1 or series is not None:
        return [whole._replace(target=_ended(place, ending))]
    return [
        Item(path, partial(each.load, now_if_small), _ended(place, f"-{i}{ending}"))
        for i, each in enumerate(found)
    ]


def _contents(folder: Path, target: Path) -> tuple[list[Path], list[Path]]:
    """A folder's DICOM files, and its other files. Earlier results inside it are no input."""
    inner = target.resolve() if folder.resolve() in target.resolve().parents else None
    dicom: list[Path] = []
    others: list[Path] = []
    for path in formats.entries(folder):
        if inner not in path.resolve().parents and not _OWN_TABLE.fullmatch(path.name):
            (dicom if formats.recognised(path) is formats.DICOM else others).append(path)
    return dicom, others


def _ended(place: Path, ending: str) -> Path:
    """A folder's name must not read as an ending."""
    return place.with_name(place.name + ending if ending else place.name.replace(".", "_"))
