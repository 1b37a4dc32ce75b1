"""Which inputs go to which outputs."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from burnish.core.errors import warnings_to
from burnish.core.image import Image
from burnish.io import formats
from burnish.io.pixels import now_if_small
from burnish.io.reading import opened, published, series_at
from burnish.io.series import naming
from burnish.io.staging import real_path

_OWN_TABLE = re.compile(r"values(-\d+)?\.csv")
_KEPT = (formats.DICOM, formats.HDF5, formats.ZARR)  # under any name; all else becomes TIFF


class Item(NamedTuple):
    """One image to process."""

    source: Path
    load: Callable[[], Image]
    target: Path
    found: bool = False
    """It was found in a folder and not named, so it may well be no image."""
    companions: tuple[Path, ...] = ()
    """The other files of its series."""


def plan(
    sources: Sequence[Path],
    target: Path,
    series: int | str | None,
    ending: str | None,
    others: Sequence[Path] = (),
) -> list[Item]:
    """One item where OUT names an image, and otherwise one for each image, inside OUT.

    `others` are the inputs that are no sources, such as a mask.
    """
    if len(sources) > 1 or not _names_an_image(target, sources[0], series, ending):
        return into_folder(sources, target, series, ending, others)
    # A file or a store that is named as both IN and OUT is meant to be replaced. Slices are not.
    (source,) = sources
    parts = _files_of(source) if target.exists() else set()
    is_in_place = {_key(each) for each in {source, *parts}} == {_key(target)}
    if _key(target) in _holders(others if is_in_place else [source, *parts, *others]):
        raise ValueError(f"Writing {target} would replace an input. Choose another name.")
    return [Item(source, partial(opened, source, series), target)]


def into_folder(
    sources: Sequence[Path],
    target: Path,
    series: int | str | None,
    ending: str | None,
    others: Sequence[Path] = (),
) -> list[Item]:
    """An item for each image among the sources. No target is, or holds, any input."""
    if formats.ending_of(target) or target.is_file():
        raise ValueError(f"The inputs need a folder for their results, not {target}.")
    items = [item for source in sources for item in _items(source, target, series, ending)]
    inputs = [path for item in items for path in (item.source, *item.companions)]
    return list(_apart(items, _holders([*inputs, *others])))


def _apart(items: Sequence[Item], taken: set[str]) -> Iterator[Item]:
    """The items, with a number on each target that is taken."""
    for item in items:
        stem, place, copies = formats.stem_of(item.target), item.target, itertools.count(2)
        while (key := _key(place)) in taken:
            place = place.with_name(f"{stem}-{next(copies)}{item.target.name[len(stem) :]}")
        taken.add(key)
        yield item._replace(target=place)


def _files_of(source: Path) -> set[Path]:
    with warnings_to(lambda _: None):  # Reading it gives them.
        return {file for each in series_at(source) if not each.attached for file in each.paths}


def _holders(paths: Iterable[Path]) -> set[str]:
    """The paths, and every folder that they lie in, as a link or as the file that it leads to."""
    files = set(paths)
    folders = {folder for file in files for folder in (file.parent, real_path(file).parent)}
    return set(
        map(_key, files | {up for each in folders for up in (each, *real_path(each).parents)})
    )


def _key(path: Path) -> str:
    return str(real_path(path)).lower()  # Some systems ignore case.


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
        name = formats.stem_of(first) if alone else real_path(each.paths[0]).parent.name
        place = (
            (target / first).with_name(name)
            if alone or not first.parent.parts
            else target / first.parent
        )
        end = ending or (".dcm" if alone else "")
        load = partial(each.load, now_if_small)
        yield Item(each.paths[0], load, _ended(place, end), companions=each.paths)


def _of_file(path: Path, place: Path, series: int | str | None, ending: str | None) -> list[Item]:
    """An item for each of a file's series. What is wrong with a file shows when it is loaded."""
    whole = Item(path, partial(opened, path, series), _ended(place, ending or ".ome.tif"))
    try:
        with warnings_to(lambda _: None):
            found = [each for each in series_at(path) if not each.attached]
    except (ValueError, OSError):
        return [whole]
    form = formats.for_reading(path)
    whole = whole._replace(companions=tuple(file for each in found for file in each.paths))
    own = formats.ending_of(path) if formats.ending_of(path) in form.written else ""
    ending = ending or own or (form if form in _KEPT else formats.TIFF).written[0]
    if len(found) == 1 or series is not None:
        return [whole._replace(target=_ended(place, ending))]
    return [
        whole._replace(load=partial(each.load, now_if_small), target=_ended(place, f"-{i}{ending}"))
        for i, each in enumerate(found)
    ]


def _contents(folder: Path, target: Path) -> tuple[list[Path], list[Path]]:
    """A folder's DICOM files, and its other files. Earlier results inside it are no input."""
    inner = real_path(target) if real_path(folder) in real_path(target).parents else None
    dicom: list[Path] = []
    others: list[Path] = []
    for path in formats.entries(folder):
        if inner not in real_path(path).parents and not _OWN_TABLE.fullmatch(path.name):
            (dicom if formats.recognised(path) is formats.DICOM else others).append(path)
    return dicom, others


def _ended(place: Path, ending: str) -> Path:
    """A folder's name must not read as an ending."""
    return place.with_name(place.name + ending if ending else place.name.replace(".", "_"))
