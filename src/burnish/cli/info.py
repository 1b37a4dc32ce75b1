"""`burnish info`. It prints no header field that identifies a patient."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from burnish.cli.console import reporting
from burnish.cli.inputs import PATH
from burnish.core.acquisition import Scan
from burnish.core.image import Image
from burnish.core.units import UNITS
from burnish.io.pixels import lazily
from burnish.io.reading import series_at


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="FILE...")
def info(paths: Sequence[Path]) -> None:
    """Print what is read from files or folders."""
    failures = []
    with reporting():
        for path in paths:
            try:
                found = series_at(path)
            except (ValueError, OSError) as error:
                failures.append(str(error))
                continue
            click.echo(path)
            for number, series in enumerate(found):
                click.echo(f"  series {number}: {series.name}")
                try:
                    for name, value in _properties(series.load(lazily)):
                        click.echo(f"    {name:<12}{value}")
                except (ValueError, OSError) as error:
                    failures.append(str(error))
        if failures:
            raise ValueError("\n".join(failures))


def _properties(image: Image) -> Iterator[tuple[str, str]]:
    yield "axes", image.axes
    yield "shape", _size(image.shape)
    acquired = f", acquired as {image.source_dtype}" if image.source_dtype != image.dtype else ""
    yield "type", f"{image.dtype}{acquired}{', labels' if image.is_labels else ''}"
    yield "scale", _along_axes(image, image.scale)
    if any(image.translate):
        yield "position", _along_axes(image, image.translate)
    if image.affine is not None:
        yield "affine", str((np.round(image.affine[:3], 4) + 0).tolist())
    if image.levels:
        yield "pyramid", ", ".join(_size(level.shape) for level in image.levels)
    if any(channel.name for channel in image.channels):
        yield "channels", ", ".join(channel.name for channel in image.channels)
    if image.scan:
        yield from _scan_properties(image.scan)
    for step in image.provenance.get("steps", ()):
        yield "step", f"{step['operation']} (Burnish {step['version']})"
        yield from ((key, json.dumps(step[key])) for key in ("parameters", "measured"))


def _scan_properties(scan: Scan) -> Iterator[tuple[str, str]]:
    if scan.angles is not None:
        yield (
            "angles",
            f"{len(scan.angles)}, from {scan.angles[0]:g} to {scan.angles[-1]:g} degrees",
        )
    for name, frames in (("flats", scan.flats), ("darks", scan.darks)):
        yield name, "none" if frames is None else str(frames.shape[0])
    if scan.beam:
        yield "beam", scan.beam


def _along_axes(image: Image, values: Iterable[float]) -> str:
    return ", ".join(
        f"{axis} {value:g} {UNITS[unit].symbol if unit in UNITS else ''}".strip()
        for axis, value, unit in zip(image.axes, values, image.units, strict=True)
        if axis not in "CS"
    )


def _size(shape: Iterable[int]) -> str:
    return " x ".join(map(str, shape))
