"""These tests open real windows. They fail, and never skip, where there is no screen."""

import napari
import pytest
from qtpy.QtWidgets import QFileDialog

from burnish.gui import toolboxes


@pytest.fixture
def viewer(qtbot):
    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def open_widget(viewer):
    return lambda title: toolboxes.open_widget(viewer, title)


@pytest.fixture
def answer_dialog(monkeypatch, tmp_path):
    def answer(name):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        return tmp_path / name

    return answer


@pytest.fixture
def press_run(qtbot):
    """Click a widget's button, wait for the end, and return what the widget then says."""

    def press(widget):
        widget.panel.run_button.native.click()
        qtbot.waitUntil(lambda: widget.panel.job is None, timeout=120_000)
        return widget.panel.status.text()

    return press
