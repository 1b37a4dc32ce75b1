"""Take the manual's screenshots, of our own samples in a real window."""

import time
from pathlib import Path

import napari
from PIL import Image
from qtpy.QtWidgets import QApplication


def shoot(viewer, sample, title, name, act):
    """Open a sample and a widget, act, wait for the work, and save the window."""
    viewer.open_sample("napari-burnish", sample)
    widget = viewer.window.add_plugin_dock_widget("napari-burnish", title)[1]
    act(widget)
    start = time.perf_counter()
    while widget.panel.job or widget.preview.latest.busy or time.perf_counter() < start + 2:
        QApplication.processEvents()
        time.sleep(0.005)
    window = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
    window.save(Path(__file__).with_name("pictures") / name, quality=88)
    viewer.window.remove_dock_widget(widget)
    viewer.layers.clear()


def split_preview(widget):
    """With the noise that was measured."""
    widget.preview.buttons["Split"].click()
    widget.measure_button.native.click()


def press_run(widget):
    """With the defaults."""
    widget.panel.run_button.native.click()


if __name__ == "__main__":
    window = napari.Viewer()
    window.window.resize(1366, 740)
    shoot(window, "ultrasound", "Despeckle", "despeckle.jpg", split_preview)
    shoot(
        window,
        "projections",
        "Reconstruct CT",
        "ct.jpg",
        lambda it: it.buttons["Try row"].native.click(),
    )
    shoot(window, "nuclei", "Segment", "segment.jpg", press_run)
    shoot(window, "fundus", "Segment", "vessels.jpg", press_run)
