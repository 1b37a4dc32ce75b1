"""Asking for a file."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget


def save_as(parent: QWidget, suggestion: str, kinds: str) -> Path | None:
    """Where the user wants a file. The dialog has asked before it names one that exists."""
    name, _ = QFileDialog.getSaveFileName(parent, "Save as", suggestion, kinds)
    return Path(name) if name else None
