"""Run, Cancel, a progress bar and a line of status."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from magicgui import widgets
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from burnish.core.progress import Progress
from burnish.gui.job import Job
from burnish.gui.text import StatusText, error_text

_POLL_MILLISECONDS = 20
_REDRAW_SECONDS = 0.25  # Without a GPU, redrawing the bar more often slows the work.


class Task(NamedTuple):
    """One run of a widget."""

    work: Callable[[Progress], Any]
    """Runs in a background thread."""
    deliver: Callable[[Any], str]
    """Takes the work's result on the GUI thread, and says what came of it."""


def in_turn(tasks: Sequence[Task]) -> Task:
    """One task that does several, delivers when all are done, and says nothing twice."""

    def work(progress: Progress) -> list[Any]:
        return [task.work(progress.step(done, len(tasks))) for done, task in enumerate(tasks)]

    def deliver(outcomes: list[Any]) -> str:
        reports = [task.deliver(each) for task, each in zip(tasks, outcomes, strict=True)]
        return "\n".join(dict.fromkeys(reports))

    return Task(work, deliver)


class RunPanel(QWidget):
    """Runs the task that `prepare` returns, one at a time."""

    def __init__(self, title: str, prepare: Callable[[], Task]) -> None:
        super().__init__()
        self.job: Job | None = None
        self.run_button = widgets.PushButton(text=title)
        self.cancel_button = widgets.PushButton(text="Cancel", tooltip="Stop the work.")
        self.bar, self.status = QProgressBar(), StatusText()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        for button in (self.run_button, self.cancel_button):
            button.native.clicked.connect(self._take_focus)
        self.run_button.changed.connect(lambda: self.start(prepare))
        self.cancel_button.changed.connect(self.cancel)

        buttons, column = QHBoxLayout(), QVBoxLayout(self)
        buttons.addWidget(self.run_button.native, 2)
        buttons.addWidget(self.cancel_button.native, 1)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(buttons)
        column.addWidget(self.bar)
        column.addWidget(self.status)
        self._set_job(None)

    def say(self, text: str) -> None:
        """Show a sentence."""
        self.status.setText(text)

    def start(self, prepare: Callable[[], Task]) -> None:
        """Run a task, unless one is running."""
        if self.job is not None:
            return
        try:
            self._task = prepare()
        except Exception as error:
            self.say(error_text(error))
            return
        self._started, job = time.perf_counter(), Job(self._task.work)
        self._home, self._drawn = self._outermost(), 0.0
        self.destroyed.connect(job.cancel)
        self._set_job(job)
        self._timer.start(_POLL_MILLISECONDS)
        self._poll()

    def cancel(self) -> None:
        """Stop the work, and drop whatever it still returns."""
        if self.job is not None:
            self.job.cancel()
            self._end("Cancelled.")

    def _poll(self) -> None:
        if (job := self.job) is None:
            return
        if self._outermost() is not self._home:  # napari closes a dock by orphaning its widget.
            self.cancel()
            return
        if not job.outcome.done():
            if time.perf_counter() > self._drawn + _REDRAW_SECONDS:
                self._drawn = time.perf_counter()
                self.bar.setValue(round(100 * job.share))
            self.say("\n".join([job.notice or "Working…", *job.warnings]))
            return
        self._timer.stop()  # Adding a layer can run the event loop.
        try:
            report = self._task.deliver(job.outcome.result())
            report += f" It took {time.perf_counter() - self._started:.1f} s."
        except Exception as error:
            report = error_text(error)
        self._end("\n".join([report, *job.warnings]))

    def _take_focus(self) -> None:
        """Qt passes the focus of a disabled button on to a text box, which swallows shortcuts."""
        self.setFocus()

    def _outermost(self) -> QWidget:
        widget: QWidget = self
        while parent := widget.parentWidget():
            widget = parent
        return widget

    def _end(self, report: str) -> None:
        self._timer.stop()
        del self._task, self._home
        self._set_job(None)
        self.say(report)

    def _set_job(self, job: Job | None) -> None:
        self.job = job
        self.run_button.enabled, self.cancel_button.enabled = job is None, job is not None
        self.bar.setVisible(job is not None)
