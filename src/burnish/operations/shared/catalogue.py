"""The operations by name. Each is in the file of its name, so only those in use are imported."""

import importlib
import pkgutil
from functools import cache

from burnish import operations
from burnish.operations.shared.description import Operation


def find_operation(name: str) -> Operation | None:
    """The operation that a step or a command names, such as `denoise` or `ct.process`."""
    if name not in _file_names():
        return None
    module = importlib.import_module(f"{operations.__name__}.{name}")
    return getattr(getattr(module, name.rpartition(".")[2], None), "operation", None)


def operation_named(name: str) -> Operation:
    """The same, for a name that must be known."""
    if (described := find_operation(name)) is None:
        raise ValueError(f"{name!r} is no step that this version can run.")
    return described


def all_operations() -> list[Operation]:
    """Every one, which imports them all."""
    return list(filter(None, map(find_operation, _file_names())))


@cache
def _file_names() -> list[str]:
    prefix = f"{operations.__name__}."
    modules = pkgutil.walk_packages(operations.__path__, prefix)
    return [module.name.removeprefix(prefix) for module in modules]
