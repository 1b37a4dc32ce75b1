"""A small plot of the profile along a line, with the edges that were found."""

import itertools
from functools import partial
from typing import Any

from burnish.core.words import number_text
from burnish.gui.plot import COLOURS, Plot
from burnish.io.table import Table


class ProfilePlot(Plot):
    """A curve for each channel. The band whose width is given is shaded."""

    def __init__(self) -> None:
        super().__init__("The intensity along the line, its edges, and the band that gives width.")
        self.row: dict[str, Any] = {}

    def show_row(self, table: Table, row: int | None) -> None:
        """Plot a row's profiles, if it is that of a line."""
        self.row = {} if row is None else {name: cells[row] for name, cells in table.items()}
        self.plot(partial(_draw, self.row) if self.row.get("distances") else None)


def _draw(row: dict[str, Any], axes: Any) -> None:
    endings = [name.removeprefix("profile") for name in row if name.startswith("profile")]
    for ending, colour in zip(endings, itertools.cycle(COLOURS)):
        axes.plot(row["distances"], row[f"profile{ending}"], color=colour)
        for edge in row[f"edges{ending}"]:
            axes.axvline(edge, color=colour, linestyle="--", linewidth=0.7)
        if row[f"polarity{ending}"]:
            axes.axvspan(row[f"start{ending}"], row[f"end{ending}"], color=colour, alpha=0.2)
    found = (ending for ending in endings if row[f"polarity{ending}"])
    widths = ", ".join(number_text(row[f"width{ending}"]) for ending in found)
    title = f"Width {widths} {row['unit']}" if widths else "No width was found"
    axes.set_title(title, fontsize="medium")
    axes.set(xlabel=f"Distance ({row['unit']})", ylabel="Intensity", xlim=(0, row["length"]))
