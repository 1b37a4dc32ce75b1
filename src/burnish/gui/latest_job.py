"""Background work of which only the newest request matters."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, QTimer

from burnish.gui.job import Job
from burnish.gui.run_panel import Task
from burnish.gui.text import error_text

_POLL_MILLISECONDS = 5


class LatestJob(QObject):
    """Runs the task that `prepare` gives, soon after `ask`. Asking again drops the one before."""

    def __init__(
        self, parent: QObject, prepare: Callable[[], Task], say: Callable[[str], Any], delay: int
    ) -> None:
        super().__init__(parent)
        self._prepare, self._say, self._running = prepare, say, _Running()
        self._wait, self._timer = QTimer(self), QTimer(self)
        self._wait.setSingleShot(True)
        self._wait.setInterval(delay)
        self._wait.timeout.connect(self._begin)
        self._timer.timeout.connect(self._poll)
        self.destroyed.connect(self._running.drop)

    @property
    def busy(self) -> bool:
        """Whether an answer is still to come."""
        return self._wait.isActive() or self._running.job is not None

    def ask(self) -> None:
        """Start over, once the user has paused for `delay` milliseconds."""
        self.stop()
        self._wait.start()

    def stop(self) -> None:
        """Drop what is waiting or running."""
        self._wait.stop()
        self._timer.stop()
        self._running.drop()

    def start(self, task: Task) -> None:
        """Run a task now. A task's `deliver` may start the next."""
        self.stop()
        self._running.job, self._running.task = Job(task.work), task
        self._timer.start(_POLL_MILLISECONDS)

    def _begin(self) -> None:
        try:
            self.start(self._prepare())
        except Exception as error:
            self._say(error_text(error))

    def _poll(self) -> None:
        job, task = self._running.job, self._running.task
        if job is None or task is None:
            return
        if job.outcome.done():
            self.stop()
            try:
                self._say(task.deliver(job.outcome.result()))
            except Exception as error:
                self._say(error_text(error))
        elif job.notice:
            self._say(job.notice)


class _Running:
    """Apart from the QObject, so that it can still be dropped as that is destroyed."""

    job: Job | None = None
    task: Task | None = None

    def drop(self) -> None:
        if self.job is not None:
            self.job.cancel()
        self.job = self.task = None
