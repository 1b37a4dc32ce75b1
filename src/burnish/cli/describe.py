"""`burnish describe`."""

from pathlib import Path

import click

from burnish.cli.console import reporting
from burnish.cli.inputs import CHANNEL_OPTION, PATH, number_or_name, opened_channel
from burnish.core.errors import printable
from burnish.workflows import methods_text


@click.command()
@click.argument("result", type=PATH)
@click.option("--bibtex", is_flag=True, help="Print only the references, as BibTeX.")
@click.option("--series", type=number_or_name, metavar="NUMBER", help="Which series of RESULT.")
@click.option("--channel", **CHANNEL_OPTION)
def describe(
    result: Path, bibtex: bool, series: int | str | None, channel: int | str | None
) -> None:
    """Print a Methods paragraph for a file that Burnish saved."""
    with reporting():
        image = opened_channel(result, channel, series)
        click.echo(printable(methods_text.describe(image, bibtex=bibtex)))
