"""The `burnish` command. Each operation's flags come from its description."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from burnish import io
from burnish.arrays import Progress
from burnish.controls import Parameter, parameters_of
from burnish.errors import warnings_to
from burnish.operations.catalogue import OPERATIONS
from burnish.operations.description import Operation
from burnish.version import __version__

_FILE = click.Path(path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="burnish")
def main() -> None:
    """Denoise biomedical images."""
    logging.basicConfig(format="%(message)s")


def _command(operation: Operation) -> click.Command:
    def callback(
        source: Path, target: Path, overwrite: bool, fields: Any = (), **values: Any
    ) -> None:
        with _reporting(), _progress_bar(operation.title) as progress:
            io.check_target(target, overwrite=overwrite)
            for parameter in operation.parameters:
                if parameter.kind == "image" and values[parameter.name] is not None:
                    values[parameter.name] = io.read(values[parameter.name])
            values = operation.with_method_fields(values, **_fields(operation, values, fields))
            result = operation.function(io.read(source), progress=progress, **values)
            io.write(result, target, overwrite=overwrite)

    options: list[click.Parameter] = [
        click.Argument(["source"], type=_FILE, metavar="IN"),
        click.Argument(["target"], type=_FILE, metavar="OUT"),
        *map(_option, operation.parameters),
        click.Option(["--overwrite"], is_flag=True, help="Replace OUT if it exists."),
    ]
    if listing := _field_listing(operation):
        words = f"Set a field of the method. {listing}"
        options.append(
            click.Option(["--set", "fields"], multiple=True, metavar="NAME=VALUE", help=words)
        )
    return click.Command(
        operation.name.replace("_", "-"), None, callback, options, operation.summary
    )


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
    plain = {"flag": bool, "integer": int, "number": float, "image": _FILE}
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


@contextmanager
def _reporting() -> Iterator[None]:
    """Show warnings and errors about input as plain sentences."""
    try:
        with warnings_to(lambda message: click.echo(f"Warning: {message}", err=True)):
            yield
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error


@contextmanager
def _progress_bar(title: str) -> Iterator[Progress]:
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1, bar_format=layout, delay=1e-9) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield progress


for _operation in OPERATIONS.values():
    main.add_command(_command(_operation))
