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


CHANNEL_OPTION: dict[str, Any] = {
    "type": number_or_name,
    "metavar": "WHICH",
    "help": "Take only this channel: its number from 0, or its name.",
}


def opened_channel(path: Path, channel: int | str | None, series: int | str | None = None) -> Image:
    """An image, or the channel of it that `--channel` names."""
    image = opened(path, series)
    return image if channel is None else image.channel(channel)
