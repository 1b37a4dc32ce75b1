"""Words for the user."""

import logging

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel


class StatusText(QLabel):
    """Wrapped plain text, in which no name is read as markup. It takes no room while empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setMinimumWidth(100)  # A long path must not widen the dock.
        self.hide()

    def setText(self, text: str | None) -> None:  # noqa: N802
        """Show a text."""
        super().setText(text)
        self.setVisible(bool(text))


def error_text(error: Exception) -> str:
    """An error in words for the user."""
    if isinstance(error, ValueError | OSError):
        return str(error).replace("`", "")
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other layers, or use the burnish command."
    logging.getLogger(__name__).error("A widget's work failed.", exc_info=error)
    return f"Burnish failed with {type(error).__name__}: {error}"


def cost_text(seconds: float, size: int) -> str:
    """A forecast, no more exact than it can be.

    Examples
    --------
    >>> cost_text(0.3, 2**20), cost_text(754, 41 * 10**9)
    ('Under a second, 1 MB', 'About 13 min, 41 GB')
    """
    length, unit = (3600, "h") if seconds > 5400 else (60, "min") if seconds > 90 else (1, "s")
    time = (
        f"About {float(f'{seconds / length:.2g}'):g} {unit}" if seconds >= 1 else "Under a second"
    )
    power = min(max((len(str(size)) - 1) // 3, 1), 4)
    return f"{time}, {float(f'{size / 1000**power:.2g}'):g} {' kMGT'[power]}B"
