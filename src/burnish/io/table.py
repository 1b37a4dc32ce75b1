"""Columns of numbers and names, to print, to hand to pandas, or to save for a spreadsheet."""

import csv
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from burnish.core.words import number_text
from burnish.io.staging import staged_file

_MAX_PRINTED_ROWS = 40  # about one screen
_MAX_PRINTED_VALUES = 8  # of a list in one cell, such as a profile
_FORMULA_STARTS = ("=", "+", "-", "@")


class Table(Mapping[str, list[Any]]):
    """Maps each column's name to its values, so `pandas.DataFrame(dict(table))` works.

    Parameters
    ----------
    columns
        The values of each column, by name. All must have the same length.

    Examples
    --------
    >>> Table({"label": [1, 2], "area": [20.5, 1 / 3]})
    label      area
        1      20.5
        2  0.333333
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Table({"label": [1, 2]}).to_csv(f"{folder}/a.csv")
    ...     Path(folder, "a.csv").read_text().split()
    ['label', '1', '2']
    """

    def __init__(self, columns: Mapping[str, Iterable[Any]]) -> None:
        self._columns = {name: _plain(values) for name, values in columns.items()}
        if len(set(map(len, self._columns.values()))) > 1:
            raise ValueError("A table's columns must be of one length.")

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, Any]]) -> Self:
        """A table with every column that any row has."""
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    @classmethod
    def stacked(cls, tables: Sequence[Table]) -> Self:
        """The rows of several tables, with every column that any has."""
        names = dict.fromkeys(name for table in tables for name in table)
        return cls(
            {
                name: itertools.chain(*(table.get(name, [None] * table.height) for table in tables))
                for name in names
            }
        )

    def __getitem__(self, name: str) -> list[Any]:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        hidden = self.height - _MAX_PRINTED_ROWS
        text = self.text(_MAX_PRINTED_ROWS)
        return f"{text}\nand {hidden} more rows" if hidden > 0 else text

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(next(iter(self.values()), ()))

    def order_by(self, name: str, *, descending: bool = False) -> list[int]:
        """The numbers of the rows, sorted by a column. Empty cells and NaN come last."""
        cells = self[name]
        is_known = [cell is not None and cell == cell for cell in cells]
        rows = itertools.compress(range(self.height), is_known)
        unknown = [row for row, known in enumerate(is_known) if not known]
        return sorted(rows, key=cells.__getitem__, reverse=descending) + unknown

    def text(self, most: int | None = None) -> str:
        """The header and the first rows, in aligned columns."""
        columns = [[name, *map(cell_text, values[:most])] for name, values in self.items()]
        widths = [max(map(len, column)) for column in columns]
        lines = zip(*columns, strict=True)
        return "\n".join("  ".join(map(str.rjust, line, widths, strict=True)) for line in lines)

    def to_csv(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save at full precision. Text that a spreadsheet would run gets a leading apostrophe."""
        check_table_name(Path(path))
        with (
            staged_file(path, overwrite=overwrite) as unfinished,
            unfinished.open("w", encoding="utf-8", newline="") as file,
        ):
            rows = [list(self), *zip(*self.values(), strict=True)]
            csv.writer(file).writerows(map(_escape_formula, row) for row in rows)


def check_table_name(path: Path) -> None:
    """Refuse a name that is not a table's."""
    if path.suffix.lower() not in (".csv", ".txt"):
        raise ValueError(f"A table's name ends in .csv, and {path} does not.")


def cell_text(value: Any) -> str:
    """A value as people read it."""
    if isinstance(value, list):
        is_short = len(value) <= _MAX_PRINTED_VALUES
        return f"[{', '.join(map(cell_text, value))}]" if is_short else f"[{len(value)} values]"
    if isinstance(value, float):
        return number_text(value, 6)
    return "" if value is None else str(value)


def _plain(values: Iterable[Any]) -> list[Any]:
    return [each.item() if isinstance(each, np.generic) else each for each in values]


def _escape_formula(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
