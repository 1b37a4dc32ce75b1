"""The blocks of a long write that are done, so that it can resume."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Array
from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.core.regions import Region
from burnish.execution.identity import identity_of
from burnish.io.conversion import ValueSummary, convert
from burnish.io.pixels import grid_of
from burnish.io.record import record_text

FORMAT = 1


class Journal:
    """A line that identifies the work, then a line for each block."""

    def __init__(self, path: Path, image: Image, data: Array, settings: object) -> None:
        self._path, self._data = path, data
        # A store's chunks can change under a header that does not, so its files are checked too.
        files = image.source and image.source.fingerprint()
        work = (files, identity_of(data), record_text(image, ""), data.chunks, settings)
        self._identity = f"{FORMAT} {hashlib.sha256(ascii(work).encode()).hexdigest()}"
        self.done: dict[int, ValueSummary] = {}

    def resume(self, stored: Callable[[Region], NDArray[Any]]) -> bool:
        """Reuse the blocks of an earlier run, if it did the same work."""
        if not self._path.exists():
            return False
        identity, *lines = self._path.read_text().split("\n")
        if identity == self._identity:
            with contextlib.suppress(TypeError, ValueError):  # A damaged journal starts over.
                entries = map(json.loads, lines[:-1])  # A crash can tear the last line.
                self.done = {number: ValueSummary(*summary) for number, summary in entries}
        if not (self.done and self._reproduces(stored)):
            self.done = {}
            warn("The unfinished result came from another source or other steps. Starting over.")
        self._path.unlink()
        if self.done:
            self._path.write_text(self._identity + "\n" + "".join(map(self._line, self.done)))
        return bool(self.done)

    def add(self, number: int, summary: ValueSummary) -> None:
        """Note a block that is stored."""
        identity, self.done[number] = "" if self.done else self._identity + "\n", summary
        with self._path.open("a") as file:
            file.write(identity + self._line(number))

    def _line(self, number: int) -> str:
        return json.dumps([number, self.done[number]]) + "\n"

    def _reproduces(self, stored: Callable[[Region], NDArray[Any]]) -> bool:
        """A script's function can give other pixels than it did, so one block is made again."""
        region = list(grid_of(self._data))[max(self.done, key=self._span)].core
        old = stored(region)
        new, _ = convert(np.asarray(self._data[region]), old.dtype)
        return np.array_equal(old, new, equal_nan=True)

    def _span(self, number: int) -> float:
        return self.done[number].high - self.done[number].low
