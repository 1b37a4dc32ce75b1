"""How far some work has come, and the way to cancel it."""

import threading
from collections.abc import Callable

from burnish.core.errors import Cancelled

_TOTAL = 10_000  # What users' callbacks count up to: fine enough for a job of some hours.


class Progress:
    """Call it with the share of the work that is done. It raises `Cancelled` to stop the work.

    It never moves backwards, and its listener never runs in two threads at once.

    Examples
    --------
    >>> progress = Progress(print)
    >>> progress.part(0.5, 1)(0.5)
    0.75
    """

    def __init__(self, listener: Callable[[float], object] | None = None) -> None:
        self._listener, self._lock = listener, threading.RLock()
        self._done = self._done_alongside = 0.0
        self._stopped = False

    @classmethod
    def of(cls, callback: ProgressCallback | None, total: int = _TOTAL) -> Progress:
        """A new count from 0, for a `progress` argument. A user's callback counts to `total`."""
        if callback is None or isinstance(callback, Progress):
            return cls(callback)
        return cls(lambda share: callback(round(share * total), total))

    def __call__(self, share: float) -> None:
        """Report a share from 0 to 1. Report 0 to do no more than let the work be cancelled."""
        if self._stopped:
            raise Cancelled
        if self._listener is not None:
            with self._lock:
                self._done = min(max(share, self._done), 1)
                self._listener(self._done)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Progress, ()  # A listener means nothing in another process.

    def part(self, start: float, stop: float) -> Progress:
        """The progress of a stage that runs from one share of the work to another."""
        return Progress(lambda share: self(start + share * (stop - start)))

    def step(self, index: int, count: int) -> Progress:
        """The progress of one of `count` equal stages."""
        return self.part(index / count, (index + 1) / count)

    def alongside(self, count: int) -> Progress:
        """The progress of one of `count` equal parts that run side by side, in any order."""
        counted = 0.0

        def add(share: float) -> None:
            nonlocal counted
            with self._lock:
                self._done_alongside += (share - counted) / count
                counted = share
                self(self._done_alongside)

        return Progress(add)

    def stop(self) -> None:
        """Make every part raise `Cancelled` at its next report."""
        self._stopped = True


ProgressCallback = Callable[[int, int], object] | Progress
"""What public functions take: it receives `(done, total)`, and cancels by raising `Cancelled`."""
