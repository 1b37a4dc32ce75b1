"""The progress of an operation that works in stages."""

from burnish.core.progress import Progress, ProgressCallback


def stage(progress: ProgressCallback | None, start: float, stop: float) -> Progress:
    """The tick of a stage that covers this share of an operation."""

    def tick(share: float) -> None:
        if progress:
            progress(round(1000 * (start + share * (stop - start))), 1000)

    return Progress(tick)


def as_progress(
    progress: ProgressCallback | None, start: float, stop: float
) -> ProgressCallback | None:
    """The same, for a stage that reports `(done, total)`."""
    tick = stage(progress, start, stop)
    return progress and (lambda done, total: tick(done / total))
