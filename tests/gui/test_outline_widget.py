"""The Outline widget, worked with the mouse."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

import burnish

ROWS, COLUMNS = np.mgrid[:96, :160]
LEFT, RIGHT, FAR = (np.hypot(ROWS - 48, COLUMNS - at) < 18 for at in (32, 64, 125))
SCAN = np.random.default_rng(0).normal(np.where(LEFT | RIGHT | FAR, 40, 100), 8)


@pytest.fixture
def mouse(viewer, qtbot):
    """Press at the first pixel, drag through the others, release, and wait for the outline."""
    canvas = viewer.window._qt_viewer.canvas

    def use(widget, *pixels, shift=False):
        keys = Qt.KeyboardModifier.ShiftModifier if shift else Qt.KeyboardModifier.NoModifier
        left, none, kinds = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, QEvent.Type
        events = [
            (kinds.MouseButtonPress, pixels[0], left, left),
            *((kinds.MouseMove, pixel, none, left) for pixel in pixels[1:]),
            (kinds.MouseButtonRelease, pixels[-1], left, none),
        ]
        layer, camera = widget.source.value, viewer.scene.camera
        for kind, pixel, button, held in events:
            world = layer.data_to_world((0,) * (layer.ndim - 2) + pixel)[-2:]
            offset = np.subtract(world, camera.center[-2:]) * camera.zoom
            at = QPointF(*(offset[::-1] + np.divide(canvas.view.size, 2)))
            QApplication.sendEvent(canvas.native, QMouseEvent(kind, at, at, button, held, keys))
            qtbot.wait(30)
        settled(qtbot, widget)

    return use


def settled(qtbot, widget):
    qtbot.waitUntil(lambda: not widget.first_look.busy and widget.panel.job is None, timeout=60_000)


def agrees(found, truth):
    return (found != truth).sum() < 0.12 * truth.sum()


def test_clicks_and_strokes_outline_correct_and_replay(viewer, open_widget, mouse, qtbot):
    source = viewer.add_image(SCAN, name="scan", scale=(0.5, 0.5), translate=(7, -3))
    widget = open_widget("Outline")
    qtbot.wait(100)
    mouse(widget, (48, 30))
    labels = viewer.layers["scan outline"]
    assert agrees(labels.data == 1, LEFT | RIGHT)
    assert_array_equal(labels.extent.world, source.extent.world)

    centre = viewer.scene.camera.center
    mouse(widget, (40, 66), (48, 66), (56, 66), shift=True)
    assert agrees(labels.data == 1, LEFT)
    assert viewer.scene.camera.center == centre

    widget.new_button.native.click()
    mouse(widget, (48, 125))
    assert agrees(labels.data == 2, FAR)
    assert_array_equal(burnish.Recipe.of(labels).run(source).data, labels.data)

    for _ in range(2):
        widget.undo_button.native.click()
    settled(qtbot, widget)
    assert agrees(labels.data > 0, LEFT | RIGHT)
    widget.finish_button.native.click()
    assert list(viewer.layers) == [source, labels]


def test_it_follows_a_loop_and_leaves_the_mouse_to_other_tools(viewer, open_widget, mouse, qtbot):
    loop = viewer.add_image(np.stack([np.roll(SCAN, 2 * frame, 0) for frame in range(5)]))
    widget = open_widget("Outline")
    qtbot.wait(100)
    mouse(widget, (52, 125))
    assert all(agrees(it > 0, np.roll(FAR, 2 * i, 0)) for i, it in enumerate(widget.labels.data))
    widget.follow.value = False
    settled(qtbot, widget)
    assert widget.labels.data.any((1, 2)).sum() == 1

    widget.tool.value = "Pan"
    mouse(widget, (48, 30))
    widget.tool.value = "Inside"
    viewer.add_points(ndim=3).mode = "add"
    mouse(widget, (48, 30))
    assert len(widget.marks) == 1

    widget.labels.paint((0, 5, 5), 9)
    assert not widget.marks
    viewer.layers.remove(loop)
    viewer.window.remove_dock_widget(widget)
    assert widget._on_press not in viewer.mouse_drag_callbacks
