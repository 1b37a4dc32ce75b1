"""What a format's writer is given: a path, the options of `write`, and ways to store pixels."""

import errno
import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from burnish.core.arrays import Array
from burnish.core.image import Image
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.regions import Region
from burnish.execution.executor import run_blocks
from burnish.execution.grid import Block
from burnish.io.conversion import ValueSummary, check_losses, combine, convert
from burnish.io.pixels import grid_of
from burnish.io.raw import RawPixels, RawSink

if TYPE_CHECKING:
    from burnish.io.journal import Journal


class Sink(Protocol):
    """Where blocks go. Storing one twice does no harm, so a lost worker's can be done again."""

    def __setitem__(self, region: Region, block: NDArray[Any], /) -> None: ...


def store_block(
    sink: Sink, dtype: np.dtype[Any], block: Block, pixels: NDArray[Any]
) -> ValueSummary:
    """Convert one block and store it. This runs in a thread, or on a cluster's worker."""
    sink[block.core], summary = convert(pixels, dtype)
    return summary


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

    def write_blocks(
        self, image: Image, sink: Sink, dtype: np.dtype[Any], journal: Journal | None = None
    ) -> ValueSummary:
        """Store the image's pixels as `dtype`, and report or refuse what that loses."""
        grid, blocks = grid_of(image.data), dict(journal.done) if journal else {}

        def stored(block: Block, summary: ValueSummary) -> None:
            blocks[block.number] = summary
            if journal:
                journal.add(block.number, summary)

        function, progress = (
            partial(store_block, sink, dtype),
            Progress.of(self.progress, len(grid)),
        )
        run_blocks(function, grid, [image.data], stored, progress, self.workers, skip=set(blocks))
        summary = combine(blocks[number] for number in range(len(grid)))
        exact = image.is_labels or (self.dtype is None and image.dtype.kind != "f")
        check_losses(summary, dtype, asked=self.dtype is not None, exact=exact)
        return summary

    def write_raw(self, offset: int, image: Image, dtype: np.dtype[Any]) -> None:
        """Store the pixels as the raw body of the file, whose header is written."""
        self.write_blocks(image, RawSink(self.path, offset, image.shape), dtype)

    def scratch(self, image: Image, dtype: np.dtype[Any]) -> tuple[Array, ValueSummary]:
        """The pixels in a scratch file, for a format that needs them in order or their range."""
        self.reserve(image, dtype, copies=2)
        path = self.path.with_name("scratch")
        path.write_bytes(b"")
        summary = self.write_blocks(image, RawSink(path, 0, image.shape), dtype)
        return RawPixels(path, 0, image.shape, dtype), summary
