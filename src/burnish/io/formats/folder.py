"""A folder: its DICOM series, and its numbered files as stacks."""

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
from burnish.io.pixels import SMALL_BYTES, Pixels, Stack, lazily, now_if_small
from burnish.io.series import Hold, NoImageError, Series, naming

STACKED = (formats.TIFF, formats.PICTURE, formats.NPY)


def series(path: Path) -> list[Series]:
    """DICOM is sought at any depth, and other files only in the folder itself."""
    dicom, runs = [], defaultdict(list)
    for file in filter(partial(takes, path), formats.entries(path)):
        if formats.recognised(file) is formats.DICOM:
            dicom.append(file)
        else:
            runs[re.sub(r"\d+", "#", file.name.lower())].append(file)
    found: list[Series] = formats.DICOM.module().series_among(dicom) if dicom else []
    stacks = [stack_of(sorted(files, key=natural_order), name) for name, files in runs.items()]
    # A lone picture beside a series is a preview or a screenshot.
    found += [each for each in stacks if len(each.paths) > 1]
    if not (found := found or stacks):
        raise NoImageError("it has no DICOM images, and no TIFF, PNG, JPEG or npy files.", path)
    return found


def takes(folder: Path, file: Path) -> bool:
    """Whether a file in or below a folder would be read with it."""
    form = formats.recognised(file)
    return form is formats.DICOM or (form in STACKED and file.parent == folder)


def stack_of(files: Sequence[Path], name: str) -> Series:
    """Files of one size and type, along a new first axis."""
    return Series(name, partial(_load, files), tuple(files))


def natural_order(path: Path) -> list[Any]:
    """The key that puts 2 before 10."""
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _load(files: Sequence[Path], hold: Hold) -> Image:
    leader = _first_series(files[0])
    spanned = set(map(Path.resolve, leader.paths))  # One OME image can span many files.
    if len(files) == 1 or spanned.issuperset(map(Path.resolve, files)):
        return leader.load(hold)
    first, size = leader.load(lazily), files[0].stat().st_size
    parts = [_File(file, first) for file in files]
    for part in parts:
        if part.path.stat().st_size != size:
            part.open(lazily)
    numbers = [[each for each in natural_order(file) if isinstance(each, int)] for file in files]
    if numbers[0] and len({tuple(each[:-1]) for each in numbers}) == 1:
        gaps = np.diff([each[-1] for each in numbers])
        if gaps.max() > gaps.min():
            warn(f"The numbers jump after {files[int(gaps.argmax())].name}. Files may be missing.")
    return first.with_axis(0, "Q", hold(Stack(parts, [len(parts)])))


def _first_series(path: Path) -> Series:
    with naming(path):
        first: Series = formats.for_reading(path).module().series(path)[0]
    return first


class _File(Pixels):
    """A file that should be like the first of its stack."""

    def __init__(self, path: Path, first: Image) -> None:
        whole = first.data.nbytes <= SMALL_BYTES
        super().__init__(
            path, first.shape, first.dtype, first.shape if whole else first.data.chunksize
        )

    def open(self, hold: Hold) -> Image:
        with naming(self.path), warnings_to(lambda _: None):  # The first file gave them.
            image = _first_series(self.path).load(hold)
            if (image.shape, image.dtype) != (self.shape, self.dtype):
                raise ValueError(
                    f"its shape is {image.shape} of {image.dtype}, but the files before it are "
                    f"{self.shape} of {self.dtype}, so they are no stack. Open them one by one."
                )
        return image

    def read(self, region: Region) -> NDArray[Any]:
        return read_region(self.open(now_if_small).data, region)
