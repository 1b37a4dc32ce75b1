"""What a format's writer is given: a path, the user's wishes, and a way to pour pixels."""

import errno
import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from burnish.core.arrays import Array
from burnish.core.image import Image
from burnish.core.progress import ProgressCallback
from burnish.io.conversion import Summary, combine, judge
from burnish.io.raw import RawPixels, RawSink
from burnish.io.streaming import Sink, regions_of, stream

if TYPE_CHECKING:
    from burnish.io.journal import Journal


@dataclass(frozen=True)
class Export:
    """One call of `write`."""

    path: Path
    """Where to write, in a folder that also takes scratch files."""
    target: Path
    """What `path` will be called."""
    dtype: np.dtype[Any] | None = None
    ome_version: str = "0.5"
    anonymize: bool = False
    labels: Mapping[str, Image] = field(default_factory=dict)
    progress: ProgressCallback | None = None
    workers: int | None = None

    def type_for(self, image: Image, **substitutes: DTypeLike) -> np.dtype[Any]:
        """The type that was asked for, else the image's, or its substitute in this format."""
        dtype = self.dtype or image.dtype
        return np.dtype(({"bool": "uint8"} | substitutes).get(dtype.name, dtype.name))

    def reserve(self, image: Image, dtype: np.dtype[Any], copies: float = 1) -> None:
        """Refuse work that the disk has no room for."""
        needed = math.prod(image.shape) * dtype.itemsize * copies
        if needed > (free := shutil.disk_usage(self.path.parent).free):
            raise OSError(
                errno.ENOSPC,
                f"There is not enough disk space for {self.target}: it needs up to "
                f"{needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free. Make room",
            )

    def pour(
        self, image: Image, sink: Sink, dtype: np.dtype[Any], journal: "Journal | None" = None
    ) -> Summary:
        """Store the image's pixels as `dtype`, and report or refuse what that loses."""
        blocks, total = dict(journal.done) if journal else {}, len(regions_of(image.data))

        def done(number: int, summary: Summary) -> None:
            blocks[number] = summary
            if journal:
                journal.add(number, summary)
            if self.progress:
                self.progress(len(blocks), total)

        stream(image.data, sink, dtype, done, set(blocks), self.workers)
        summary = combine(blocks[number] for number in range(total))
        exact = image.is_labels or (self.dtype is None and image.dtype.kind != "f")
        judge(summary, dtype, asked=self.dtype is not None, exact=exact)
        return summary

    def pour_at(self, offset: int, image: Image, dtype: np.dtype[Any]) -> None:
        """Store the pixels as the raw body of the file, whose header is written."""
        self.pour(image, RawSink(self.path, offset, image.shape), dtype)

    def scratch(self, image: Image, dtype: np.dtype[Any]) -> tuple[Array, Summary]:
        """The pixels in a scratch file, for a format that needs them in order or their range."""
        self.reserve(image, dtype, copies=2)
        path = self.path.with_name("scratch")
        path.write_bytes(b"")
        summary = self.pour(image, RawSink(path, 0, image.shape), dtype)
        return RawPixels(path, 0, image.shape, dtype), summary
