"""The `burnish` command. Each operation's flags come from its description."""

import importlib
import logging

import click

from burnish.cli.operations import command_of
from burnish.core.version import __version__
from burnish.operations.shared.catalogue import all_operations, find_operation

_OWN_MODULES = ("compare", "describe", "figure", "info", "learn", "measure", "noise", "run")
_OPERATION_OF = {"reconstruct": "ct.process"}


class _Commands(click.Group):
    """Imports only the command that is run, which keeps its start quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = [each.name for each in all_operations() if each.has_command]
        operations = (name.replace("_", "-") for name in names if "." not in name)
        return sorted([*_OWN_MODULES, *_OPERATION_OF, *operations])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OWN_MODULES:
            command: click.Command = vars(importlib.import_module(f"{__name__}.{cmd_name}"))[
                cmd_name
            ]
            return command
        operation = find_operation(_OPERATION_OF.get(cmd_name, cmd_name.replace("-", "_")))
        return command_of(cmd_name, operation) if operation and operation.has_command else None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, prog_name="burnish")
def main() -> None:
    """Denoise, upscale and segment biomedical images."""
    ours = logging.StreamHandler()
    ours.addFilter(logging.Filter("burnish"))  # Decoders log a trace for each codec that they try.
    logging.basicConfig(format="%(message)s", handlers=[ours])
