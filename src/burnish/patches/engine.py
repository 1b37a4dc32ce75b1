"""One pass of the engine over a canvas, in pieces short enough to cancel between."""

from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.canvas import Canvas
from burnish.patches.matching import Search, match, references
from burnish.patches.shrinkage import Aggregate, Shrinkage

_BATCHES_A_TICK = 128


class Channel(NamedTuple):
    """Flat arrays that are filtered with the same groups as their fellows."""

    noisy: Floats
    guide: Floats
    """The image whose principal components are used. It may be `noisy` itself."""
    variance: Floats
    """The noise variance of the patch whose top left corner is at each pixel."""


def filter_groups(
    canvas: Canvas,
    matched_on: Floats,
    channels: Sequence[Channel],
    search: Search,
    shrinkage: Shrinkage,
    progress: Progress,
) -> list[Floats]:
    """Group the patches that look alike in `matched_on`, shrink each group, and average."""
    wanted = references(canvas, search)
    sums = [Aggregate(canvas, search, shrinkage) for _ in channels]
    for start in range(0, len(wanted), _BATCHES_A_TICK):
        progress(start / len(wanted))
        groups = match(matched_on, canvas, search, wanted[start : start + _BATCHES_A_TICK])
        for total, channel in zip(sums, channels, strict=True):
            total.add(groups, channel.noisy, channel.guide, channel.variance)
    return [total.mean() for total in sums]
