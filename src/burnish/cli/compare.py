"""`burnish compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from burnish.cli.console import progress_bar, reporting
from burnish.cli.inputs import CHANNEL_OPTION, PATH, opened_channel
from burnish.io.reading import opened
from burnish.io.staging import check_free
from burnish.io.table import Table
from burnish.operations.compare import compare_all


@click.command()
@click.argument("reference", type=PATH)
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="IMAGE...")
@click.option(
    "--labels",
    is_flag=True,
    default=None,
    help="Add Dice and object F1, even where no file says that it holds labels.",
)
@click.option("--data-range", type=float, help="For PSNR and SSIM. The default is the reference's.")
@click.option("--mask", type=PATH, help="Score only where this image is not zero.")
@click.option("--channel", **CHANNEL_OPTION)
@click.option("--axes", help="A letter for each axis, as in ZYX.")
@click.option("--csv", "saved", type=PATH, help="Also save the table here.")
@click.option("--overwrite", is_flag=True, help="Replace a table that exists.")
def compare(
    reference: Path,
    paths: Sequence[Path],
    mask: Path | None,
    channel: int | str | None,
    saved: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Score images or labels against a reference."""
    with reporting():
        if saved:
            check_free(saved, overwrite=overwrite)
        truth = opened_channel(reference, channel)
        images = {str(path): opened_channel(path, channel) for path in paths}
        with progress_bar("Compare") as progress:
            marked = mask and opened(mask)
            table = compare_all(truth, images, mask=marked, progress=progress, **options)
        click.echo(table.text())
        if saved:  # A folder's name can identify a patient.
            names = {"image": [Path(path).name for path in table["image"]]}
            Table({**table, **names}).to_csv(saved, overwrite=overwrite)
