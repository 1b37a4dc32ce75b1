"""How commands are told of files."""

from pathlib import Path

import click

from burnish.io.calibration import Spacing, parse_spacing

PATH = click.Path(path_type=Path, readable=False)


def series_choice(text: str) -> int | str:
    """A series' number, or else its name."""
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
