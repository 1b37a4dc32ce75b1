"""Which panels a figure has: a column for each channel, and a row for each stage of processing."""

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from burnish.core.acquisition import Channel, with_colours
from burnish.core.image import Image
from burnish.core.layers import is_layer
from burnish.operations.shared.catalogue import find_operation
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.lineage import changes_to
from burnish.operations.shared.naming import channel_name, step_names
from burnish.workflows.figures.display import Display

Channels = Literal["both", "apart", "merged"]

MOST_PANELS = 64
_MOST_IN_A_ROW = 5  # unless the user asks for more


@dataclass(frozen=True, eq=False)
class Shown:
    """An image, and how napari shows it. A widget makes these, so no worker touches a layer."""

    image: Image
    display: Display | None = None
    is_additive: bool = False

    @classmethod
    def of(cls, given: ImageLike, over: Image | None = None) -> Self:
        """A bare array has no place of its own, so it is stretched `over` another image."""
        if isinstance(given, cls):
            return given
        image = as_image(given)
        if is_layer(given) and not image.is_labels:
            return cls(image, Display.of_layer(given), given.blending == "additive")
        is_bare = not (is_layer(given) or isinstance(given, Image))
        return cls(_stretched(image, over) if is_bare and over else image)

    @property
    def channel(self) -> Hashable:
        """What tells it from other channels. Layers that napari split have only their colour."""
        if place := self.image.channel_place:
            return channel_name(self.image), place["number"]
        if self.display and self.is_additive:
            return self.display.colours.tobytes()
        return channel_name(self.image)

    @property
    def quantity(self) -> str:
        """The last step that changed the meaning of its values, if one did."""
        steps = ((find_operation(step["operation"]), step) for step in changes_to(self.image)[::-1])
        changing = (step for operation, step in steps if operation and not operation.keeps_values)
        return next((f"{step['operation']} {step['parameters']}" for step in changing), "")

    @property
    def stage(self) -> str:
        """What was last done to it, and by which method."""
        return ["labels" if self.image.is_labels else "original", *step_names(self.image)][-1]

    @property
    def title(self) -> str:
        """Its channel and its stage."""
        return _title(channel_name(self.image), self.stage)


class Panel(NamedTuple):
    """One picture: a channel, or several whose colours add up."""

    title: str
    parts: tuple[Shown, ...]


def in_rows(
    inputs: Sequence[Shown], titles: Sequence[str] | None, channels: Channels, columns: int | None
) -> list[list[Panel]]:
    """The panels. `titles` has one for each input, or else one for each panel."""
    if sum(each.image.sizes.get("C", 1) for each in inputs) > MOST_PANELS:
        raise ValueError(f"A figure shows {MOST_PANELS} channels at most. Choose some of them.")
    names_inputs = titles is not None and len(titles) == len(inputs)
    stages: list[tuple[str, list[Panel]]] = []
    for number, given in enumerate(inputs):
        for part in _channels_of(given):
            stage, panel = part.stage, Panel(part.title, (part,))
            if titles and names_inputs and part is given:
                panel = Panel(titles[number], (part,))
            elif titles and names_inputs:
                stage = titles[number]
                panel = Panel(_title(channel_name(part.image), stage), (part,))
            row = next((row for name, row in stages if name == stage and _lacks(row, part)), None)
            if row is None:
                stages.append((stage, [panel]))
            else:
                row.append(panel)
    rows = [_with_merged(row, stage, channels) for stage, row in stages]
    if titles is not None and not names_inputs:
        if len(titles) != (count := sum(map(len, rows))):
            raise ValueError(
                f"There are {len(titles)} titles. Give {len(inputs)}, one for each image"
                + (f", or {count}, one for each panel." if count != len(inputs) else ".")
            )
        names = iter(titles)
        rows = [[panel._replace(title=next(names)) for panel in row] for row in rows]
    if columns or all(len(row) == 1 for row in rows):
        rows = [list(itertools.chain(*rows))]
    return [piece for row in rows for piece in _wrapped(row, columns)]


def sharing_a_window(parts: Sequence[Shown]) -> list[list[Shown]]:
    """The stages of each channel, which must be shown alike to be compared."""
    groups: dict[Hashable, list[Shown]] = {}
    for part in parts:
        if not part.image.is_labels:
            groups.setdefault((part.channel, part.quantity), []).append(part)
    return list(groups.values())


def stated_displays(groups: Sequence[Sequence[Shown]]) -> list[Channel]:
    """The colour and limits that each group's file states, with colours that tell them apart."""
    firsts = [group[0] for group in groups]
    stated = {it.channel: (it.image.channels or (Channel(),))[0] for it in firsts if it.channel}
    coloured = dict(zip(stated, with_colours(list(stated.values())), strict=True))
    channels = (coloured.get(it.channel, (it.image.channels or (Channel(),))[0]) for it in firsts)
    return [
        replace(channel, limits=None, inverted=False) if first.quantity else channel
        for first, channel in zip(firsts, channels, strict=True)
    ]


def _stretched(bare: Image, over: Image) -> Image:
    if len(bare.axes) == len(over.axes):
        bare, pairs = replace(bare, axes=over.axes), list(enumerate(range(len(over.axes))))
    else:
        ours, theirs = ([at for at, a in enumerate(i.axes) if a not in "CS"] for i in (bare, over))
        pairs = list(zip(ours[::-1], theirs[::-1], strict=False))
    scale, translate = np.array(bare.scale), np.array(bare.translate)
    for at, other in pairs:
        scale[at] = over.scale[other] * over.shape[other] / bare.shape[at]
        translate[at] = over.translate[other] + (scale[at] - over.scale[other]) / 2
    return bare.with_geometry(tuple(scale), tuple(translate))


def _channels_of(given: Shown) -> list[Shown]:
    if "C" not in given.image.axes:
        return [given]
    return [replace(given, image=given.image.channel(at)) for at in range(given.image.sizes["C"])]


def _lacks(row: Sequence[Panel], part: Shown) -> bool:
    present = [panel.parts[0].channel for panel in row]
    return all(present) and bool(part.channel) and part.channel not in present


def _title(channel: str, stage: str) -> str:
    return f"{channel}, {stage}" if channel else stage[:1].upper() + stage[1:]


def _with_merged(row: list[Panel], stage: str, channels: Channels) -> list[Panel]:
    parts = tuple(panel.parts[0] for panel in row)
    if len(parts) == 1 or channels == "apart" or parts[0].image.is_labels:
        return row
    merged = Panel(_title("Merged", stage), parts)
    return [merged] if channels == "merged" else [*row, merged]


def _wrapped(row: list[Panel], columns: int | None) -> list[list[Panel]]:
    columns = columns or math.ceil(len(row) / math.ceil(len(row) / _MOST_IN_A_ROW))
    return [row[at : at + columns] for at in range(0, len(row), columns)]
