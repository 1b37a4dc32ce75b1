"""Work in a background thread. It knows nothing of Qt: a widget polls it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from burnish.core.errors import Cancelled, warnings_to
from burnish.core.progress import Progress


class Job:
    """Runs `work(progress)` at once. Its `outcome` ends with the result or the exception."""

    def __init__(self, work: Callable[[Progress], Any]) -> None:
        self.outcome: Future[Any] = Future()
        self.share = 0.0
        """How much is done, from 0 to 1."""
        self.notice = ""
        """Why there is no progress just now."""
        self.warnings: list[str] = []
        self.cancelled = False
        threading.Thread(target=self._run, args=(work,), name="burnish job").start()

    def cancel(self) -> None:
        """Stop the work at its next report of progress."""
        self.cancelled = True

    def _hear(self, share: float) -> None:
        if self.cancelled or not threading.main_thread().is_alive():
            raise Cancelled
        if share > self.share:
            self.notice = ""
        self.share = share

    def _run(self, work: Callable[[Progress], Any]) -> None:
        listener = _Notices(self)
        logging.getLogger("burnish").addHandler(listener)
        try:
            with warnings_to(self.warnings.append):
                self.outcome.set_result(work(Progress(self._hear)))
        except Exception as error:
            self.outcome.set_exception(error)
        finally:
            logging.getLogger("burnish").removeHandler(listener)


class _Notices(logging.Handler):
    def __init__(self, job: Job) -> None:
        super().__init__(logging.WARNING)
        self._job = job

    def emit(self, record: logging.LogRecord) -> None:
        self._job.notice = record.getMessage()
