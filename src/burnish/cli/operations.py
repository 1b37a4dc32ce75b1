"""The command of any operation: its own flags, and those for files that all share."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from burnish.cli.console import reporting
from burnish.cli.files import batch_of, ending_of, file_options, take_file_options
from burnish.cli.inputs import PATH
from burnish.core.image import Image
from burnish.core.parameters import Parameter, parameters_of
from burnish.core.progress import Progress
from burnish.io.reading import opened
from burnish.operations.shared.description import Operation
from burnish.workflows.planning import plan

_USAGE = "IN is one or more files or folders. OUT is a file, or a folder for the results."


def command_of(name: str, operation: Operation) -> click.Command:
    """The command that runs an operation from files to files."""
    options: list[click.Parameter] = [
        click.Argument(["sources"], type=PATH, nargs=-1, required=True, metavar="IN..."),
        click.Argument(["target"], type=PATH, metavar="OUT"),
        *(option_of(each) for own in operation.parameters for each in (own, *_stand_ins(own))),
    ]
    if listing := _field_listing(operation):
        words = f"Set a field of the method. {listing}"
        options.append(
            click.Option(["--set", "fields"], multiple=True, metavar="NAME=VALUE", help=words)
        )
    options += file_options()
    words = f"{operation.summary}\n\n{_USAGE}"
    return click.Command(name, None, partial(_run, operation), options, words)


def _run(
    operation: Operation, sources: Sequence[Path], target: Path, fields: Any = (), **values: Any
) -> None:
    files = take_file_options(values)
    with reporting():
        described = _take_descriptions(operation, values)
        operation.check(values)
        images = (each.name for each in operation.parameters if each.kind == "image")
        others = {name: values[name] for name in images if values[name] is not None}
        values |= {name: opened(path) for name, path in others.items()} | described
        values = operation.with_method_fields(values, **_fields(operation, values, fields))

        def transform(image: Image, progress: Progress) -> Image:
            result: Image = operation(image, progress=progress, **values)
            if report := operation.report(result):
                tqdm.write(report, sys.stderr)
            return result

        with batch_of(operation.title, transform, files, values.get("workers")) as batch:
            batch.run(plan(sources, target, files["series"], ending_of(files), [*others.values()]))


def _stand_ins(parameter: Parameter) -> tuple[Parameter, ...]:
    """The values that may be given in place of an image, as optics in place of a PSF."""
    return parameters_of(parameter.control.described_by) if parameter.control.described_by else ()


def _take_descriptions(operation: Operation, values: dict[str, Any]) -> dict[str, Any]:
    """Remove those from a command's values, and return the arguments that they make."""
    arguments = {}
    for parameter in operation.parameters:
        fields = {each.name: values.pop(each.name) for each in _stand_ins(parameter)}
        given = [name for name, value in fields.items() if value is not None]
        if given and values[parameter.name] is not None:
            flag = given[0].replace("_", "-")
            raise ValueError(f"Give either --{parameter.name} or --{flag}, and not both.")
        if given and parameter.control.described_by:
            arguments[parameter.name] = parameter.control.described_by(**fields)
    return arguments


def option_of(parameter: Parameter) -> click.Option:
    """The flag that sets a parameter."""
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
