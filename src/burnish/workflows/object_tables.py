"""One table for the objects of many files, and one for how many each file has."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from burnish.core.errors import printable
from burnish.io.table import Table
from burnish.workflows.planning import Item


class ObjectTables:
    """Gathers the measurements of some items. One that gets none keeps an empty count."""

    def __init__(self, items: Sequence[Item] = ()) -> None:
        self.measured: dict[Item, Table] = {}
        self._names: dict[Item, str] = {}
        uses = Counter[str]()
        for item in items:  # Two input folders may hold files of one name.
            uses[item.name] += 1
            repeat = f" ({uses[item.name]})" if uses[item.name] > 1 else ""
            self._names[item] = printable(item.name) + repeat

    def add(self, item: Item, table: Table) -> None:
        """Take an item's objects."""
        self.measured[item] = table

    def leave_out(self, item: Item) -> None:
        """Forget an item that turned out to hold no image."""
        del self._names[item]

    @property
    def objects(self) -> Table:
        """All rows, with the column `file` first."""
        named = (
            Table({"file": [name] * self.measured[item].height, **self.measured[item]})
            for item, name in self._names.items()
            if item in self.measured
        )
        return Table.stacked(list(named))

    @property
    def counts(self) -> Table:
        """A row for each file."""
        heights = {item: table.height for item, table in self.measured.items()}
        return Table({"file": self._names.values(), "objects": map(heights.get, self._names)})


def saved(objects: Table, counts: Table, paths: Sequence[Path], *, overwrite: bool = False) -> str:
    """Write both tables, and say where they are."""
    for table, path in zip((objects, counts), paths, strict=True):
        table.to_csv(path, overwrite=overwrite)
    return (
        f"Objects: {objects.height}. They are in {paths[0]}, and each file's count in {paths[1]}."
    )


def free_paths(folder: Path, *stems: str) -> list[Path]:
    """Names for the tables of one run. If any is taken, all get the same number."""
    endings = itertools.chain([".csv"], (f"-{number}.csv" for number in itertools.count(2)))
    choices = ([folder / (stem + ending) for stem in stems] for ending in endings)
    return next(paths for paths in choices if not any(path.exists() for path in paths))
