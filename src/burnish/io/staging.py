"""A result is built inside `NAME.partial`, and takes its name only when it is whole."""

import os
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

SUFFIX, JOURNAL = ".partial", "journal"
_OWNER, _UNFINISHED, _REPLACED = "burnish-writer", "unfinished", "replaced"
_CLOCK_SLACK = 2  # seconds: some file systems round their times that far


@contextmanager
def staged(target: Path, check: Callable[[], object], *, resume: bool = False) -> Iterator[Path]:
    """A path to write to, which replaces `target` unless the block raises.

    `check` refuses what must not be replaced. It runs again at the end, since a write can be long.
    """
    check()
    stage = stage_of(target)
    _claim(stage, target, resume)
    resumable = False
    try:
        yield stage / _UNFINISHED
        _swap(stage, target, check)
    except BaseException as failure:
        resumable = (stage / JOURNAL).exists() and not isinstance(failure, ValueError)
        raise
    finally:
        _recover(stage, target)
        if resumable:
            (stage / _OWNER).write_text("")
        else:
            shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def staged_file(path: str | os.PathLike[str], *, overwrite: bool) -> Iterator[Path]:
    """`staged`, for a table, a recipe or a figure."""
    target = Path(path).expanduser()
    with staged(real_path(target), partial(check_free, target, overwrite=overwrite)) as unfinished:
        yield unfinished


def check_free(target: Path, *, overwrite: bool) -> None:
    """Refuse a name that a single file may not take."""
    if target.is_dir():
        raise FileExistsError(f"{target} is a folder. Name a file.")
    if target.exists() and not overwrite:
        raise FileExistsError(f"{target} exists. Choose another name, or ask to overwrite it.")


def real_path(path: Path) -> Path:
    """Where a path leads. Unlike `Path.resolve`, this does not raise at a link that loops."""
    return Path(os.path.realpath(path))


def stage_of(target: Path) -> Path:
    """The folder in which `target` is built."""
    return target.with_name(target.name + SUFFIX)


def is_unfinished(path: Path) -> bool:
    """Whether a path is, or lies in, a write that has not ended."""
    folders = (path, *path.parents)
    return any(each.suffix == SUFFIX and (each / _OWNER).exists() for each in folders)


def _claim(stage: Path, target: Path, resume: bool) -> None:
    owner = stage / _OWNER
    if owner.exists():
        if _is_running(owner):
            raise FileExistsError(
                f"{target} is being written by another job. Wait for it to end, or if there is no "
                f"such job, delete {stage}."
            )
        _recover(stage, target)
        if not (resume and (stage / JOURNAL).exists()):
            shutil.rmtree(stage)
    elif stage.exists() and (stage.is_file() or any(stage.iterdir())):
        raise FileExistsError(f"{stage} is in the way, and is not ours. Move or rename it.")
    stage.mkdir(parents=True, exist_ok=True)
    owner.write_text(f"{os.getpid()} {socket.gethostname()}")


def _is_running(owner: Path) -> bool:
    """Process numbers are used again, so one that started after the claim is another process."""
    import psutil  # Deferred: it slows start-up, and only a leftover stage needs it.

    number, _, host = owner.read_text().partition(" ")
    if host != socket.gethostname() or not number.isdigit():
        return False
    try:
        process = psutil.Process(int(number))
        is_older = process.create_time() <= owner.stat().st_mtime + _CLOCK_SLACK
        return is_older and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _swap(stage: Path, target: Path, check: Callable[[], object]) -> None:
    result = stage / _UNFINISHED
    if result.is_file():
        with result.open("r+b") as file:
            os.fsync(file.fileno())
    check()
    (stage / JOURNAL).unlink(missing_ok=True)
    if target.exists():
        if target.is_dir() == result.is_dir():
            shutil.copymode(target, result)  # A private file stays private.
        if target.is_dir() or result.is_dir():  # No folder can be renamed over a full one.
            target.rename(stage / _REPLACED)
    result.replace(target)


def _recover(stage: Path, target: Path) -> None:
    """Put the old result back, if a swap stopped between its two renames."""
    if (stage / _REPLACED).exists() and not target.exists():
        (stage / _REPLACED).rename(target)
