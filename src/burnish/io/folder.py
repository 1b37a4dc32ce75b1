"""Reading a plain folder: series that span many files, and numbered files as stacks."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import read_region
from burnish.core.errors import warn, warnings_to
from burnish.core.image import Image
from burnish.core.regions import Region
from burnish.io import formats
from burnish.io.pixels import SMALL_BYTES, Pixels, StackedPixels, in_memory_if_small, lazily
from burnish.io.series import NoImageError, Series, ToArray, errors_naming

_AXIS_WORDS = {"z": "Z", "t": "T", "time": "T", "c": "C", "ch": "C", "channel": "C"}


def list_series(path: Path) -> list[Series]:
    """The series in a file, a store or a plain folder."""
    if formats.is_plain_folder(path):
        return _series_in_folder(path)
    return formats.for_reading(path).series(path)


def _series_in_folder(folder: Path) -> list[Series]:
    members, numbered = [], defaultdict(list)
    for file in filter(partial(is_read_with, folder), formats.entries(folder)):
        if formats.is_series_member(file):
            members.append(file)
        else:
            numbered[re.sub(r"\d+", "#", file.name.lower())].append(file)
    stacks = [stack_of(files, name) for name, files in numbered.items()]
    # A lone picture beside a series is a preview or a screenshot.
    found = formats.series_among(members) + [each for each in stacks if len(each.paths) > 1]
    if not (found := found or stacks):
        titles = formats.titles(lambda form: form.series_among or form.stacks_numbered_files)
        raise NoImageError(f"it has no {titles} images.", folder)
    return found


def is_read_with(folder: Path, file: Path) -> bool:
    """Members of a series count at any depth, and numbered files only in the folder itself."""
    if (form := formats.recognised(file)) is None:
        return False
    return form.series_among is not None or (form.stacks_numbered_files and file.parent == folder)


def stack_of(files: Sequence[Path], name: str) -> Series:
    """Files of one size and type, in numerical order along new first axes."""
    files = sorted(files, key=natural_order)
    return Series(name, partial(_load, files), tuple(files))


def natural_order(path: Path) -> list[Any]:
    """The sort key that puts 2 before 10."""
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _load(files: Sequence[Path], to_array: ToArray) -> Image:
    first_series = _first_series(files[0])
    spanned = set(map(Path.resolve, first_series.paths))  # One OME image can span many files.
    if len(files) == 1 or spanned.issuperset(map(Path.resolve, files)):
        return first_series.load(to_array)
    first, size = first_series.load(lazily), files[0].stat().st_size
    parts = [_StackedFile(file, first) for file in files]
    for part in parts:
        if part.path.stat().st_size != size:
            part.open(lazily)
    numbers = [[each for each in natural_order(file) if isinstance(each, int)] for file in files]
    if numbers[0] and len({tuple(each[:-1]) for each in numbers}) == 1:
        gaps = np.diff([each[-1] for each in numbers])
        if gaps.max() > gaps.min():
            warn(f"The numbers jump after {files[int(gaps.argmax())].name}. Files may be missing.")
    sizes = _named_axes(files, first.axes) or {"Q": len(parts)}
    data, image = to_array(StackedPixels(parts, list(sizes.values()))), first
    for added, axis in enumerate(reversed(sizes), 1):
        image = image.with_axis(
            0, axis, data[(0,) * (len(sizes) - added)] if added < len(sizes) else data
        )
    return image


def _named_axes(files: Sequence[Path], taken: str) -> dict[str, int]:
    """The lengths of the axes that names such as `t01_z003` count along, if they fill a grid."""
    names = [natural_order(file) for file in files]
    if len({tuple(name[::2]) for name in names}) > 1:
        return {}
    counts = [len({name[i] for name in names}) for i in range(1, len(names[0]), 2)]
    words = [re.split("[^a-z]", text.rstrip("_-= "))[-1] for text in names[0][:-1:2]]
    varying = [(word, count) for word, count in zip(words, counts, strict=True) if count > 1]
    sizes = {_AXIS_WORDS.get(word, "Q"): count for word, count in varying}
    is_well = [word for word, _ in varying] == ["c"]  # C01 and C02 are a plate's wells.
    is_grid = len(sizes) == len(varying) and math.prod(sizes.values()) == len(files)
    return sizes if is_grid and not is_well and not set(sizes) & {*taken, "Q"} else {}


def _first_series(path: Path) -> Series:
    with errors_naming(path):
        return list_series(path)[0]


class _StackedFile(Pixels):
    """A file that must have the shape and type of the first in its stack."""

    def __init__(self, path: Path, first: Image) -> None:
        whole = first.data.nbytes <= SMALL_BYTES
        super().__init__(
            path, first.shape, first.dtype, first.shape if whole else first.data.chunksize
        )

    def open(self, to_array: ToArray) -> Image:
        with errors_naming(self.path), warnings_to(lambda _: None):  # The first file has warned.
            image = _first_series(self.path).load(to_array)
            if (image.shape, image.dtype) != (self.shape, self.dtype):
                raise ValueError(
                    f"its shape is {image.shape} of {image.dtype}, but the files before it are "
                    f"{self.shape} of {self.dtype}, so they do not stack. Open them one by one."
                )
        return image

    def read(self, region: Region) -> NDArray[Any]:
        return read_region(self.open(in_memory_if_small).data, region)
