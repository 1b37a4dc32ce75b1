"""An operation's description, from which its checks, its widget and its command all follow."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ParamSpec

from burnish.core.image import Image
from burnish.core.parameters import Control, Parameter, build_method, parameters_of
from burnish.operations.inputs import as_image, like
from burnish.operations.lineage import last_step, with_lineage

Arguments = ParamSpec("Arguments")
Describer = Callable[[Mapping[str, Any]], str]
"""Words for what a step measured, which the widget and the command show."""

Axes = Annotated[
    str | None,
    Control(
        "A letter for each axis: T time, C channel, Z, Y, X, S for RGB samples, Q for unknown.",
        parse=str,
    ),
]
Marked = Annotated[
    Any,
    Control("Only the pixels that this marks are used and changed.", image=True, advanced=True),
]
Workers = Annotated[
    int | None,
    Control("The most threads to use. The default is one a core.", (1, 1024), advanced=True),
]


@dataclass(frozen=True)
class Operation:
    """What the faces need to know of a public function."""

    function: Callable[..., Any]
    title: str
    suffix: str
    """Follows the source's name in the result's."""
    describe: Describer | None = None

    @property
    def name(self) -> str:
        """The function's name."""
        return self.function.__name__

    @property
    def summary(self) -> str:
        """The first line of the function's docstring."""
        return (self.function.__doc__ or "").partition("\n")[0]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What users can set."""
        return parameters_of(self.function)

    @property
    def methods(self) -> Mapping[str, type]:
        """The classes that its `method` parameter names, if it has one."""
        return next((p.control.methods for p in self.parameters if p.control.methods), {})

    def check(self, values: Mapping[str, Any]) -> None:
        """Refuse a value that its parameter cannot take."""
        for parameter in self.parameters:
            if parameter.name in values:
                parameter.check(values[parameter.name])

    def report(self, result: Image) -> str:
        """What the operation found on its way to a result, where that is worth saying."""
        return self.describe(last_step(result)["measured"]) if self.describe else ""

    def with_method_fields(self, values: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
        """A form's values, with the chosen method built from its own fields where any are set."""
        built = {"method": build_method(values["method"], self.methods, **fields)} if fields else {}
        return {**values, **built}


def operation(
    title: str, suffix: str, describe: Describer | None = None
) -> Callable[[Callable[Arguments, Any]], Callable[Arguments, Any]]:
    """Publish a function from an `Image` to an `Image`.

    The published function checks its parameters, accepts an array or a layer too, applies `axes`,
    and returns the kind of thing that it was given.
    """

    def publish(body: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
        signature = inspect.signature(body)

        @functools.wraps(body)
        def published(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
            call = signature.bind(*args, **kwargs)
            description_of(published).check(call.arguments)
            first, given = next(iter(call.arguments.items()))
            source = call.arguments[first] = as_image(given, call.arguments.get("axes"))
            result: Image = body(*call.args, **call.kwargs)
            return like(given, with_lineage(result, source, given), suffix)

        _DESCRIPTIONS[published] = Operation(published, title, suffix, describe)
        return published

    return publish


_DESCRIPTIONS: dict[Callable[..., Any], Operation] = {}


def description_of(function: Callable[..., Any]) -> Operation:
    """The description of a function that `operation` published."""
    return _DESCRIPTIONS[function]
