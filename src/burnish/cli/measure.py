"""`burnish measure`."""

from pathlib import Path
from typing import Any

import click

import burnish
from burnish.cli.console import progress_bar, reporting
from burnish.cli.inputs import CHANNEL_OPTION, PATH, opened_channel
from burnish.io.reading import opened
from burnish.io.staging import check_free


@click.command()
@click.argument("image", type=PATH)
@click.argument("regions", type=PATH, metavar="LABELS")
@click.option("--background", default=0, help="The label that contrast is measured against.")
@click.option("--channel", **CHANNEL_OPTION)
@click.option("--axes", help="A letter for each axis, as in ZYX.")
@click.option("--csv", "saved", type=PATH, help="Save the table here, and do not print it.")
@click.option("--overwrite", is_flag=True, help="Replace a table that exists.")
def measure(
    image: Path,
    regions: Path,
    channel: int | str | None,
    saved: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Tabulate the size, shape and intensity of each label."""
    with reporting():
        if saved:
            check_free(saved, overwrite=overwrite)
        with progress_bar("Measure") as progress:
            table = burnish.measure(
                opened_channel(image, channel), opened(regions), progress=progress, **options
            )
        if saved:
            table.to_csv(saved, overwrite=overwrite)
        else:
            click.echo(table.text())
