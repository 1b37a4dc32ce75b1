"""The options and the work that all commands from files to files share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from burnish.cli.console import progress_bar, say
from burnish.cli.inputs import CHANNEL_OPTION, number_or_name, spacing_by_axis
from burnish.core.image import Image
from burnish.io import formats
from burnish.io.writing import OME_VERSIONS
from burnish.workflows.batch import Batch

_ENDINGS = [ending[1:] for form in formats.declared() for ending in form.written_endings]
_RESUMABLE = formats.titles(lambda form: form.can_resume)
_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "series": {
        "type": number_or_name,
        "metavar": "NUMBER",
        "help": "Which series of IN, as burnish info lists them.",
    },
    "channel": CHANNEL_OPTION,
    "scale": {
        "type": spacing_by_axis,
        "metavar": "STEPS",
        "help": "Set the pixel size of IN, as in 0.5mm or z=2um,yx=0.5um.",
    },
    "format": {
        "type": click.Choice(_ENDINGS, case_sensitive=False),
        "help": "The format of results in a folder. The default is each input's own.",
    },
    "scheduler": {"metavar": "ADDRESS", "help": "Run on this dask.distributed cluster."},
}
_WRITE_OPTIONS: dict[str, dict[str, Any]] = {
    "dtype": {"type": click.Choice(_TYPES), "help": "Round and clip the result to this type."},
    "overwrite": {"is_flag": True, "help": "Replace results that exist."},
    "resume": {"is_flag": True, "help": f"Continue an interrupted write to {_RESUMABLE}."},
    "anonymize": {"is_flag": True, "help": "Leave identifying fields out of DICOM results."},
    "ome_version": {
        "type": click.Choice(OME_VERSIONS),
        "default": "0.5",
        "help": "The version of OME-Zarr to write.",
    },
}


def file_options() -> list[click.Parameter]:
    """The options that say how files are read and written."""
    shared = _FILE_OPTIONS | _WRITE_OPTIONS
    return [click.Option([f"--{name.replace('_', '-')}"], **shared[name]) for name in shared]


def take_file_options(values: dict[str, Any]) -> dict[str, Any]:
    """Remove those options from a command's values, and return them."""
    return {name: values.pop(name) for name in _FILE_OPTIONS | _WRITE_OPTIONS}


def ending_of(files: dict[str, Any]) -> str | None:
    """The ending that `--format` asks for."""
    return f".{files['format']}" if files["format"] else None


@contextmanager
def batch_of(
    title: str, transform: Callable[..., Image], files: dict[str, Any], workers: int | None
) -> Iterator[Batch]:
    """A batch that reports to the terminal, connected to its cluster if it has one."""
    with _cluster(files["scheduler"]):
        yield Batch(
            transform,
            watch=lambda item: progress_bar(f"{title} {item.target.name}"),
            say=say,
            saving={name: files[name] for name in _WRITE_OPTIONS} | {"workers": workers},
            scale=files["scale"] or {},
            channel=files["channel"],
            on_cluster=bool(files["scheduler"]),
        )


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs pip install "napari-burnish[distributed]".') from error
    with Client(address):
        yield
