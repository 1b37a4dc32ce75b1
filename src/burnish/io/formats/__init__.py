"""The file formats, and which of them reads or writes a path.

Each module or package in this folder declares one `Format`, as `FORMAT`. Other code asks for a
format's traits, and never for a particular format.
"""

import importlib.util
import os
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from burnish.io.declaration import SIGNATURE_BYTES, Format
from burnish.io.series import NoImageError, Series
from burnish.io.staging import SUFFIX


@cache
def declared() -> tuple[Format, ...]:
    """Every format, in the order of their modules' names."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return tuple(importlib.import_module(f"{__name__}.{name}").FORMAT for name in names)


def titles(where: Callable[[Format], object] = lambda _: True) -> str:
    """The names of the formats that have a trait, as in "A, B or C"."""
    chosen = filter(where, declared())
    *others, last = (title for form in chosen for title in (form.title, *form.other_titles))
    return f"{', '.join(others)} or {last}" if others else last


def ending_of(path: Path) -> str:
    """The longest declared ending of a name, in lower case, or "" if it has none."""
    name = path.name.lower()
    endings = (each for form in declared() for each in form.read_endings)
    return max(filter(name.endswith, endings), key=len, default="")


def stem_of(path: Path) -> str:
    """A name without that ending."""
    return path.name[: len(path.name) - len(ending_of(path))]


def recognised(path: Path) -> Format | None:
    """The format of an existing path, from its name or its first bytes. A plain folder has none."""
    store = _first(lambda form: form.is_store and form.is_store(path))
    if store or path.is_dir():
        return store
    ending = ending_of(path)
    named = _first(lambda form: ending in form.read_endings)
    if (named is None or named.has_generic_endings) and path.is_file():
        with path.open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
        return _first(lambda form: form.has_signature and form.has_signature(start)) or named
    return named


def is_plain_folder(path: Path) -> bool:
    """Whether a path is a folder, and not a format's store."""
    return path.is_dir() and recognised(path) is None


def is_known(path: Path) -> bool:
    """Whether a path is in a format that we read, if need be with an extra."""
    return recognised(path) is not None


def is_likely_image(path: Path) -> bool:
    """Whether a path is in a format that we read, and that is not also used for notes or tables."""
    form = recognised(path)
    return form is not None and not form.has_generic_endings


def is_series_member(path: Path) -> bool:
    """Whether a file is in a format that spreads one series over many files."""
    form = recognised(path)
    return form is not None and form.series_among is not None


def series_among(paths: Iterable[Path]) -> list[Series]:
    """The series that such files make up."""
    by_format = defaultdict(list)
    for path in paths:
        by_format[for_reading(path)].append(path)
    return [
        series
        for form, files in by_format.items()
        if form.series_among
        for series in form.series_among(files)
    ]


def for_reading(path: Path) -> Format:
    """The format of an existing file or store, which must be one that we read."""
    if form := recognised(path):
        return _installed(form)
    raise NoImageError(f"it is not {titles()}.", path)


def for_writing(path: Path) -> Format:
    """The format that a name asks for. A number after a dot, as in a UID, is not an ending."""
    ending = ending_of(path)
    form = _first(lambda form: ending in form.written_endings)
    if form is None and (path.suffix[1:].isdigit() or not path.suffix):
        form = _first(lambda form: form.writes_plain_folder)
    if form is None:
        endings = ", ".join(each for form in declared() for each in form.written_endings[:1])
        raise ValueError(f"Cannot write {path}: its name must end in one of {endings}.")
    return _installed(form)


def batch_ending(form: Format | None = None) -> str:
    """The ending of a batch's result, for an input of this format whose own ending is not kept."""
    if form is None or not form.keeps_format_in_batch:
        (form,) = (each for each in declared() if each.is_batch_default)
    return form.written_endings[0]


def entries(folder: Path) -> Iterator[Path]:
    """The files and stores in and below a folder, except hidden and unfinished ones."""
    for root, folders, files in os.walk(folder):
        shown = sorted(name for name in folders if name[0] != "." and not name.endswith(SUFFIX))
        stores = [name for name in shown if recognised(Path(root, name))]
        folders[:] = [name for name in shown if name not in stores]
        yield from (Path(root, name) for name in sorted(files + stores) if name[0] != ".")


def _first(where: Callable[[Format], object]) -> Format | None:
    return next(filter(where, declared()), None)


def _installed(form: Format) -> Format:
    if form.extra and importlib.util.find_spec(form.library or form.extra) is None:
        raise ValueError(f'{form.title} needs pip install "napari-burnish[{form.extra}]".')
    return form
