"""`burnish info`. It prints no header field that identifies a patient."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from burnish.cli.console import reporting
from burnish.cli.inputs import PATH
from burnish.core.acquisition import Channel, Scan
from burnish.core.image import Image
from burnish.core.units import UNITS, unit_named
from burnish.core.words import number_text
from burnish.io.pixels import lazily
from burnish.io.reading import series_at
from burnish.noise.model import NoiseModel

_WIDTH, _MAX_LISTED = 100, 6
_OPTICS = {
    "microscope": "{}",
    "aperture": "NA {}",
    "wavelength": "emission {} nm",
    "immersion_index": "immersion index {}",
    "sample_index": "sample index {}",
    "depth": "depth {} µm",
    "excitation": "excitation {} nm",
    "pinhole": "pinhole {} Airy units",
}


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--provenance", is_flag=True, help="Also print every step in full, as JSON.")
def info(paths: Sequence[Path], provenance: bool) -> None:
    """Print a summary of what is read from files or folders."""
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
                    image = series.load(lazily)
                    for name, value in _properties(image):
                        click.echo(
                            textwrap.fill(
                                value,
                                _WIDTH,
                                initial_indent=f"    {name:<12}",
                                subsequent_indent=" " * 16,
                                break_on_hyphens=False,
                            )
                        )
                    if provenance:
                        click.echo(json.dumps(image.provenance))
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
    yield from _channel_properties(image.channels)
    if image.scan:
        yield from _scan_properties(image.scan)
    for step in image.provenance.get("steps", ()):
        yield "step", f"{step['operation']} (Burnish {step['version']})"
        for key in ("parameters", "measured"):
            if summary := _fields(step[key]):
                yield key, summary


def _channel_properties(channels: Sequence[Channel]) -> Iterator[tuple[str, str]]:
    if any(channel.name for channel in channels):
        yield "channels", ", ".join(channel.name or "unnamed" for channel in channels)
    for number, channel in enumerate(channels[:_MAX_LISTED]):
        if channel.optics:
            known = {name: value for name, value in asdict(channel.optics).items() if value}
            facts = (_OPTICS[name].format(_summary(value)) for name, value in known.items())
            owner = f"{channel.name or number}: " if len(channels) > 1 else ""
            yield "optics", owner + ", ".join(facts)
    if more := sum(bool(channel.optics) for channel in channels[_MAX_LISTED:]):
        yield "optics", f"and those of {more} more channels"


def _fields(fields: Mapping[str, Any]) -> str:
    """Those that were not left to the operation, in words."""
    given = ((name, value) for name, value in fields.items() if value is not None)
    return ", ".join(f"{name.replace('_', ' ')} {_summary(value)}" for name, value in given)


def _summary(value: Any) -> str:
    """A recorded value, with only the size of what is too long to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, list):
        if len(value) > _MAX_LISTED:
            return f"({len(value)} values)"
        return f"({'; '.join(map(_summary, value))})"
    if not isinstance(value, dict):
        return "none" if value is None else str(value)
    if "spectrum" in value:
        return f'"{NoiseModel.from_dict(value)}"'
    others = _fields({name: each for name, each in value.items() if name != "name"})
    return f"{value.get('name', '')} {others and f'({others})'}".strip()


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
        f"{axis} {number_text(value, 6)} {UNITS[unit].symbol if unit in UNITS else ''}".strip()
        for axis, value, unit in zip(image.axes, values, map(unit_named, image.units), strict=True)
        if axis not in "CS"
    )


def _size(shape: Iterable[int]) -> str:
    return " x ".join(map(str, shape))
