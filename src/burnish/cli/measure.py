"""`burnish measure`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

import burnish
from burnish.cli.console import progress_bar, reporting, say
from burnish.cli.inputs import CHANNEL_OPTION, PATH, line_of, spacing_by_axis
from burnish.core.image import Image
from burnish.io import formats
from burnish.io.calibration import Spacing, with_spacing
from burnish.io.reading import opened
from burnish.io.staging import check_free, real_path
from burnish.io.table import check_table_name
from burnish.operations.measure import WIDEST_LINE
from burnish.workflows.object_tables import free_paths, saved


@click.command()
@click.argument("image", type=PATH)
@click.argument("regions", type=PATH, metavar="[LABELS]", required=False)
@click.option(
    "--line",
    "lines",
    type=line_of,
    multiple=True,
    metavar="ROW,COLUMN:ROW,COLUMN",
    help="Measure what this line crosses, and no labels. Repeat it for more lines.",
)
@click.option(
    "--line-width",
    type=click.IntRange(1, WIDEST_LINE),
    help="How many pixels across a line are averaged. The default is a sixth of its length.",
)
@click.option("--profiles", type=PATH, help="Save the lines' profiles in this table.")
@click.option(
    "--tubes/--no-tubes",
    default=None,
    help="Add length, mean width and branch points. The default is to do so for segment's tubes.",
)
@click.option("--background", default=0, help="The label that contrast is measured against.")
@click.option("--channel", **CHANNEL_OPTION)
@click.option("--axes", help="A letter for each axis, as in ZYX.")
@click.option(
    "--scale", type=spacing_by_axis, metavar="STEPS", help="Set the pixel size, as in 0.5mm."
)
@click.option("--stack", is_flag=True, help="Take each of two folders as the slices of one image.")
@click.option("--csv", "target", type=PATH, help="Save the table here, and do not print it.")
@click.option("--overwrite", is_flag=True, help="Replace a table that you name, if it exists.")
def measure(
    image: Path,
    regions: Path | None,
    lines: Sequence[Any],
    profiles: Path | None,
    channel: int | str | None,
    scale: dict[str, Spacing] | None,
    stack: bool,
    target: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Tabulate the size, shape and intensity of each label, or what lines cross.

    Two folders are paired by their files' names, and give objects.csv and counts.csv.
    """
    if bool(regions) == bool(lines):
        raise click.UsageError("Give either LABELS or --line.")
    if profiles and not lines:
        raise click.UsageError("--profiles needs a --line.")
    prepare = partial(_prepared, channel, scale or {}, options["axes"])
    with reporting():
        if regions and not stack and all(map(formats.is_plain_folder, (image, regions))):
            _measure_folders(image, regions, target, overwrite, prepare=prepare, **options)
            return
        _check_targets([path for path in (target, profiles) if path], overwrite)
        with progress_bar("Measure") as progress:
            given = {"regions": opened(regions)} if regions else {"lines": lines}
            table = burnish.measure(prepare(opened(image)), progress=progress, **given, **options)
        if profiles:
            burnish.profiles_of(table).to_csv(profiles, overwrite=overwrite)
        if target:
            table.to_csv(target, overwrite=overwrite)
        else:
            click.echo(table.text())


def _prepared(
    channel: int | str | None, scale: dict[str, Spacing], axes: str | None, image: Image
) -> Image:
    image = image if channel is None else image.channel(channel)
    return with_spacing(replace(image, axes=axes or image.axes), scale)


def _check_targets(paths: Sequence[Path], overwrite: bool) -> None:
    """Before the work, and not after it."""
    if len(set(map(real_path, paths))) < len(paths):
        raise ValueError(f"Two tables cannot both be {paths[0]}. Choose another name.")
    for path in paths:
        check_table_name(path)
        check_free(path, overwrite=overwrite)


def _measure_folders(
    images: Path, labels: Path, target: Path | None, overwrite: bool, **options: Any
) -> None:
    paths = free_paths(Path(), "objects", "counts")
    if target:
        stem = "counts" if target.stem == "objects" else f"{target.stem}-counts"
        paths = [target, target.with_name(f"{stem}.csv")]
    _check_targets(paths, overwrite)
    with progress_bar("Measure") as progress:
        objects, counts, problems = burnish.measure_folders(
            images, labels, progress=progress, **options
        )
    if objects:
        if not target:
            click.echo(objects.text())
        say(saved(objects, counts, paths, overwrite=overwrite))
    if problems:
        raise ValueError("\n  ".join(["These files were not measured:", *problems]))
