"""The `burnish` command. Each operation's flags come from its description."""

import logging

import click

from burnish.cli.info import info
from burnish.cli.operations import command_of
from burnish.operations.catalogue import OPERATIONS
from burnish.version import __version__


@click.group(
    commands=[*map(command_of, OPERATIONS.values()), info],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="burnish")
def main() -> None:
    """Denoise biomedical images."""
    ours = logging.StreamHandler()
    ours.addFilter(logging.Filter("burnish"))  # Decoders log a trace for each codec that they try.
    logging.basicConfig(format="%(message)s", handlers=[ours])
