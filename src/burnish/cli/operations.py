"""The command of any operation: its own flags, and those for files that all share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from burnish import io
from burnish.arrays import is_lazy
from burnish.cli.batch import Item, plan
from burnish.cli.console import progress_bar, reporting
from burnish.cli.inputs import PATH, opened, series_choice, steps_by_axis
from burnish.controls import Parameter, parameters_of
from burnish.io import formats
from burnish.io.calibration import with_steps
from burnish.io.pixels import lazily
from burnish.io.series import NoImageError
from burnish.io.writing import OME_VERSIONS
from burnish.operations.description import Operation

_ENDINGS = [ending[1:] for form in formats.FORMATS for ending in form.written]
_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "series": {
        "type": series_choice,
        "metavar": "NUMBER",
        "help": "Which series of IN, as burnish info lists them.",
    },
    "scale": {
        "type": steps_by_axis,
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
    "resume": {"is_flag": True, "help": "Go on with an interrupted write to Zarr."},
    "anonymize": {"is_flag": True, "help": "Leave identifying fields out of DICOM results."},
    "ome_version": {"type": click.Choice(OME_VERSIONS), "default": "0.5", "help": "Of OME-Zarr."},
}
_USAGE = "IN is one or more files or folders. OUT is a file, or a folder for the results."


def command_of(operation: Operation) -> click.Command:
    """The command that runs an operation from files to files."""
    shared = _FILE_OPTIONS | _WRITE_OPTIONS
    options: list[click.Parameter] = [
        click.Argument(["sources"], type=PATH, nargs=-1, required=True, metavar="IN..."),
        click.Argument(["target"], type=PATH, metavar="OUT"),
        *map(_option, operation.parameters),
    ]
    if listing := _field_listing(operation):
        words = f"Set a field of the method. {listing}"
        options.append(
            click.Option(["--set", "fields"], multiple=True, metavar="NAME=VALUE", help=words)
        )
    options += [click.Option([f"--{name.replace('_', '-')}"], **shared[name]) for name in shared]
    name, words = operation.name.replace("_", "-"), f"{operation.summary}\n\n{_USAGE}"
    return click.Command(name, None, partial(_run, operation), options, words)


def _run(
    operation: Operation, sources: Sequence[Path], target: Path, fields: Any = (), **values: Any
) -> None:
    files = {name: values.pop(name) for name in _FILE_OPTIONS}
    saving = {name: values.pop(name) for name in _WRITE_OPTIONS}

    def process(item: Item) -> None:
        io.check_target(item.target, overwrite=saving["overwrite"], resume=saving["resume"])
        image = with_steps(item.load(), files["scale"] or {})
        # The operation cannot count tiles that other processes make, or that an earlier run made.
        by_blocks = files["scheduler"] or saving["resume"]
        if by_blocks and not is_lazy(image.data):
            image = replace(image, data=lazily(image.data))
        with progress_bar(f"{operation.title} {item.target.name}") as progress:
            result = operation.function(image, progress=None if by_blocks else progress, **values)
            blocks = progress if by_blocks else None
            io.write(result, item.target, progress=blocks, workers=values.get("workers"), **saving)

    with reporting(), _cluster(files["scheduler"]):
        for parameter in operation.parameters:
            parameter.check(values[parameter.name])
            if parameter.kind == "image" and values[parameter.name] is not None:
                values[parameter.name] = opened(values[parameter.name])
        values = operation.with_method_fields(values, **_fields(operation, values, fields))
        items = plan(sources, target, files["series"], files["format"] and f".{files['format']}")
        _each(items, process, skip_finished=saving["resume"] and not saving["overwrite"])


def _each(items: Sequence[Item], process: Callable[[Item], None], skip_finished: bool) -> None:
    """Process every item, whatever becomes of the others, and then list the failures."""
    if len(items) == 1 and not items[0].found:
        process(items[0])
        return
    failures, count = [], len(items)
    for item in items:
        try:
            if skip_finished and item.target.exists():
                click.echo(f"Kept {item.target}, which exists.", err=True)
            else:
                process(item)
        except (ValueError, OSError, MemoryError) as error:
            if item.found and isinstance(error, NoImageError):
                count -= 1
                click.echo(f"Skipped: {error}", err=True)
            else:
                failures.append(f"\n  {item.source}: {error}")
    if failures:
        raise ValueError(f"{len(failures)} of {count} failed:{''.join(failures)}")
    if not count:
        raise ValueError("There is no image among the inputs.")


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


def _option(parameter: Parameter) -> click.Option:
    flag = "--" + parameter.name.replace("_", "-")
    settings: dict[str, Any] = (
        {"required": True} if parameter.required else {"default": parameter.default}
    )
    if parameter.kind == "flag":
        flag += "/--no-" + flag[2:]
    if parameter.kind == "text":
        settings["metavar"] = "TEXT"
    return click.Option([flag], type=_type(parameter), help=parameter.control.help, **settings)


def _type(parameter: Parameter) -> Any:
    if parameter.choices:
        return click.Choice(parameter.choices, case_sensitive=False)
    plain = {"flag": bool, "integer": int, "number": float, "image": PATH}
    return click.types.convert_type(plain.get(parameter.kind, parameter.control.parse))


def _field_listing(operation: Operation) -> str:
    return " ".join(
        f"{name}: {', '.join(field.name for field in parameters_of(method))}."
        for name, method in operation.methods.items()
        if name != "auto" and parameters_of(method)
    )


def _fields(operation: Operation, values: dict[str, Any], settings: list[str]) -> dict[str, Any]:
    fields = {}
    for setting in settings:
        known = {each.name: each for each in parameters_of(operation.methods[values["method"]])}
        name, _, text = setting.partition("=")
        if name not in known:
            raise ValueError(f"The method has no field {name!r}. {_field_listing(operation)}")
        fields[name] = _type(known[name]).convert(text, None, None)
    return fields
