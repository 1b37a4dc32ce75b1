"""How commands are told of files."""

from pathlib import Path
from typing import Any

import click

from burnish.core.image import Image
from burnish.io.calibration import Spacing, parse_spacing
from burnish.io.reading import opened

PATH = click.Path(path_type=Path, readable=False)


def number_or_name(text: str) -> int | str:
    """How a series or a channel is chosen."""
    return int(text) if str(text).isdecimal() else text


def spacing_by_axis(text: str) -> dict[str, Spacing]:
    """Steps as they are typed after `--scale`.

    Examples
    --------
    >>> spacing_by_axis("z=2um,yx=0.5um")["Y"]
    (0.5, 'micrometer')
    """
    steps: dict[str, Spacing] = {}
    for part in text.split(","):
        axes, _, step = part.rpartition("=")
        steps |= dict.fromkeys(axes.strip().upper() or "YX", parse_spacing(step))
    return steps


def line_of(text: str) -> list[list[float]]:
    """Points as they are typed after `--line`.

    Examples
    --------
    >>> line_of("70,190:170,186.5")
    [[70.0, 190.0], [170.0, 186.5]]
    """
    try:
        if ":" in text:
            return [list(map(float, point.split(","))) for point in text.split(":")]
    except ValueError:
        pass
    raise ValueError(f"{text!r} is no line. Give ROW,COLUMN:ROW,COLUMN, as in 70,190:170,186.")


CHANNEL_OPTION: dict[str, Any] = {
    "type": number_or_name,
    "metavar": "WHICH",
    "help": "Take only this channel: its number from 0, or its name.",
}


def opened_channel(path: Path, channel: int | str | None, series: int | str | None = None) -> Image:
    """An image, or the channel of it that `--channel` names."""
    image = opened(path, series)
    return image if channel is None else image.channel(channel)
