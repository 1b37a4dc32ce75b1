"""`burnish noise`."""

from pathlib import Path

import click

from burnish.cli.console import reporting
from burnish.cli.inputs import CHANNEL_OPTION, PATH, number_or_name, opened_channel
from burnish.io.reading import opened
from burnish.io.staging import staged_file
from burnish.io.writing import write
from burnish.operations.despeckle import fit_speckle
from burnish.operations.noise_map import noise_map
from burnish.operations.shared.inputs import as_image, as_mask
from burnish.operations.shared.noise import advice_on_noise, describe_noise, fit_noise, saved_noise


@click.command()
@click.argument("source", type=PATH, metavar="IN")
@click.option("--save", type=PATH, help="A .json file for the model, which --noise then takes.")
@click.option("--map", "map_file", type=PATH, help="An image file for the sigma at each pixel.")
@click.option("--mask", type=PATH, help="Measure only where this image is not zero.")
@click.option("--axes", help="A letter for each axis, as in ZYX.")
@click.option("--series", type=number_or_name, metavar="NUMBER", help="Which series of IN.")
@click.option("--channel", **CHANNEL_OPTION)
@click.option("--speckle", is_flag=True, help="Measure B-mode speckle, as despeckle does.")
@click.option("--overwrite", is_flag=True, help="Replace a saved model or map that exists.")
def noise(
    source: Path,
    save: Path | None,
    map_file: Path | None,
    mask: Path | None,
    axes: str | None,
    series: int | str | None,
    channel: int | str | None,
    speckle: bool,
    overwrite: bool,
) -> None:
    """Measure an image's noise, and print it in words."""
    with reporting():
        if save and save.suffix.lower() != ".json":
            raise ValueError(f"A noise model's name ends in .json, and {save} does not.")
        image = as_image(opened_channel(source, channel, series), axes)
        marked = as_mask(mask and opened(mask), image)
        found = fit_speckle(image, marked) if speckle else fit_noise(image, marked)
        models = [each.noise for each in found]
        click.echo(describe_noise(models))
        if advice := advice_on_noise(models):
            click.echo(advice, err=True)
        if map_file:
            write(noise_map(image, noise=models, mask=marked), map_file, overwrite=overwrite)
        if save:
            with staged_file(save, overwrite=overwrite) as unfinished:
                unfinished.write_text(saved_noise(models))
