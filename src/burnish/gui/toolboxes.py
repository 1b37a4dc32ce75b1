"""Two menu entries that gather the rarer widgets, since napari's plugin menu has no submenus."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import napari
from qtpy.QtWidgets import QComboBox, QVBoxLayout, QWidget

from burnish.gui import plain_widgets
from burnish.gui.compare_widget import CompareWidget
from burnish.gui.medical.widget import TITLE, MedicalViewWidget


class Toolbox(QWidget):
    """One of several widgets, chosen from a menu. Each is built when it is first chosen."""

    tools: ClassVar[Mapping[str, Callable[[napari.Viewer], QWidget]]]

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer, self._built = napari_viewer, dict[str, QWidget]()
        self.menu, self._column = QComboBox(), QVBoxLayout(self)
        self.menu.addItems(self.tools)
        self.menu.setToolTip("The tool to use.")
        self.menu.currentTextChanged.connect(self.open)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self.menu)
        self._column.addStretch()
        self.open(self.menu.currentText())

    def open(self, title: str) -> QWidget:
        """Show a tool, and return it."""
        if title not in self._built:
            self._built[title] = self.tools[title](self._viewer)
            self._column.insertWidget(1, self._built[title], 1)
        for name, widget in self._built.items():
            widget.setVisible(name == title)
        self.menu.setCurrentText(title)
        return self._built[title]


class MoreTools(Toolbox):
    """For jobs that come up now and then."""

    tools: ClassVar = {
        "Inpaint": plain_widgets.InpaintWidget,
        "Even slices": plain_widgets.even_slices,
        "Find edges": plain_widgets.edges,
        "Find regions": plain_widgets.regions,
        TITLE: MedicalViewWidget,
    }


class Experiments(Toolbox):
    """For testing a method on an image whose truth is known, and for looking inside one."""

    tools: ClassVar = {
        "Compare": CompareWidget,
        "Add noise": plain_widgets.AddNoiseWidget,
        "Downsample": plain_widgets.downsample,
        "Eigenimages": plain_widgets.eigenimages,
        "Wavelet bands": plain_widgets.wavelet_bands,
    }


TOOLBOXES = {"More tools": MoreTools, "Experiments": Experiments}


def open_widget(viewer: napari.Viewer, title: str) -> Any:
    """Dock and return any of Burnish's widgets, whether it is in the menu or in a toolbox."""
    entry = next((name for name, box in TOOLBOXES.items() if title in box.tools), title)
    widget = viewer.window.add_plugin_dock_widget("napari-burnish", entry)[1]
    return widget if entry == title else widget.open(title)
