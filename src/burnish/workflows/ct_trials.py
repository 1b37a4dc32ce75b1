"""Trials on one detector row, to settle a scan's settings before the whole is run."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.io.pixels import as_lazy
from burnish.operations.ct.normalize import NEIGHBOUR_ROWS, normalize
from burnish.operations.ct.process import process
from burnish.operations.ct.reconstruct import reconstruct
from burnish.operations.ct.sinograms import Sinograms
from burnish.operations.shared.description import description_of

_SWEEP = np.arange(-10, 10.25, 0.5)  # columns around the centre
_ROWS_READ_FOR_EACH = 1.5  # A slab of 8 rows is read with 4 neighbours.


@dataclass(frozen=True)
class RowTrials:
    """A scan, one of its rows, and the arguments of `process`."""

    image: Image
    row: int
    values: Mapping[str, Any]

    def with_and_without_denoising(
        self, progress: Progress
    ) -> tuple[dict[str, Image], tuple[float, int]]:
        """Two slices by name, and the seconds and bytes that all the rows would take."""
        slices, paces = {}, {}
        for denoise, share in ((False, (0, 0.2)), (True, (0.2, 1))):
            name = f"row {self.row} denoised" if denoise else f"row {self.row}"
            slices[name], paces[denoise] = self._slice(progress.part(*share), denoise=denoise)
        scan = Sinograms.of(self.image, self.values["rows"])
        # A lone row is denoised with all its neighbours, and a row of a slab with its share.
        neighbours = min(len(scan.stack), 2 * NEIGHBOUR_ROWS + 1)
        waste = neighbours / _ROWS_READ_FOR_EACH if self.values["denoise"] else 1
        seconds = paces[bool(self.values["denoise"])] * len(scan.rows) / max(waste, 1)
        return slices, (seconds, len(scan.rows) * slices[name].data.nbytes)

    def sweep(self, progress: Progress) -> Image:
        """A slice for each centre near the present one. The first axis is in columns."""
        plain = self._plain
        measured, views = (
            description_of(process).step_in(plain)["measured"],
            self._integrals(self.values["stripes"]),
        )
        centres = measured["center"] + _SWEEP
        centres = centres[(centres >= 0) & (centres <= views.shape[-1] - 1)]
        shared = {name: self.values[name] for name in ("source_distance", "detector_distance")}
        angles, slices = self.values["angles"], []
        if angles is None and not (views.scan and views.scan.angles is not None):
            angles = dict(zip(("start", "last"), measured["angle_range"], strict=True))
        for done, centre in enumerate(centres.tolist()):
            progress(done / len(centres))
            made = reconstruct(views, angles, center=centre, values="line integrals", **shared)
            slices.append(made.data)
        place = (0.5, *plain.scale), (centres[0], *plain.translate), (None, *plain.units)
        return Image(np.array(slices), "QYX", *place, provenance=made.provenance)

    def stripes(self, progress: Progress) -> Image:
        """What the stripe filter subtracts from the row's line integrals."""
        kept, cleaned = self._integrals("none"), self._integrals(self.values["stripes"])
        return replace(kept, data=kept.data - cleaned.data)

    @cached_property
    def _plain(self) -> Image:
        return self._slice(None, denoise=False)[0]

    def _slice(self, progress: Progress | None, **changes: Any) -> tuple[Image, float]:
        settings = {**self.values, **changes, "rows": [self.row, self.row + 1]}
        lazy = replace(self.image, data=as_lazy(self.image.data))  # Estimates are timed apart.
        result, start = process(lazy, progress=progress, **settings), time.perf_counter()
        plane = np.asarray(result.data).reshape(result.shape[-2:])
        place = result.scale[-2:], result.translate[-2:], result.units[-2:]
        return Image(plane, "YX", *place, provenance=result.provenance), time.perf_counter() - start

    def _integrals(self, stripes: Any) -> Image:
        scan = Sinograms.of(self.image, [self.row, self.row + 1])
        if "open_beam" in description_of(process).step_in(self._plain)["measured"]:
            shared = {name: self.values[name] for name in ("flats", "darks", "zingers", "angles")}
            rows = [self.row, self.row + 1]
            scan = Sinograms.of(normalize(scan.image, stripes=stripes, rows=rows, **shared))
        (pitch, unit), views = scan.step("X"), np.asarray(scan.stack[scan.rows.start])
        geometry = replace(scan.scan, flats=None, darks=None)
        return Image(
            views,
            "AX",
            (pitch, pitch),
            units=(unit, unit),
            scan=geometry,
            provenance=scan.image.provenance,
        )
