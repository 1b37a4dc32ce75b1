"""A raw array inside a gzip file. Gzip cannot seek, so each process keeps places to resume from."""

import bisect
import threading
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from burnish.io.pixels import stamp_of
from burnish.io.raw import RawPixels

_GZIP, _STEP, _SPACING = 31, 2**16, 2**22
_BEST_RATIO = 1032  # of deflate


class GzippedPixels(RawPixels):
    """The array that starts at `offset` of the inflated file."""

    def _open(self) -> "_Inflater":
        return _Inflater(self.path.open("rb"), *_marks_of(self.path, stamp_of(self.path)))

    def _require(self, size: int) -> None:
        if size > self.path.stat().st_size * _BEST_RATIO:
            raise ValueError(f"its header claims the size of {size:,} bytes, more than it holds.")
        with self.path.open("rb") as file:
            file.seek(-4, 2)
            declared = int.from_bytes(file.read(), "little")
        if declared != size % 2**32:  # Cut short, or else in several members.
            self.probe(-1)


class _Mark(NamedTuple):
    inflated: int
    deflated: int
    state: Any


@lru_cache(8)
def _marks_of(path: Path, stamp: object) -> tuple[list[_Mark], threading.Lock]:
    return [_Mark(0, 0, zlib.decompressobj(_GZIP))], threading.Lock()


class _Inflater:
    """As much of a binary file as `RawPixels` uses. It only seeks forward."""

    def __init__(self, file: BinaryIO, marks: list[_Mark], lock: threading.Lock) -> None:
        self._file, self._marks, self._lock = file, marks, lock
        self._position = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def seek(self, target: int) -> None:
        mark = self._marks[bisect.bisect(self._marks, target, key=lambda m: m.inflated) - 1]
        if mark.inflated > self._position:
            with self._lock:
                self._position, self._state = mark.inflated, mark.state.copy()
            self._file.seek(mark.deflated)
        while self._position < target:
            self._inflate(target - self._position)

    def readinto(self, buffer: memoryview) -> int:
        done = 0
        while done < len(buffer):
            part = self._inflate(len(buffer) - done)
            buffer[done : done + len(part)] = part
            done += len(part)
        return done

    def _inflate(self, most: int) -> bytes:
        if self._state.eof:
            self._state = zlib.decompressobj(_GZIP)
        start, given = self._file.tell(), self._file.read(_STEP)
        part: bytes = self._state.decompress(given, min(most, _SPACING))
        if not (part or given):
            raise EOFError("the compressed pixels end early")
        left = self._state.unused_data if self._state.eof else self._state.unconsumed_tail
        self._file.seek(start + len(given) - len(left))
        self._position += len(part)
        with self._lock:
            if self._position >= self._marks[-1].inflated + _SPACING:
                self._marks.append(_Mark(self._position, self._file.tell(), self._state.copy()))
        return part
