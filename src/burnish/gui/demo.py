"""`python -m burnish.gui.demo` opens napari with a noisy sample and the Denoise widget."""

from typing import Any

import napari


def open_demo(viewer: napari.Viewer) -> Any:
    """Add the sample and the widget, and return the widget."""
    viewer.open_sample("napari-burnish", "retina")
    return viewer.window.add_plugin_dock_widget("napari-burnish", "Denoise")[1]


if __name__ == "__main__":
    open_demo(napari.Viewer())
    napari.run()
