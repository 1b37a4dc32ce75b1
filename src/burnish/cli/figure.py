"""`burnish figure`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from burnish.cli.console import progress_bar, reporting
from burnish.cli.inputs import CHANNEL_OPTION, PATH, line_of, number_or_name, opened_channel
from burnish.cli.operations import option_of
from burnish.core.parameters import parameters_of
from burnish.io.reading import opened
from burnish.io.staging import real_path
from burnish.workflows.figures.export import save_figure

_POINTS: dict[str, Any] = {"type": line_of, "metavar": "ROW,COLUMN:ROW,COLUMN"}


def _numbers(text: str) -> list[int]:
    return list(map(int, text.split(",")))


@click.command(params=list(map(option_of, parameters_of(save_figure))))
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="IMAGE...")
@click.argument("target", type=PATH, metavar="OUT")
@click.option(
    "--limits",
    type=(float, float),
    multiple=True,
    metavar="LOW HIGH",
    help="The values shown darkest and brightest. Repeat it to give each channel its own.",
)
@click.option(
    "--index",
    type=_numbers,
    metavar="NUMBERS",
    help="The slice from 0, or the frame and the slice, as in 3,12. The default is the middle.",
)
@click.option("--outlines", type=PATH, help="Outline these labels on every panel.")
@click.option("--inset", help="Enlarge the box between these two corners.", **_POINTS)
@click.option("--profile", help="Plot the values between these two points.", **_POINTS)
@click.option("--series", type=number_or_name, metavar="NUMBER", help="Which series of each file.")
@click.option("--channel", **CHANNEL_OPTION)
@click.option("--overwrite", is_flag=True, help="Replace a figure that exists.")
def figure(
    paths: Sequence[Path],
    target: Path,
    limits: Sequence[tuple[float, float]],
    outlines: Path | None,
    series: int | str | None,
    channel: int | str | None,
    **options: Any,
) -> None:
    """Save images side by side, for a paper or a talk.

    OUT ends in .pdf, .svg, .tif or .png for one slice, or in .gif or .mp4 for a movie.
    """
    with reporting():
        if real_path(target) in map(real_path, filter(None, [*paths, outlines])):
            raise ValueError(f"{target} is one of the images. Give the figure another name.")
        images = [opened_channel(path, channel, series) for path in paths]
        options |= {"limits": limits or None, "outlines": outlines and opened(outlines)}
        with progress_bar("Figure") as progress:
            save_figure(images, target, progress=progress, **options)
