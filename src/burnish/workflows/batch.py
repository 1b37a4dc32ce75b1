"""Working through a list of files, whatever becomes of any one of them."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from burnish import io
from burnish.core.errors import printable
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.provenance import Provenance
from burnish.io.calibration import Spacing, with_spacing
from burnish.io.pixels import as_lazy
from burnish.io.series import NoImageError
from burnish.io.table import Table
from burnish.workflows.planning import Item
from burnish.workflows.recipes import Recipe


@dataclass
class Batch:
    """How each file is processed and saved, and who hears of it."""

    transform: Callable[..., Image]
    """Takes an image and `progress`."""
    watch: Callable[[Item], AbstractContextManager[Progress]]
    say: Callable[[str], object]
    saving: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `write`."""
    scale: Mapping[str, Spacing] = field(default_factory=dict)
    channel: int | str | None = None
    """The one channel to process, by number or name."""
    on_cluster: bool = False
    records: dict[Path, Provenance] = field(default_factory=dict, init=False)
    """The provenance of each result that was written."""

    def run(self, items: Sequence[Item]) -> None:
        """Process every item, and then raise an error that lists the failures."""
        if len(items) == 1 and not items[0].found:
            self._process(items[0])
            return
        failures, count = [], len(items)
        keeps_finished = self.saving.get("resume") and not self.saving.get("overwrite")
        for item in items:
            try:
                if keeps_finished and item.target.exists():
                    self.say(f"Kept {item.target}, which exists.")
                else:
                    self._process(item)
            except (ValueError, OSError, MemoryError) as error:
                if item.found and isinstance(error, NoImageError):
                    count -= 1
                    self.say(f"Skipped: {error}")
                else:
                    failures.append(f"\n  {item.source}: {error}")
        if failures:
            raise ValueError(f"{len(failures)} of {count} failed:{''.join(failures)}")
        if not count:
            raise ValueError("There is no image among the inputs.")

    def run_recipe(self, recipe: Recipe, items: Sequence[Item], folder: Path) -> None:
        """`run`, and a table in the results' folder of the values that the recipe used."""
        try:
            self.run(items)
        finally:
            rows = [
                {"result": printable(target.relative_to(folder).as_posix())}
                | recipe.values_in(record)
                for target, record in self.records.items()
            ]
            if rows:
                names = itertools.chain(["values"], (f"values-{n}" for n in itertools.count(2)))
                free = next(p for name in names if not (p := folder / f"{name}.csv").exists())
                Table.of_rows(rows).to_csv(free)
                self.say(f"The values used are in {free}.")

    def _process(self, item: Item) -> None:
        resume = self.saving.get("resume", False)
        io.check_target(item.target, overwrite=self.saving.get("overwrite", False), resume=resume)
        image = with_spacing(item.load(), self.scale)
        if self.channel is not None:
            image = image.channel(self.channel)
        if self.on_cluster or resume:  # Only a lazy result is shared out, or made in part.
            image = replace(image, data=as_lazy(image.data))
        with self.watch(item) as progress:
            result = self.transform(image, progress=progress)
            io.write(result, item.target, progress=progress, **self.saving)
        self.records[item.target] = result.provenance
