"""How commands open files."""

from pathlib import Path

import click

from burnish.image import Image
from burnish.io.calibration import Step, parse_step
from burnish.io.pixels import now_if_small
from burnish.io.reading import choose

PATH = click.Path(path_type=Path, readable=False)


def opened(path: Path, series: int | str | None = None) -> Image:
    """An image, in memory if it is small: that spares the import of dask."""
    return choose(path, series).load(now_if_small)


def series_choice(text: str) -> int | str:
    """A series' number, or else its name."""
    return int(text) if str(text).isdecimal() else text


def steps_by_axis(text: str) -> dict[str, Step]:
    """Steps as they are typed after `--scale`.

    Examples
    --------
    >>> steps_by_axis("z=2um,yx=0.5um")["Y"]
    (0.5, 'micrometer')
    """
    steps: dict[str, Step] = {}
    for part in text.split(","):
        axes, _, step = part.rpartition("=")
        steps |= dict.fromkeys(axes.strip().upper() or "YX", parse_step(step))
    return steps
