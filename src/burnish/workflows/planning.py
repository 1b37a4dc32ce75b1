"""Which inputs go to which outputs."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from burnish.core.errors import warnings_to
from burnish.core.image import Image
from burnish.io import formats
from burnish.io.pixels import in_memory_if_small
from burnish.io.reading import opened, series_at, with_source
from burnish.io.series import errors_naming
from burnish.io.staging import real_path

_VALUES_TABLE = re.compile(r"values(-\d+)?\.csv")
_OBJECT_TABLE_STARTS = (b"file,label", b"file,objects")


class Item(NamedTuple):
    """One image to process."""

    source: Path
    load: Callable[[], Image]
    target: Path
    found: bool = False
    """It was found in a folder and not named, so it may not be an image."""
    companions: tuple[Path, ...] = ()
    """The other files of its series."""
    name: str = ""
    """What tables call it. It has no folder above the input, since that can identify a patient."""


def plan(
    sources: Sequence[Path],
    target: Path,
    series: int | str | None,
    ending: str | None,
    others: Sequence[Path] = (),
) -> list[Item]:
    """One item where OUT names an image, and otherwise one for each image, inside OUT.

    `others` are the inputs that are not sources, such as a mask.
    """
    if len(sources) > 1 or not _names_an_image(target, sources[0], series, ending):
        return into_folder(sources, target, series, ending, others)
    # A file or a store that is named as both IN and OUT is meant to be replaced. Slices are not.
    (source,) = sources
    parts = _files_of(source) if target.exists() else set()
    is_in_place = {_key(each) for each in {source, *parts}} == {_key(target)}
    if _key(target) in _protected_paths(others if is_in_place else [source, *parts, *others]):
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
    return list(_with_unique_targets(items, _protected_paths([*inputs, *others])))


def images_in(folder: Path, without: Path) -> list[Item]:
    """The images in a folder, but not in `without` inside it.

    Each target is the name that its result would have in a folder, with the ending .npy.
    """
    items = _items(folder, without, None, ".npy")
    return [item._replace(target=item.target.relative_to(without)) for item in items]


def _with_unique_targets(items: Sequence[Item], taken: set[str]) -> Iterator[Item]:
    """The items, with a number on each target that is taken."""
    for item in items:
        stem, output, copies = formats.stem_of(item.target), item.target, itertools.count(2)
        while (key := _key(output)) in taken:
            output = output.with_name(f"{stem}-{next(copies)}{item.target.name[len(stem) :]}")
        taken.add(key)
        yield item._replace(target=output)


def _files_of(source: Path) -> set[Path]:
    with warnings_to(lambda _: None):  # Loading it will warn.
        return {file for each in series_at(source) if not each.attached for file in each.paths}


def _protected_paths(paths: Iterable[Path]) -> set[str]:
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
    if ending or not formats.is_plain_folder(source):
        return False
    # A folder that holds just one series gives a folder that holds just its result.
    members, others = _contents(source, target)
    if not members or any(map(formats.is_likely_image, others)):
        return False
    with warnings_to(lambda _: None):  # Loading it will warn.
        return series is not None or len(formats.series_among(members)) == 1


def _items(
    source: Path, target: Path, series: int | str | None, ending: str | None
) -> Iterator[Item]:
    if not formats.is_plain_folder(source):
        output = target / formats.stem_of(source)
        yield from _items_of_file(source, source.name, output, series, ending)
        return
    members, others = _contents(source, target)
    for path in filter(formats.is_known, others):
        inside = path.relative_to(source)
        output = target / inside.with_name(formats.stem_of(path))
        for item in _items_of_file(path, inside.as_posix(), output, series, ending):
            yield item._replace(found=True)
    with errors_naming(source):
        found = with_source(formats.series_among(members), source)
    for each in found:
        first = each.paths[0].relative_to(source)
        alone = len(each.paths) == 1
        name = formats.stem_of(first) if alone else real_path(each.paths[0]).parent.name
        output = (
            (target / first).with_name(name)
            if alone or not first.parent.parts
            else target / first.parent
        )
        form = formats.for_reading(each.paths[0])
        own_ending = "" if form.writes_plain_folder and not alone else formats.batch_ending(form)
        load = partial(each.load, in_memory_if_small)
        output = _with_ending(output, ending or own_ending)
        yield Item(each.paths[0], load, output, companions=each.paths, name=first.as_posix())


def _items_of_file(
    path: Path, name: str, output: Path, series: int | str | None, ending: str | None
) -> list[Item]:
    """An item for each of a file's series. What is wrong with a file shows when it is loaded."""
    target = _with_ending(output, ending or formats.batch_ending())
    whole = Item(path, partial(opened, path, series), target, name=name)
    try:
        with warnings_to(lambda _: None):
            found = [each for each in series_at(path) if not each.attached]
    except ValueError, OSError:
        return [whole]
    form = formats.for_reading(path)
    whole = whole._replace(companions=tuple(file for each in found for file in each.paths))
    own = formats.ending_of(path) if formats.ending_of(path) in form.written_endings else ""
    ending = ending or own or formats.batch_ending(form)
    if len(found) == 1 or series is not None:
        return [whole._replace(target=_with_ending(output, ending))]
    return [
        whole._replace(
            load=partial(each.load, in_memory_if_small),
            target=_with_ending(output, f"-{i}{ending}"),
            name=f"{name} series {i}",
        )
        for i, each in enumerate(found)
    ]


def _contents(folder: Path, target: Path) -> tuple[list[Path], list[Path]]:
    """A folder's members of many-file series, and its other files, without earlier results."""
    inner = real_path(target) if real_path(folder) in real_path(target).parents else None
    members: list[Path] = []
    others: list[Path] = []
    for path in formats.entries(folder):
        if inner not in real_path(path).parents and not _is_result_table(path):
            (members if formats.is_series_member(path) else others).append(path)
    return members, others


def _is_result_table(path: Path) -> bool:
    """Tables of objects are told by their header, since a sinogram may be called counts.csv."""
    if _VALUES_TABLE.fullmatch(path.name):
        return True
    with suppress(OSError):  # What is wrong with a file shows when it is loaded.
        if path.suffix == ".csv" and path.is_file():
            with path.open("rb") as file:
                return file.readline(64).startswith(_OBJECT_TABLE_STARTS)
    return False


def _with_ending(output: Path, ending: str) -> Path:
    """A folder's name must not read as an ending."""
    return output.with_name(output.name + ending if ending else output.name.replace(".", "_"))
