"""Every operation through its function, its widget and its command, at four sizes.

It needs a screen. The command's time includes its start-up, and reading and writing npy files.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import napari
import numpy as np
from common import print_table, timed
from qtpy.QtCore import QEventLoop
from skimage import data

import burnish
from burnish.gui.toolboxes import open_widget
from burnish.operations.shared.catalogue import operation_named

SHAPES = [(128, 128), (512, 512), (4096, 4096), (200, 256, 256)]
CASES = {
    "denoise": ("Denoise", {}),
    "despeckle": ("Despeckle", {}),
    "deconvolve": ("Deconvolve", {"psf": np.outer(*[np.hanning(11)] * 2), "quality": "fast"}),
    "reconstruct": ("Reconstruct CT", {}),
    "upscale": ("Upscale", {"quality": "fast"}),
    "inpaint": ("Inpaint", {}),
    "segment": ("Segment", {}),
    "edges": ("Find edges", {}),
    "regions": ("Find regions", {}),
    "eigenimages": ("Eigenimages", {}),
    "wavelet_bands": ("Wavelet bands", {}),
    "add_noise": ("Add noise", {"noise": 5, "seed": 0}),
    "downsample": ("Downsample", {}),
}


def pixels_for(name, shape):
    """Noisy coins, or the counts behind a cylinder."""
    if name == "reconstruct":
        chords = np.sqrt(np.maximum(1 - np.linspace(-1.3, 1.3, shape[-1]) ** 2, 0))
        return np.random.default_rng(0).poisson(1000 * np.exp(-chords), shape).astype("u2")
    coins = np.pad(data.coins(), (0, 4096), "symmetric")[: shape[-2], : shape[-1]]
    return np.random.default_rng(0).normal(coins, 15, shape).astype("f4")


def press(widget):
    """Click, and idle in Qt's event loop as a real window does, until the run has ended."""
    widget.panel.run_button.native.click()
    while widget.panel.job:
        QEventLoop().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def through_widget(viewer, title, pixels, values):
    """From the click to the new layer."""
    viewer.add_image(pixels)
    widget = open_widget(viewer, title)
    for name, value in values.items():
        add = viewer.add_image if name == "psf" else viewer.add_labels
        widget.control(name).value = add(value) if np.ndim(value) else str(value)
    QEventLoop().processEvents()  # The source is drawn first.
    _, took = timed(lambda: press(widget))
    if not widget.result_bar.results:
        raise SystemExit(widget.panel.status.text())
    viewer.window.remove_dock_widget("all")
    viewer.layers.clear()
    return took


def through_command(name, pixels, values, folder):
    """From the shell to the saved file."""
    flags = []
    for key, value in {"in": pixels, **values}.items():
        if np.ndim(value):
            np.save(folder / f"{key}.npy", value)
        flags += [f"--{key}", str(folder / f"{key}.npy" if np.ndim(value) else value)]
    command = [
        sys.executable,
        "-m",
        "burnish",
        name.replace("_", "-"),
        *flags[1:],
        folder / "out.npy",
        "--overwrite",
    ]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))[1]


def cells(viewer, name, folder):
    """Seconds as function / widget / command, for each shape."""
    (title, values), function = (
        CASES[name],
        operation_named(name.replace("reconstruct", "ct.process")),
    )
    for shape in SHAPES:
        if name == "eigenimages" and len(shape) == 2:
            yield ""
            continue
        pixels = pixels_for(name, shape)
        if name == "inpaint":
            values = {"damaged": np.zeros(shape[-2:], np.uint8)}
            values["damaged"][60:63] = 1
        if shape == SHAPES[0]:
            function(pixels, **values)  # compiles
        _, took = timed(lambda pixels=pixels, values=values: function(pixels, **values))
        times = (
            took,
            through_widget(viewer, title, pixels, values),
            through_command(name, pixels, values, folder),
        )
        yield " / ".join(f"{each:.2f}" if each < 10 else f"{each:.1f}" for each in times)


if __name__ == "__main__":
    warnings.simplefilter("ignore", burnish.BurnishWarning)
    window = napari.Viewer()
    with tempfile.TemporaryDirectory() as scratch:
        rows = ((name, *cells(window, name, Path(scratch))) for name in sys.argv[1:] or CASES)
        print_table(["seconds", *(" x ".join(map(str, shape)) for shape in SHAPES)], rows)
