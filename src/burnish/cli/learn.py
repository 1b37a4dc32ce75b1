"""`burnish learn`."""

from pathlib import Path

import click

from burnish.cli.console import reporting
from burnish.cli.inputs import PATH
from burnish.core.words import number_text
from burnish.operations.learn_threshold import learn_threshold


@click.command()
@click.argument("folder", type=PATH)
@click.argument("saved", type=PATH, metavar="OUT.json")
@click.option("--overwrite", is_flag=True, help="Replace a file that exists.")
def learn(folder: Path, saved: Path, overwrite: bool) -> None:
    """Learn the threshold of despeckle's loop from a folder of clean scans."""
    with reporting():
        reference = learn_threshold(folder, saved, overwrite=overwrite)
    click.echo(f"Threshold {number_text(reference.threshold)}, from {reference.images} images.")
