"""Typed parameters, described once for the function's checks, the widget and the command."""

import dataclasses
import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from burnish.core.words import number_text

Kind = Literal["choice", "method", "flag", "integer", "number", "text", "image"]
Quality = Literal["fast", "balanced", "best"]


@dataclass(frozen=True, eq=False)
class Control:
    """Marks a parameter, inside `Annotated`, as one that users set."""

    help: str
    bounds: tuple[float, float] = (-math.inf, math.inf)
    slider: tuple[float, float] | None = None
    """The range worth dragging through, where a number has one."""
    parse: Callable[[str], Any] | None = None
    """Reads a value that users type as text."""
    methods: Mapping[str, type] | None = None
    """The classes that a name may stand for. Their fields have controls of their own."""
    image: bool = False
    """The value is another image: a layer in the widget, a file in the command."""
    described_by: type | None = None
    """A dataclass of controls that may stand in for that image. A record keeps its values."""
    advanced: bool = False
    label: str = ""
    """What the widget calls it, where its name will not do."""
    estimated: bool = False
    """Left at its default, the operation measures it, and a recipe can fix what was measured."""
    per_channel: bool = False
    """A list gives a value for each channel."""
    restore: Callable[[Any], Any] | None = None
    """Turns the JSON in a step's record back into an argument."""


@dataclass(frozen=True)
class Parameter:
    """One control of an operation or a method."""

    name: str
    kind: Kind
    default: Any
    """`inspect.Parameter.empty` where a value is required."""
    choices: tuple[Any, ...]
    control: Control

    @property
    def required(self) -> bool:
        """Whether there is no default."""
        return self.default is inspect.Parameter.empty

    def check(self, value: Any) -> None:
        """Refuse a value that this parameter cannot take."""
        if value is None and self.default is None:
            return
        if self.kind == "method" and type(value) in (self.control.methods or {}).values():
            return
        is_list = self.control.per_channel and isinstance(value, list | tuple)
        for each in value if is_list else [value]:
            if wanted := self._unmet(each):
                raise ValueError(f"`{self.name}` must be {wanted}, not {each!r}.")

    def recorded(self, value: Any) -> Any:
        """What a step's record keeps of an argument."""
        if self.kind == "image":
            listed = value if isinstance(value, list | tuple) and value else [value]
            described = all(type(each) is self.control.described_by for each in listed)
            return value if described else value is not None
        return build_method(value, self.control.methods) if self.control.methods else value

    def restored(self, stored: Any) -> Any:
        """The argument that a record's value stands for."""
        if self.control.described_by and isinstance(stored, list):
            return list(map(self.restored, stored))
        if self.control.described_by and isinstance(stored, Mapping):
            return self.control.described_by(**stored)
        if self.control.methods and isinstance(stored, Mapping):
            if stored["name"] not in self.control.methods:
                raise ValueError(f"There is no method {stored['name']!r}.")
            fields = {name: value for name, value in stored.items() if name != "name"}
            return self.control.methods[stored["name"]](**fields)
        return self.control.restore(stored) if self.control.restore else stored

    def _unmet(self, value: Any) -> str:
        if self.choices and not (np.isscalar(value) and value in self.choices):
            return f"one of {', '.join(map(repr, self.choices))}"
        if self.kind == "flag" and not isinstance(value, bool | np.bool_):
            return "True or False"
        if self.kind in ("integer", "number"):
            low, high = self.control.bounds
            wanted = numbers.Integral if self.kind == "integer" else numbers.Real
            if not (isinstance(value, wanted) and math.isfinite(value) and low <= value <= high):  # type: ignore[operator]
                words = "a whole number" if self.kind == "integer" else "a number"
                words += f" from {number_text(low)}" if low > -math.inf else ""
                return f"{words} to {number_text(high)}" if high < math.inf else words
        return ""


@cache
def parameters_of(described: Callable[..., Any]) -> tuple[Parameter, ...]:
    """The parameters of a function, or the fields of a dataclass, that carry a `Control`."""
    hints = get_type_hints(described, include_extras=True)
    return tuple(
        _parameter(name, declared.default, *get_args(hints[name]))
        for name, declared in inspect.signature(described).parameters.items()
        if get_origin(hints.get(name)) is Annotated
        and isinstance(get_args(hints[name])[1], Control)
    )


def check_fields(method: Any) -> None:
    """Refuse a dataclass whose fields are outside their controls."""
    for parameter in parameters_of(type(method)):  # type: ignore[arg-type]
        parameter.check(getattr(method, parameter.name))


def build_method(method: Any, methods: Mapping[str, type], **fields: Any) -> Any:
    """The instance that a method's name or instance stands for, with some fields set."""
    return dataclasses.replace(methods[method]() if isinstance(method, str) else method, **fields)


def with_quality(method: Any, methods: Mapping[str, type], quality: Quality) -> Any:
    """The method's instance, with the operation's quality unless it has one of its own."""
    built = build_method(method, methods)
    if built.quality not in (None, *get_args(Quality)):
        raise ValueError(
            f"`quality` must be one of {', '.join(get_args(Quality))}, not {built.quality!r}."
        )
    return built if built.quality else dataclasses.replace(built, quality=quality)


def _parameter(name: str, default: Any, hint: Any, control: Control) -> Parameter:
    if get_origin(hint) in (Union, UnionType):
        hint = next(option for option in get_args(hint) if option is not NoneType)
    choices = tuple(control.methods or (get_args(hint) if get_origin(hint) is Literal else ()))
    plain: dict[Any, Kind] = {bool: "flag", int: "integer", float: "number"}
    kind: Kind
    if choices:
        kind = "method" if control.methods else "choice"
    elif control.image or control.parse:
        kind = "image" if control.image else "text"
    else:
        kind = plain[hint]
    return Parameter(name, kind, default, choices, control)


def number_or_word(text: str) -> float | str:
    """Typed text as the number it spells, if it spells one."""
    try:
        return float(text)
    except ValueError:
        return text.lower()
