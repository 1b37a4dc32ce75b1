"""A raw array inside a gzip or zlib stream. To seek in it, each process keeps checkpoints."""

import bisect
import threading
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from numpy.typing import DTypeLike

from burnish.io.pixels import size_and_mtime
from burnish.io.raw import RawPixels

_WBITS = 47  # zlib's code for a stream with either header
_READ_BYTES = 2**16
_CHECKPOINT_BYTES = 2**22  # Closer checkpoints make seeks faster, but each holds a zlib state.
_MAX_DEFLATE_RATIO = 1032  # of deflate


class GzippedPixels(RawPixels):
    """The array that starts at `offset` of the inflated stream, which begins at byte `start`."""

    def __init__(
        self, path: Path, offset: int, shape: Sequence[int], dtype: DTypeLike, start: int = 0
    ) -> None:
        self._start = start
        super().__init__(path, offset, shape, dtype)

    def _open(self) -> _Inflater:
        checkpoints = _checkpoints_of(self.path, self._start, size_and_mtime(self.path))
        return _Inflater(self.path.open("rb"), *checkpoints)

    def _require(self, size: int) -> None:
        if size > self.path.stat().st_size * _MAX_DEFLATE_RATIO:
            raise ValueError(f"its header claims the size of {size:,} bytes, more than it holds.")
        with self.path.open("rb") as file:
            file.seek(-4, 2)
            declared = int.from_bytes(file.read(), "little")
        if declared != size % 2**32:  # Cut short, in several members, or not gzip.
            self.probe(-1)


class _Checkpoint(NamedTuple):
    inflated: int
    deflated: int
    state: Any


@lru_cache(8)
def _checkpoints_of(
    path: Path, start: int, stamp: object
) -> tuple[list[_Checkpoint], threading.Lock]:
    return [_Checkpoint(0, start, zlib.decompressobj(_WBITS))], threading.Lock()


class _Inflater:
    """As much of a binary file as `RawPixels` uses. It only seeks forward."""

    def __init__(
        self, file: BinaryIO, checkpoints: list[_Checkpoint], lock: threading.Lock
    ) -> None:
        self._file, self._checkpoints, self._lock = file, checkpoints, lock
        self._position = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def seek(self, target: int) -> None:
        checkpoint = self._checkpoints[
            bisect.bisect(self._checkpoints, target, key=lambda m: m.inflated) - 1
        ]
        if checkpoint.inflated > self._position:
            with self._lock:
                self._position, self._state = checkpoint.inflated, checkpoint.state.copy()
            self._file.seek(checkpoint.deflated)
        while self._position < target:
            self._inflate(target - self._position)

    def readinto(self, buffer: memoryview) -> int:
        done = 0
        while done < len(buffer):
            part = self._inflate(len(buffer) - done)
            buffer[done : done + len(part)] = part
            done += len(part)
        return done

    def _inflate(self, limit: int) -> bytes:
        if self._state.eof:
            self._state = zlib.decompressobj(_WBITS)
        start, compressed = self._file.tell(), self._file.read(_READ_BYTES)
        part: bytes = self._state.decompress(compressed, min(limit, _CHECKPOINT_BYTES))
        if not (part or compressed):
            raise EOFError("the compressed pixels end early")
        left = self._state.unused_data if self._state.eof else self._state.unconsumed_tail
        self._file.seek(start + len(compressed) - len(left))
        self._position += len(part)
        with self._lock:
            if self._position >= self._checkpoints[-1].inflated + _CHECKPOINT_BYTES:
                self._checkpoints.append(
                    _Checkpoint(self._position, self._file.tell(), self._state.copy())
                )
        return part
