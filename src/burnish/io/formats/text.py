"""Sinograms as tables of numbers, with a row for each angle."""

import csv
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.errors import warn
from burnish.core.image import Image
from burnish.io.declaration import Format
from burnish.io.series import NoImageError, Series, ToArray

_MAX_FILE_BYTES = 2**30
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?!N/A|NAME\?|[A-Z/0]+!)")  # A spreadsheet's errors start with # too.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_THOUSANDS = re.compile(r"[-+]?\d{1,3}([,.' \u2019\u202f]\d{3})+([.,]\d*)?")
_NO_THOUSANDS = "Save the numbers with a decimal point and no thousands separator."


def _series(path: Path) -> list[Series]:
    """The one table."""
    return [Series(path.stem, partial(_load, path))]


def _load(path: Path, to_array: ToArray) -> Image:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise ValueError("a table of over 1 GB is too large. Save it as TIFF or npy.")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise NoImageError("it is not UTF-8 text. Save a table as CSV in UTF-8.", path)
    numbered = enumerate(text.split("\n"), 1)
    lines = {n: line for n, line in numbered if line.strip(' \t,;"') and not _COMMENT.match(line)}
    if len(lines) < 2:
        raise NoImageError("it is not a table of numbers.", path)
    middle = list(lines.values())[len(lines) // 2]
    separator = _separator(middle)
    typical_row = _cells(middle, separator)
    if len(typical_row) < 2 or _numbers_in(typical_row) <= len(typical_row) / 2:
        _refuse_thousands(typical_row + middle.split())
        raise NoImageError("it is not a table of numbers.", path)
    rows: list[NDArray[np.float64]] = []
    first_comma, decimal_comma = "", False
    for number, line in lines.items():
        cells = _cells(line, separator)
        if not rows and _is_heading(cells, len(typical_row)):
            continue
        for cell in (cell for cell in cells if "," in cell):
            decimal_comma |= not _GROUPED.fullmatch(cell)
            first_comma = first_comma or f"{cell!r} in line {number}"
        rows.append(_row(cells, number, len(typical_row)))
    if first_comma and not decimal_comma:
        raise ValueError(
            f"the comma of {first_comma} may mark decimals or thousands. {_NO_THOUSANDS}"
        )
    table = _without_numbering(_without_numbering(np.array(rows), path, "row").T, path, "column").T
    narrow = table.astype(np.float32) if np.nanmax(np.abs(table)) < 2**24 else table
    return Image(to_array(narrow if np.array_equal(narrow, table, equal_nan=True) else table), "AX")


def _separator(line: str) -> str:
    if separators := [each for each in ";\t|" if each in line.strip()]:
        return separators[0]
    words = line.split()
    spaced = len(words) > 1 and all(_NUMBER.fullmatch(w) and w[-1] != "," for w in words)
    return "," if "," in line and not spaced else " "


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\N{NO-BREAK SPACE}", " ").replace("\N{MINUS SIGN}", "-")
    line = line.rstrip(separator + " \t")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _numbers_in(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _is_heading(cells: list[str], width: int) -> bool:
    """A title or the columns' names, but not a first row with a fault in it."""
    counts_columns = cells[:1] == [""] and cells[1:] == [str(i) for i in range(width - 1)]
    return counts_columns or _numbers_in(cells) <= width / 2


def _row(cells: list[str], number: int, width: int) -> NDArray[np.float64]:
    if len(cells) != width:
        advice = f" The separator may mark thousands too. {_NO_THOUSANDS}"
        is_split = any(re.fullmatch(r"\d{3}(\.\d*)?", cell) for cell in cells) and all(
            re.match(r"[-+]?\d{1,3}\b", cell) for cell in cells
        )
        raise ValueError(
            f"line {number} has {len(cells)} values, where others have {width}."
            + (advice if is_split else "")
        )
    if _numbers_in(cells) < width:
        _refuse_thousands(cells)
        word = next(cell for cell in cells if not _NUMBER.fullmatch(cell))
        raise ValueError(f"line {number} has {word!r} where a plain number belongs.")
    return np.array([cell.replace(",", ".") for cell in cells], float)


def _refuse_thousands(cells: list[str]) -> None:
    if grouped := [
        cell for cell in cells if _THOUSANDS.fullmatch(cell) and not _NUMBER.fullmatch(cell)
    ]:
        raise ValueError(f"{grouped[0]!r} has a thousands separator. {_NO_THOUSANDS}")


def _without_numbering(table: NDArray[Any], path: Path, kind: str) -> NDArray[Any]:
    """Drop a first row that only counts the others' cells, as spreadsheets and pandas add."""
    counting = (table[:, 1:] == table[:, :-1] + 1).all(axis=1)
    if table.shape[1] > 3 and table[0, 0] in (0, 1) and counting[0] and not counting[1:].any():
        warn(f"The first {kind} of {path.name} counts up by one, so it was left out as numbering.")
        return table[1:]
    return table


FORMAT = Format(
    title="a table of numbers",
    endings=(".csv", ".tsv", ".txt", ".dat"),
    series=_series,
    has_generic_endings=True,
)
