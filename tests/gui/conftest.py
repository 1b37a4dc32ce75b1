"""These tests open real windows. They fail, and never skip, where there is no screen."""

from pathlib import Path

import napari
import pytest
from qtpy.QtWidgets import QFileDialog

from burnish.gui import toolboxes


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows on one screen take each other's focus, so one process opens them all."""
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.xdist_group("screen"))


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
