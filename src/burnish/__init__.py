"""Denoise biomedical images in napari, in scripts and from a command."""

import importlib
import importlib.util

import lazy_loader

# The names are listed in `__init__.pyi` and load on first use, which keeps this import quick.
_listed, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    """An operation needs no listing: it is in the file of its name."""
    module = f"{__name__}.operations.{name}"
    if name not in __all__ and name.isidentifier() and importlib.util.find_spec(module):
        return getattr(importlib.import_module(module), name)
    return _listed(name)
