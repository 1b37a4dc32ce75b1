"""The interface between a file format and the rest of the package."""

import importlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from burnish.core.image import Image
from burnish.io.export import Export
from burnish.io.series import Series

SIGNATURE_BYTES = 512  # The furthest signature so far, DICOM's, ends at byte 132.


@dataclass(frozen=True, kw_only=True, eq=False)
class Format:
    """What a module in `burnish.io.formats` declares as its `FORMAT`.

    Every declaration is imported whenever any file is opened, so it must import a slow or an
    optional library only inside its functions, or through `deferred`.
    """

    title: str
    """Its name in messages."""
    endings: tuple[str, ...]
    """In lower case, the preferred one first. They are written too, if there is a `write`."""
    series: Callable[[Path], list[Series]]
    """Lists the images at a path, without reading their pixels."""
    write: Callable[[Image, Export], None] | None = None
    """Writes an image to `export.path`."""
    read_only_endings: tuple[str, ...] = ()
    other_titles: tuple[str, ...] = ()
    """Related formats that the same module reads."""
    extra: str = ""
    """The extra that installs an optional library that it needs."""
    library: str = ""
    """That library's module, if it is not named as the extra is."""

    # Recognition, where the ending is not enough.
    has_signature: Callable[[bytes], bool] | None = None
    """Tests the first `SIGNATURE_BYTES` of a file whose ending is unknown or generic."""
    is_store: Callable[[Path], bool] | None = None
    """For a format that is a folder: tests for such a folder, or for its metadata file."""
    has_generic_endings: bool = False
    """Most files with its endings are not images."""

    # Images made of many files.
    series_among: Callable[[Sequence[Path]], list[Series]] | None = None
    """Groups files into series by their headers, for a format that spreads one over many files."""
    stacks_numbered_files: bool = False
    """Its numbered files in one folder are read as a stack."""

    # Writing.
    holds_labels: bool = False
    """It stores `export.labels` with the image."""
    holds_flats_and_darks: bool = False
    can_resume: bool = False
    writes_plain_folder: bool = False
    """A name without an ending means a folder of its files. Only one format may say so."""
    keeps_format_in_batch: bool = False
    """A batch keeps this format even for an input with a read-only ending, or with none."""
    is_batch_default: bool = False
    """A batch writes this format for inputs whose own is not kept. Only one format may say so."""

    # What overwriting would lose.
    other_contents: Callable[[Path, Collection[str]], str] | None = None
    """Names something in a folder beyond one image and the named labels, or returns "".

    Without this hook, a folder is never overwritten.
    """
    count_images: Callable[[Path], int] | None = None
    """Counts the images in a file, where `series` does not list them all."""

    @property
    def read_endings(self) -> tuple[str, ...]:
        """All of its endings."""
        return self.endings + self.read_only_endings

    @property
    def written_endings(self) -> tuple[str, ...]:
        """The endings that can be written."""
        return self.endings if self.write else ()


def deferred(package: str, name: str) -> Callable[..., Any]:
    """The function `module.function` of a format's package, imported when it is first called."""
    module, function = name.split(".")

    def call(*given: Any) -> Any:
        return getattr(importlib.import_module(f"{package}.{module}"), function)(*given)

    return call
