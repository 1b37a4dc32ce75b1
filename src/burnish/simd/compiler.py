"""Decorators that compile kernels with numba: serial, without the GIL, and cached on disk."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

# Kernels get their memory from the caller, so numba's reference counting can go. Threads run over
# tiles instead of `parallel=True`, which can abort Python when dask or Qt threads call it.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It cannot allocate arrays."""
    # numba names its cache after the function, and watches only that function's own file.
    function.__qualname__ += "_" + _digest_of_sources(function.__module__)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


@cache
def _digest_of_sources(module: str) -> str:
    """A hash of a module's source, and of all that it imports from its own package."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = re.findall(
        rf"^from ({module.partition('.')[0]}\S*) import", source.decode(), re.MULTILINE
    )
    digest = hashlib.sha256(source + "".join(map(_digest_of_sources, imported)).encode())
    return digest.hexdigest()[:12]


@cache
def _announce() -> None:
    logging.getLogger("burnish").warning(
        "Compiling for this processor. This takes a few seconds, once after installing."
    )


class _CacheMiss(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("burnish."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Required by numba's listener interface."""


event.register("numba:compile", _CacheMiss())
