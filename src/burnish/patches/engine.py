"""One pass of patch filtering, in short chunks so that it can report progress and be cancelled."""

from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.patches.canvas import Canvas
from burnish.patches.matching import Matcher, Search, references
from burnish.patches.shrinkage import Aggregate, Shrinkage

_BATCHES_PER_CHUNK = 512


class GuidedImage(NamedTuple):
    """An image to filter, with its guide and its noise. All are flat arrays on one canvas."""

    noisy: Floats
    guide: Floats
    """The image whose principal components are used. It may be `noisy` itself."""
    variance: Floats
    """The noise variance of the patch whose top left corner is at each pixel."""


def filter_groups(
    canvas: Canvas,
    matched_on: Floats,
    images: Sequence[GuidedImage],
    search: Search,
    shrinkage: Shrinkage,
    progress: Progress,
) -> list[Floats]:
    """Group the patches that are similar in `matched_on`, shrink each group, and average."""
    wanted, match = references(canvas, search), Matcher(matched_on, canvas, search)
    sums = [Aggregate(canvas, search, shrinkage) for _ in images]
    for start in range(0, len(wanted), _BATCHES_PER_CHUNK):
        progress(start / len(wanted))
        groups = match(wanted[start : start + _BATCHES_PER_CHUNK])
        for total, image in zip(sums, images, strict=True):
            total.add(groups, image.noisy, image.guide, image.variance)
    return [total.mean() for total in sums]
