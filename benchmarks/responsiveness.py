"""How the window feels: opening a widget, the first preview, and the longest freeze.

It needs a screen.
"""

import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from common import print_table
from qtpy.QtWidgets import QApplication

import burnish
from burnish import samples


def wait(busy):
    """Run the event loop while `busy()`, and return its longest turn."""
    longest = 0
    while busy():
        start = time.perf_counter()
        QApplication.processEvents()
        longest = max(longest, time.perf_counter() - start)
        time.sleep(0.001)
    return longest


def row(viewer, title, name, pixels):
    """In milliseconds."""
    viewer.add_image(pixels, contrast_limits=(0, 255))
    start = time.perf_counter()
    widget = viewer.window.add_plugin_dock_widget("napari-burnish", title)[1]
    opening, preview, firsts, freezes = time.perf_counter() - start, widget.preview, [], []
    if title == "Deconvolve":
        widget.control("psf").value = viewer.add_image(
            np.outer(*[np.hanning(11)] * 2), visible=False
        )
    preview.switch.setChecked(True)
    wait(lambda: preview.latest.busy)
    for strength in np.linspace(1.1, 1.9, 9):
        shown, start = preview.canvas.layer.data, time.perf_counter()
        if title in ("Denoise", "Despeckle"):
            widget.control("strength").value = strength
        else:
            widget.control("noise").value = str(8 * strength)
        freezes.append(wait(lambda shown=shown: preview.canvas.layer.data is shown))
        firsts.append(time.perf_counter() - start)
        freezes.append(wait(lambda: preview.latest.busy))
    viewer.window.remove_dock_widget(widget)
    viewer.layers.clear()
    return title, name, *(round(1000 * t) for t in (opening, np.median(firsts), max(freezes)))


def large_file(path, plane):
    """10 GB, as File > Open gives it. Only the planes that are looked at are written."""
    np.lib.format.open_memmap(path, "w+", "f4", (10_000, *plane.shape))[4990:5010] = plane
    return burnish.read(path).data


if __name__ == "__main__":
    window = napari.Viewer()
    retina = samples.noisy_retina()[0][0]
    scan = np.pad(samples.ultrasound_loop()[0][0][0, 150:300, 140:340], 200, "reflect")[:512, :512]
    header = ["widget", "layer", "opens, ms", "first preview, ms", "longest freeze, ms"]
    with tempfile.TemporaryDirectory() as scratch:
        cases = [
            ("Denoise", "512 x 512", retina),
            ("Despeckle", "512 x 512, all tissue", scan),
            ("Deconvolve", "512 x 512", retina),
            ("Upscale", "512 x 512", retina),
            ("Denoise", "10 GB file", large_file(Path(scratch) / "large.npy", retina)),
        ]
        print_table(header, (row(window, *case) for case in cases))
