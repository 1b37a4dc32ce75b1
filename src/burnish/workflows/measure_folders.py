"""Measuring a folder of images with a folder of their labels."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from burnish.core.docstrings import documented
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.io import formats
from burnish.io.staging import real_path
from burnish.io.table import Table
from burnish.operations.measure import measure
from burnish.operations.shared.parameters import Reporting
from burnish.workflows.object_tables import ObjectTables
from burnish.workflows.planning import Item, images_in

_ROLE = re.compile(r"[ _.-](image|raw|labels?|masks?|seg)$", re.IGNORECASE)


class FolderTables(NamedTuple):
    """What a folder holds."""

    objects: Table
    counts: Table
    problems: list[str]
    """A sentence for each file that could not be paired or measured."""


@documented
def measure_folders(
    images: Annotated[str | os.PathLike[str], "A folder of images."],
    labels: Annotated[
        str | os.PathLike[str],
        "A folder of their labels, named alike but for the format, or an ending like `_labels`.",
    ],
    *,
    prepare: Annotated[
        Callable[[Image], Image] | None, "Applied to each image first, as to take one channel."
    ] = None,
    progress: Reporting = None,
    **options: Annotated[Any, "Other arguments of `measure`."],
) -> FolderTables:
    """`measure` for each image in a folder. A file that fails does not stop the others.

    Returns
    -------
    FolderTables
        `objects`, with the column `file`; `counts`, with a row for each file; and `problems`,
        with a sentence for each file that could not be paired or measured.

    Examples
    --------
    >>> import tempfile, numpy as np, burnish
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     burnish.write(np.ones((8, 8)), f"{folder}/raw/a.tif")
    ...     burnish.write(np.diag(np.arange(8, dtype="u1")), f"{folder}/labels/a.tif")
    ...     measure_folders(f"{folder}/raw", f"{folder}/labels").counts
     file  objects
    a.tif        7
    """
    folders = Path(images).expanduser(), Path(labels).expanduser()
    for folder in folders:
        if not formats.is_plain_folder(folder):
            raise ValueError(f"{folder} is not a folder of images.")
    if real_path(folders[0]) == real_path(folders[1]):
        raise ValueError("The images and their labels must be in two folders.")
    items, marks = _images(*folders), _images(*folders[::-1])
    if not items:
        raise ValueError(f"There is no image in {folders[0]}.")
    (pairs, problems), tables = _paired(items, marks), ObjectTables(items)
    report = Progress.of(progress)
    for number, (item, regions) in enumerate(pairs):
        try:
            image = prepare(item.load()) if prepare else item.load()
            part = report.step(number, len(pairs))
            tables.add(item, measure(image, regions.load(), progress=part, **options))
        except (ValueError, OSError, MemoryError) as error:
            problems.append(f"{item.name}: {error}")
    return FolderTables(tables.objects, tables.counts, problems)


def _images(folder: Path, other: Path) -> list[Item]:
    """Without notes and tables, and without the other folder if that lies inside."""
    items = images_in(folder, other)
    return [item for item in items if not item.found or _may_be_image(item.source)]


def _may_be_image(path: Path) -> bool:
    return formats.recognised(path) is None or formats.is_likely_image(path)


def _paired(images: list[Item], labels: list[Item]) -> tuple[list[tuple[Item, Item]], list[str]]:
    """By their names in full, and then the rest by their names without a role."""
    partners: dict[Item, Item] = {}
    for key in (_file_name, _stem, _bare_stem):
        groups = defaultdict[str, tuple[list[Item], list[Item]]](lambda: ([], []))
        taken = {*partners, *partners.values()}
        for side, items in enumerate((images, labels)):
            for item in items:
                if item not in taken:
                    groups[key(item)][side].append(item)
        partners |= {
            one[0]: other[0] for one, other in groups.values() if len(one) == len(other) == 1
        }
    if len(images) == len(labels) == 1 and not (images[0].found or labels[0].found):
        partners = {images[0]: labels[0]}  # The names of a series' files mean nothing.
    used = set(partners.values())
    problems = [
        f"{item.name}: no single file of labels has this name. Add or rename one."
        for item in images
        if item not in partners
    ] + [
        f"{item.name}: these labels have no single image of their name. Add or rename one."
        for item in labels
        if item not in used
    ]
    return [(item, partners[item]) for item in images if item in partners], problems


def _file_name(item: Item) -> str:
    return item.name


def _stem(item: Item) -> str:
    return item.target.with_suffix("").as_posix()


def _bare_stem(item: Item) -> str:
    return _ROLE.sub("", _stem(item))
