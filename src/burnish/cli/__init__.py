"""The `burnish` command. Each operation's flags come from its description."""

import logging

import click

from burnish.cli.compare import compare
from burnish.cli.info import info
from burnish.cli.learn import learn
from burnish.cli.measure import measure
from burnish.cli.noise import noise
from burnish.cli.operations import command_of
from burnish.cli.run import run
from burnish.core.version import __version__
from burnish.operations.catalogue import OPERATIONS


@click.group(
    commands=[
        *map(command_of, OPERATIONS, OPERATIONS.values()),
        compare,
        info,
        learn,
        measure,
        noise,
        run,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="burnish")
def main() -> None:
    """Denoise, upscale and segment biomedical images."""
    ours = logging.StreamHandler()
    ours.addFilter(logging.Filter("burnish"))  # Decoders log a trace for each codec that they try.
    logging.basicConfig(format="%(message)s", handlers=[ours])
