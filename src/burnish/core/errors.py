"""What stops work, and what only deserves a word."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


class Cancelled(Exception):  # noqa: N818
    """Raise this from a `progress` callback to stop the work."""


class BurnishWarning(UserWarning):
    """Something is doubtful, but the result is usable."""


def warn(message: str) -> None:
    """Tell of something doubtful: as a `BurnishWarning`, unless a widget or a command listens."""
    if listener := _listener.get():
        listener(message)
    else:
        warnings.warn(message, BurnishWarning, stacklevel=3)


@contextmanager
def warnings_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Send this thread's warnings to `listener`, each once.

    `warnings.catch_warnings` is not thread-safe.
    """
    token = _listener.set(functools.cache(listener))
    try:
        yield
    finally:
        _listener.reset(token)


def printable(text: str) -> str:
    """With escapes for the bytes of a file's name that are not UTF-8, which no stream takes."""
    return text.encode(errors="backslashreplace").decode()
