"""What an image's axes mean, asked in words."""

from collections.abc import Callable

from magicgui import widgets
from qtpy.QtWidgets import QFrame, QLabel, QVBoxLayout

from burnish.core.image import Image

_MEANINGS = {
    "Q": "not stated",
    "Z": "slices in depth",
    "T": "time points",
    "C": "channels",
    "A": "CT angles",
    "Y": "rows",
    "X": "columns",
}
_TIP = (
    "Slices in depth make one volume, and time points one series. "
    "Where it is not stated, each image is taken on its own."
)


class AxesQuestion:
    """A menu for each axis. Those that need an answer are in `unknown`, and the rest in `known`."""

    def __init__(self, changed: Callable[[], object] = lambda: None) -> None:
        self._changed, self._samples = changed, ""
        self.menus: list[widgets.ComboBox] = []
        self.known, self._asked = (widgets.Container[widgets.ComboBox]() for _ in range(2))
        self.known.margins = self._asked.margins = (0, 0, 0, 0)
        self.unknown = QFrame()
        self.unknown.setStyleSheet(".QFrame { border: 1px solid #e8912d; border-radius: 3px }")
        column = QVBoxLayout(self.unknown)
        column.addWidget(QLabel("What does this stack hold?"))
        column.addWidget(self._asked.native)
        self.ask_about(None)

    @property
    def value(self) -> str:
        """The answer, as the `axes` of an operation."""
        return "".join(menu.value for menu in self.menus) + self._samples

    @value.setter
    def value(self, axes: str) -> None:
        for menu, axis in zip(self.menus, axes.upper().removesuffix("S"), strict=True):
            menu.value = axis

    def when_answered(self, callback: Callable[[], object]) -> None:
        """Also call this whenever the user changes a menu."""
        for menus in (self.known, self._asked):
            menus.changed.connect(callback)

    def ask_about(self, image: Image | None) -> None:
        """Start from what an image says of itself."""
        axes, shape = (image.axes, image.shape) if image else ("", ())
        self._samples, self.menus = "S" if "S" in axes else "", []
        self.known.clear()
        self._asked.clear()
        for number, axis in enumerate(axes.removesuffix("S")):
            size = shape[number]
            is_open = axis == "Q" and size > 1
            menu = widgets.ComboBox(
                choices=[(words, letter) for letter, words in _MEANINGS.items()],
                value=axis,
                label=f"Its {size} images are" if is_open else f"Axis {number + 1}, of {size}",
                tooltip=_TIP,
            )
            menu.changed.connect(self._changed)
            self.menus.append(menu)
            (self._asked if is_open else self.known).append(menu)
        self.unknown.setHidden(len(self._asked) == 0)
