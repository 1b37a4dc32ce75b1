"""Values into the type that a file stores, and a report of what rounding and clipping lost."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from burnish.core.errors import warn
from burnish.core.words import number_text

# Overshoot and noise move the mean pixel far less than this when clipped. Hounsfield units in an
# unsigned type move it more.
_MAX_MEAN_CLIPPING = 0.05  # of the values' span


class ValueSummary(NamedTuple):
    """The values of some blocks, before they were converted."""

    pixels: int
    low: float
    high: float
    """Like `low`, among the finite values."""
    whole: bool
    """All are whole numbers."""
    not_finite: int
    clipped: int
    clipped_sum: float
    """The sum of what clipping took off."""


def convert(block: NDArray[Any], dtype: np.dtype[Any]) -> tuple[NDArray[Any], ValueSummary]:
    """A block in another type. It is rounded and clipped, and never wraps."""
    block = block.view(np.uint8) if block.dtype == bool else block
    finite = np.isfinite(block)
    values = block if finite.all() else block[finite]
    low, high = (values.min().item(), values.max().item()) if values.size else (math.inf, -math.inf)
    whole = block.dtype.kind != "f" or bool((np.rint(values) == values).all())
    summary = ValueSummary(block.size, low, high, whole, block.size - values.size, 0, 0.0)
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    minimum, maximum = float(limits.min), float(limits.max)
    if dtype.kind != "f" and block.dtype.kind == "f":
        maximum = math.floor(
            np.nextafter(maximum + 1, 0)
        )  # No float is the largest 64-bit integer.
        block = np.rint(np.nan_to_num(block.astype(float), posinf=maximum, neginf=minimum))
    if low < minimum or high > maximum:
        inside = np.where(np.isfinite(block), np.clip(block.astype(float), minimum, maximum), block)
        excess = np.abs(inside[finite] - block[finite])
        summary = summary._replace(
            clipped=int(np.count_nonzero(excess)), clipped_sum=float(excess.sum())
        )
        block = inside
    return block.astype(dtype, copy=False), summary


def combine(summaries: Iterable[ValueSummary]) -> ValueSummary:
    """The summary of all the blocks."""
    pixels, low, high, whole, not_finite, clipped, clipped_sum = zip(*summaries, strict=True)
    return ValueSummary(
        sum(pixels),
        min(low),
        max(high),
        all(whole),
        sum(not_finite),
        sum(clipped),
        sum(clipped_sum),
    )


def check_losses(summary: ValueSummary, dtype: np.dtype[Any], *, asked: bool, exact: bool) -> None:
    """Report what was clipped. Refuse values that do not fit, unless their type was `asked` for."""
    span = f"from {number_text(summary.low, 6)} to {number_text(summary.high, 6)}"
    if exact and summary.clipped:
        raise ValueError(
            f"The values run {span}, which does not fit {dtype}. Choose another dtype or format."
        )
    if dtype.kind != "f" and summary.not_finite:
        problem = f"{summary.not_finite:,} pixels are NaN or infinite, which {dtype} cannot hold."
        if not asked:
            raise ValueError(f"{problem} Write a TIFF, or ask for this dtype to store NaN as 0.")
        warn(f"{problem} They were stored as 0 or clipped.")
    if not summary.clipped:
        return
    if not asked and summary.clipped_sum / summary.pixels > _MAX_MEAN_CLIPPING * (
        summary.high - summary.low
    ):
        raise ValueError(
            f"The values run {span}, which does not fit {dtype}. "
            "Write a TIFF, or ask for this dtype to clip them."
        )
    warn(f"{summary.clipped:,} pixels were clipped to fit {dtype}: the values ran {span}.")
