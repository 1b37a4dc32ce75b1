"""Trials on one detector row, to settle a scan's settings before the whole is run."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from burnish.core.image import Image
from burnish.core.parameters import build_method
from burnish.core.progress import Progress
from burnish.io.pixels import as_lazy
from burnish.operations.ct.normalize import NEIGHBOUR_ROWS, normalize
from burnish.operations.ct.process import process
from burnish.operations.ct.reconstruct import reconstruct
from burnish.operations.ct.sinograms import Sinograms
from burnish.operations.ct.slicing import PRIOR_ROWS
from burnish.operations.shared.description import description_of
from burnish.tomography.methods import FBP, METHODS, POCS, LowRankReconstruction

_SWEEP = np.arange(-10, 10.25, 0.5)  # columns around the centre
_SLAB_ROWS = 8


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
        plain, plain_seconds = self._slice(progress.part(0, 0.1), **self._without_denoising)
        denoised, seconds = self._slice(progress.part(0.1, 1), denoise=True)
        scan = Sinograms.of(self.image, self.values["rows"])
        method = build_method(self.values["method"], METHODS)
        if self.values["denoise"] or isinstance(method, LowRankReconstruction):
            # A lone row is worked with all its neighbours, and a row of a slab with its share.
            reach = PRIOR_ROWS if self.values["denoiser"] == "auto" else NEIGHBOUR_ROWS
            seconds /= min(len(scan.stack), 1 + 2 * reach)
            seconds *= min(1 + 2 * reach / _SLAB_ROWS, len(scan.stack))
        else:
            seconds = plain_seconds
        slices = {f"row {self.row}": plain, f"row {self.row} denoised": denoised}
        return slices, (seconds * len(scan.rows), len(scan.rows) * plain.data.nbytes)

    @property
    def tilt(self) -> float:
        """That of the axis, as given or found."""
        return float(_measured(self._plain)["tilt"])

    def sweep(self, progress: Progress) -> Image:
        """A slice for each centre near the present one. The first axis is in columns."""
        plain = self._plain
        measured, views = _measured(plain), self._integrals(self.values["stripes"])
        shift = self.tilt * Sinograms.of(self.image).heights[self.row]  # from the middle row's
        centres = measured["center"] + _SWEEP
        centres = centres[(centres + shift >= 0) & (centres + shift <= views.shape[-1] - 1)]
        shared = {name: self.values[name] for name in ("source_distance", "detector_distance")}
        angles, slices = self.values["angles"], []
        if angles is None and not (views.scan and views.scan.angles is not None):
            angles = dict(zip(("start", "last"), measured["angle_range"], strict=True))
        for done, centre in enumerate(centres.tolist()):
            progress(done / len(centres))
            made = reconstruct(
                views, angles, center=centre + shift, values="line integrals", **shared
            )
            slices.append(made.data)
        place = (0.5, *plain.scale), (centres[0], *plain.translate), (None, *plain.units)
        return Image(np.array(slices), "QYX", *place, provenance=made.provenance)

    def stripes(self, progress: Progress) -> Image:
        """What the stripe filter subtracts from the row's line integrals."""
        kept, cleaned = self._integrals("none"), self._integrals(self.values["stripes"])
        return replace(kept, data=kept.data - cleaned.data)

    @cached_property
    def _plain(self) -> Image:
        return self._slice(None, **self._without_denoising)[0]

    @property
    def _without_denoising(self) -> dict[str, Any]:
        """The iterative method denoises by its nature, so FBP stands in for it."""
        method = build_method(self.values["method"], METHODS)
        if not isinstance(method, FBP | POCS):
            method = FBP(getattr(method, "filter", "ramp"))
        return {"denoise": False, "method": method}

    def _slice(self, progress: Progress | None, **changes: Any) -> tuple[Image, float]:
        settings = {**self.values, **changes, "rows": [self.row, self.row + 1]}
        lazy = replace(self.image, data=as_lazy(self.image.data))  # Estimates are timed apart.
        result, start = process(lazy, progress=progress, **settings), time.perf_counter()
        plane = np.asarray(result.data).reshape(result.shape[-2:])
        place = result.scale[-2:], result.translate[-2:], result.units[-2:]
        return Image(plane, "YX", *place, provenance=result.provenance), time.perf_counter() - start

    def _integrals(self, stripes: Any) -> Image:
        scan = Sinograms.of(self.image, [self.row, self.row + 1])
        if "open_beam" in _measured(self._plain):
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


def _measured(result: Image) -> dict[str, Any]:
    return description_of(process).step_in(result)["measured"]
