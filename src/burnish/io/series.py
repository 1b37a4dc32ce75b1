"""What a format's reader returns, and how its failures are worded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from burnish.core.arrays import Array
from burnish.core.errors import Cancelled
from burnish.core.image import Image

ToArray = Callable[[Array], Array]
"""Turns a file's `Pixels` into an array, by loading them or by wrapping them in dask."""


class Series(NamedTuple):
    """One image among those at a path. Nothing of it is read before `load`."""

    name: str
    load: Callable[[ToArray], Image]
    paths: tuple[Path, ...] = ()
    """Its files, where they are not just the path that was opened."""
    attached: bool = False
    """It comes with the series before it, as labels do, and is not an alternative to it."""


class UnreadableError(ValueError):
    """A file cannot be read. The message names it."""


class NoImageError(UnreadableError):
    """A file is valid but holds no image, so a batch may skip it."""

    def __init__(self, cause: str, path: Path | None = None) -> None:
        super().__init__(f"{path} holds no image: {cause}" if path else cause)


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Put the file's name on whatever a decoder raises. On damaged files they raise anything."""
    try:
        yield
    except UnreadableError, Cancelled, FileNotFoundError, PermissionError:
        raise
    except ValueError as error:
        raise UnreadableError(f"Cannot read {path}: {error}") from error
    except Exception as error:
        cause = f"it is damaged or cut short ({type(error).__name__}: {error})."
        raise UnreadableError(f"Cannot read {path}: {cause}") from error


def require_bytes(path: Path, needed: int) -> None:
    """Refuse a file that is smaller than its header says."""
    if (size := path.stat().st_size) < needed:
        raise ValueError(
            f"it is cut short, or its header is wrong: it has {size:,} bytes and needs the size "
            f"of {needed:,}. Copy or export it again."
        )
