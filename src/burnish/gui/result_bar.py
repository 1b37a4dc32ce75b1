"""The buttons beside a result: before and after, and Save."""

import itertools
import re
from collections.abc import Sequence

import napari
from napari.layers import Layer
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from burnish import io
from burnish.gui.dialogs import save_as
from burnish.gui.files.writer import merged
from burnish.gui.results import FLIP_KEY, flip_results, is_in_place
from burnish.gui.run_panel import RunPanel, Task
from burnish.io import formats


class ResultBar(QWidget):
    """Hidden until there is a result.

    napari's own Save offers its own TIFF writer first, which drops the scale. Hence this button.
    """

    def __init__(self, viewer: napari.Viewer, panel: RunPanel) -> None:
        super().__init__()
        self._viewer, self.results = viewer, list[Layer]()
        self.flip_button = QPushButton(f"Before / after ({FLIP_KEY})")
        self.flip_button.setToolTip(f"Flip between the source and the result, or press {FLIP_KEY}.")
        self.flip_button.clicked.connect(lambda: flip_results(viewer, self.results))
        self.save_button = QPushButton("Save…")
        self.save_button.setToolTip("Save the result with its scale, its channels and its steps.")
        self.save_button.clicked.connect(lambda: panel.start(self._prepare_saving))
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.flip_button, 2)
        row.addWidget(self.save_button, 1)
        viewer.layers.events.removed.connect(self._drop_removed)
        self.hide()

    def offer(self, results: Sequence[Layer]) -> None:
        """Serve the layers of one run, which are the channels of one image."""
        self.results = list(results)
        self.flip_button.setVisible(any(map(is_in_place, results)))
        self.setVisible(bool(results))

    def _drop_removed(self) -> None:
        self.offer([each for each in self.results if each in self._viewer.layers])

    def _prepare_saving(self) -> Task:
        image = merged([each.as_layer_data_tuple() for each in self.results])
        ending = ".nii.gz" if image.is_oriented else ".tif"
        written = [form for form in formats.declared() if form.written_endings]
        written.sort(key=lambda form: ending not in form.written_endings)
        kinds = ";;".join(f"{it.title} (*{' *'.join(it.written_endings)})" for it in written)
        chosen = save_as(self, _file_name(self.results) + ending, kinds)
        if chosen is None:
            raise ValueError("Nothing was saved.")
        path = chosen if formats.ending_of(chosen) else chosen.with_name(chosen.name + ending)
        was_asked = path == chosen  # The dialog asks only about replacing the name that was typed.
        return Task(
            lambda progress: io.write(image, path, overwrite=was_asked, progress=progress),
            lambda _: f"Saved {path.name}.",
        )


def _file_name(layers: Sequence[Layer]) -> str:
    """The last words that the layers' names share, which leaves out their channels."""
    backwards = (re.findall(r"[\w-]+", layer.name)[::-1] for layer in layers)
    shared = itertools.takewhile(lambda words: len(set(words)) == 1, zip(*backwards, strict=False))
    return "_".join([words[0] for words in shared][::-1]) or "result"
