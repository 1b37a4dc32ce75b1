"""The questions about a microscope, with the answers that the file gives."""

from dataclasses import replace
from typing import Any

import napari
from napari.layers import Layer

from burnish.core.optics import Optics
from burnish.core.parameters import parameters_of
from burnish.gui.form import Form

_OF_A_CHANNEL = ("wavelength", "excitation")
_CONFOCAL = ("excitation", "pinhole")


class OpticsForm(Form):
    """An empty field takes the file's value. Only the wavelengths are each layer's own."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(parameters_of(Optics), viewer)
        self._shown: Any = None
        self._wavelengths: dict[Any, dict[str, str]] = {}

    def typed_for(self, layer: Layer) -> Optics:
        """What has been typed for a layer, which need not be the one on show."""
        shown = self._shown
        self._turn_to(layer.unique_id)
        try:
            return Optics(**self.values(layer))
        finally:
            self._turn_to(shown)

    def show_for(self, layer: Layer | None, stated: Optics) -> None:
        """Show a layer's wavelengths, what its file states, and what is still needed."""
        self._turn_to(layer and layer.unique_id)
        known = replace(stated, microscope=self["microscope"].value or stated.microscope)
        self["microscope"].native.setItemText(0, _hint(stated, known, "microscope"))
        for control in list(self)[1:]:
            control.native.setPlaceholderText(_hint(stated, known, control.name))
            control.visible = control.name not in _CONFOCAL or known.microscope == "confocal"

    def _turn_to(self, key: Any) -> None:
        if key == self._shown:
            return
        self._wavelengths[self._shown] = {name: self[name].value for name in _OF_A_CHANNEL}
        self._shown = key
        with self.changed.blocked():
            for name in _OF_A_CHANNEL:
                self[name].value = self._wavelengths.get(key, {}).get(name, "")


def _hint(stated: Optics, known: Optics, name: str) -> str:
    if (value := getattr(stated, name)) is not None:
        return f"{value if isinstance(value, str) else format(value, '.4g')}, from the file"
    return "needed" if name in (*known.missing, "microscope") else "optional"
