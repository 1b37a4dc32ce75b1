"""Working through a list of files, whatever becomes of any one of them."""

import contextvars
import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import burnish
from burnish import io
from burnish.core.errors import printable
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.provenance import Provenance
from burnish.execution.threads import in_threads
from burnish.io.calibration import Spacing, with_spacing
from burnish.io.pixels import as_lazy
from burnish.io.reading import opened
from burnish.io.series import NoImageError
from burnish.io.table import Table
from burnish.workflows.object_tables import ObjectTables, free_paths, saved
from burnish.workflows.planning import Item
from burnish.workflows.recipes import Recipe

_MAKING_SHARE = 0.7  # of a file's time, where it is also measured: a guess for the progress bar
_SMALL = 2**20  # bytes. Such a file cannot keep the cores busy, so several are done side by side.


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
    intensities: Callable[[Image], Image] | None = None
    """To measure the results as labels: it gives what they are measured on, from the input."""
    tables: ObjectTables = field(default_factory=ObjectTables, init=False)
    records: dict[Path, Provenance] = field(default_factory=dict, init=False)
    """The provenance of each result that was written."""

    def run(self, items: Sequence[Item]) -> None:
        """Process every item, and then raise an error that lists the failures."""
        self.tables = ObjectTables(items)
        if len(items) == 1 and not items[0].found:
            self._process(items[0])
            return
        errors: dict[Item, Exception] = {}
        context = contextvars.copy_context()  # It says who hears warnings.

        def attempt(item: Item) -> None:
            try:
                context.copy().run(self._process_or_keep, item)
            except (ValueError, OSError, MemoryError) as error:
                errors[item] = error.with_traceback(None)

        for is_small, run in itertools.groupby(items, _is_small):
            in_threads(
                attempt, list(run), Progress(), self.saving.get("workers") if is_small else 1
            )
        failures, count = [], len(items)
        for item in filter(errors.__contains__, items):
            if item.found and isinstance(errors[item], NoImageError):
                count -= 1
                self.tables.leave_out(item)
                self.say(f"Skipped: {errors[item]}")
            else:
                failures.append(f"\n  {item.source}: {errors[item]}")
        if failures:
            raise ValueError(f"{len(failures)} of {count} failed:{''.join(failures)}")
        if not count:
            raise ValueError("There is no image among the inputs.")

    def run_recipe(self, recipe: Recipe, items: Sequence[Item], folder: Path) -> None:
        """`run`, and tables in the results' folder: the values that were used, and any objects."""
        if self.intensities and not recipe.makes_labels:
            raise ValueError(
                "The recipe finds no objects, so there is nothing to measure. "
                "Use the recipe of a segmentation."
            )
        try:
            self.run(items)
        finally:
            rows = [
                {"result": printable(item.target.relative_to(folder).as_posix())}
                | recipe.values_in(self.records[item.target])
                for item in items
                if item.target in self.records
            ]
            values, *paths = free_paths(folder, "values", "objects", "counts")
            if rows:
                Table.of_rows(rows).to_csv(values)
                self.say(f"The values used are in {values}.")
            if self.tables.measured:
                self.say(saved(self.tables.objects, self.tables.counts, paths))

    def _input(self, item: Item) -> Image:
        return with_spacing(item.load(), self.scale)

    def _measure(self, item: Item, raw: Image, labels: Image, progress: Progress) -> None:
        if self.intensities:
            options: dict[str, Any] = {"progress": progress, "workers": self.saving.get("workers")}
            self.tables.add(item, burnish.measure(self.intensities(raw), labels, **options))

    def _process_or_keep(self, item: Item) -> None:
        keeps_finished = self.saving.get("resume") and not self.saving.get("overwrite")
        if not (keeps_finished and item.target.exists()):
            self._process(item)
            return
        self.say(f"Kept {item.target}, which exists.")
        if self.intensities:  # The table is of all files, whichever run made them.
            with self.watch(item) as progress:
                self._measure(item, self._input(item), opened(item.target), progress)

    def _process(self, item: Item) -> None:
        resume = self.saving.get("resume", False)
        io.check_target(item.target, overwrite=self.saving.get("overwrite", False), resume=resume)
        image = raw = self._input(item)
        if self.channel is not None:
            image = image.channel(self.channel)
        if self.on_cluster or resume:  # Only a lazy result is shared out, or made in part.
            image = replace(image, data=as_lazy(image.data))
        with self.watch(item) as progress:
            making = progress.part(0, _MAKING_SHARE) if self.intensities else progress
            result = self.transform(image, progress=making)
            io.write(result, item.target, progress=making, **self.saving)
            self.records[item.target] = result.provenance
            self._measure(item, raw, result, progress.part(_MAKING_SHARE, 1))


def _is_small(item: Item) -> bool:
    return (
        len(item.companions) <= 1 and item.source.is_file() and item.source.stat().st_size < _SMALL
    )
