"""One count of progress for all threads, and one way for all of them to stop."""

import threading
from collections.abc import Callable

from burnish.core.errors import Cancelled
from burnish.core.progress import Progress, ProgressCallback

_STEPS = 100  # of each block


class Tally:
    """Adds up the progress of blocks. The callback never runs in two threads at once."""

    def __init__(self, blocks: int, progress: ProgressCallback | None) -> None:
        self._progress, self._done, self._total = progress, 0, blocks * _STEPS
        self._lock, self._stopped = threading.Lock(), False

    def __reduce__(self) -> tuple[Callable[..., "Tally"], tuple[int, None]]:
        return Tally, (0, None)  # A callback means nothing in another process.

    def stop(self) -> None:
        """Make every block raise `Cancelled` at its next tick."""
        self._stopped = True

    def new_block(self) -> Progress:
        """The tick for one block."""
        counted = 0

        def tick(share: float) -> None:
            nonlocal counted
            if self._stopped:
                raise Cancelled
            if self._progress is not None:
                with self._lock:
                    steps = max(int(share * _STEPS), counted)
                    self._done, counted = min(self._done + steps - counted, self._total), steps
                    self._progress(self._done, self._total)

        return Progress(tick)
