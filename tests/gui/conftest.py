"""These tests open real windows. They fail, and never skip, where there is no screen."""

import napari
import pytest


@pytest.fixture
def viewer(qtbot):
    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def open_widget(viewer):
    return lambda title: viewer.window.add_plugin_dock_widget("napari-burnish", title)[1]


@pytest.fixture
def press_run(qtbot):
    """Click a widget's button, wait for the end, and return what the widget then says."""

    def press(widget):
        widget.panel.run_button.native.click()
        qtbot.waitUntil(lambda: widget.panel.job is None, timeout=120_000)
        return widget.panel.status.text()

    return press
