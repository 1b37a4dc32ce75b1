"""`burnish run`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from burnish.cli.console import reporting
from burnish.cli.files import batch_of, ending_of, file_options, take_file_options
from burnish.cli.inputs import PATH
from burnish.io.reading import opened
from burnish.workflows.planning import into_folder
from burnish.workflows.recipes import Recipe


@click.command(params=file_options())
@click.argument("recipe_file", type=PATH, metavar="RECIPE")
@click.argument("sources", type=PATH, nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--out", type=PATH, default="results", help="The folder for the results.")
@click.option(
    "--measure",
    is_flag=True,
    help="Measure the labels on every raw channel, into objects.csv and counts.csv.",
)
@click.option("--mask", type=PATH, help="For the steps that were given a mask.")
@click.option("--damaged", type=PATH, help="For inpainting: marks the pixels to replace.")
@click.option("--psf", type=PATH, help="For deconvolution that was given a PSF.")
@click.option("--flats", type=PATH, help="For CT steps that were given flats.")
@click.option("--darks", type=PATH, help="For CT steps that were given darks.")
@click.option("--workers", type=click.IntRange(1), help="The most threads to use.")
def run(
    recipe_file: Path,
    sources: Sequence[Path],
    out: Path,
    measure: bool,
    workers: int | None,
    **values: Any,
) -> None:
    """Repeat a recipe on files or folders, and tabulate the values used.

    RECIPE is a saved recipe, or any image that Burnish made.
    """
    files = take_file_options(values)
    with reporting():
        recipe = Recipe.load(recipe_file)
        if files["channel"] is not None:
            recipe, files["channel"] = recipe.on_channel(files["channel"]), None
        others: dict[str, Any] = {name: opened(path) for name, path in values.items() if path}
        transform = partial(recipe.run, workers=workers, **others)
        inputs = [recipe_file, *filter(None, values.values())]
        items = into_folder(sources, out, files["series"], ending_of(files), inputs)
        with batch_of("Making", transform, files, workers) as batch:
            if measure:
                batch.intensities = partial(recipe.intensities, workers=workers, **others)
            batch.run_recipe(recipe, items, out)
