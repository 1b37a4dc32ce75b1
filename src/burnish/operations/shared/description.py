"""An operation's description. Its checks, record, docstring, widget and command follow from it."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from burnish.core.arrays import digest_of, is_file_view, is_lazy, read_region
from burnish.core.docstrings import documented
from burnish.core.image import Image
from burnish.core.layers import is_layer, layer_like
from burnish.core.parameters import Parameter, build_method, parameters_of
from burnish.core.provenance import Step, new_step, provenance_of, steps_of
from burnish.core.regions import centre_of, whole
from burnish.operations.shared.inputs import ImageLike, as_image

_UNRECORDED = ("axes", "workers", "progress")  # `axes` is recorded where it changes something.
_CHECKED_SIDE = 64  # pixels of the input that a step's checksum covers
_RETURNS = """Returns
-------
array, Image or layer
    The kind of thing that was given.

"""


class Outcome(NamedTuple):
    """What an operation's body returns, where it has more to tell than the image."""

    image: Image
    measured: Mapping[str, Any]
    """For the record. An estimate goes under its parameter's name, as an argument for it."""
    byproduct: Any = None
    """For a caller that runs the body itself."""


@dataclass(frozen=True)
class Operation:
    """A public function from an image to an image, and its traits."""

    body: Callable[..., Image | Outcome]
    title: str
    suffix: str
    """Follows the source's name in the result's."""
    describe: Callable[[Step], str] | None = None
    """Words for what a step measured, which the widget and the command show."""
    effect: Literal["restores", "degrades", "selects", "derives"] = "derives"
    """It removes noise, adds noise or blur, picks some pixels as they are, or does other things."""
    keeps_space: bool = True
    """The result lies over its source."""
    keeps_values: bool = True
    """Its values mean what the source's do, so it is shown with the same contrast."""
    keeps_grid: bool = True
    """It has a pixel for each of its source's, in the same place."""
    makes_objects: bool = False
    """Its result is labels that are worth measuring."""
    preview: Literal["exact", "local", "none"] = "none"
    """Exact where one call of `run` makes the result, so that any part of it can be had alone.
    Local runs on the part as if that were the whole image."""
    preview_part: Callable[..., Image] | None = None
    """Gives a local preview the whole image's estimates: `(image, region, progress, **values)`."""
    has_command: bool = True
    cites: tuple[object, ...] = ()
    """The modules and classes whose References it rests on, beside its own and its method's."""

    @property
    def name(self) -> str:
        """What follows `burnish.`, which is also its file's name."""
        return self.body.__module__.removeprefix("burnish.operations.")

    @property
    def summary(self) -> str:
        """The first line of its docstring."""
        return (self.body.__doc__ or "").partition("\n")[0]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """What users can set."""
        return parameters_of(self.body)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """That of the public function. The image comes first."""
        return inspect.signature(self.body)

    @property
    def methods(self) -> Mapping[str, type]:
        """The classes that its `method` parameter names, if it has one."""
        return next((p.control.methods for p in self.parameters if p.control.methods), {})

    def __call__(self, *args: Any, **kwargs: Any) -> ImageLike:
        """What the public function does."""
        call = self.bind(*args, **kwargs)
        return call.finish(self.body(call.image, **call.arguments))

    def bind(self, *args: Any, **kwargs: Any) -> Call:
        """A call with its arguments checked, for a caller that runs it in stages."""
        bound = self.signature.bind(*args, **kwargs)
        self.check(bound.arguments)
        bound.apply_defaults()
        (_, given), *others = bound.arguments.items()
        return Call(self, given, as_image(given, bound.arguments.get("axes")), dict(others))

    def check(self, values: Mapping[str, Any]) -> None:
        """Refuse a value that its parameter cannot take."""
        for parameter in self.parameters:
            if parameter.name in values:
                parameter.check(values[parameter.name])

    def with_method_fields(self, values: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
        """A form's values, with the chosen method built from its own fields where any are set."""
        built = {"method": build_method(values["method"], self.methods, **fields)} if fields else {}
        return {**values, **built}

    def step_in(self, result: Image) -> Step:
        """Its latest step in a result's record."""
        return next(s for s in steps_of(result.provenance)[::-1] if s["operation"] == self.name)

    def report(self, result: Image) -> str:
        """What it found on its way to a result, where that is worth saying."""
        return self.describe(self.step_in(result)) if self.describe else ""

    def suffix_for(self, step: Step) -> str:
        """`suffix` with the method that a step used, as in `upscaled (narm, estimate)`."""
        method = step["parameters"].get("method")
        if not (name := method.get("name") if isinstance(method, Mapping) else method):
            return self.suffix
        name = step["measured"].get("method", name)  # An auto method records its choice.
        done, _, remark = self.suffix.partition(" (")
        return f"{done} ({name}, {remark}" if remark else f"{done} ({name})"

    def layer_for(self, source: Any, result: Image, suffix: str = "") -> Any:
        """The layer that shows its result beside the source's."""
        traits = {"same_space": self.keeps_space, "same_values": self.keeps_values}
        return layer_like(source, result, suffix or self.suffix_for(self.step_in(result)), **traits)


@dataclass(frozen=True)
class Call:
    """One call of an operation, from its checked arguments to its recorded result."""

    operation: Operation
    given: ImageLike
    image: Image
    """What was given, with the axes that were stated."""
    arguments: Mapping[str, Any]
    """All the others."""

    def with_arguments(self, **changes: Any) -> Self:
        """The same call with some other values."""
        self.operation.check(changes)
        return replace(self, arguments={**self.arguments, **changes})

    def finish(self, outcome: Image | Outcome, suffix: str = "") -> ImageLike:
        """The result with its step recorded, as the kind of thing that was given."""
        result, measured, _ = outcome if isinstance(outcome, Outcome) else Outcome(outcome, {})
        if not (is_layer(self.given) or isinstance(self.given, Image)):
            return result.data
        steps = [*steps_of(self.image.provenance), self._step(measured)]
        result = replace(result, provenance=provenance_of(steps))
        if is_layer(self.given):
            return self.operation.layer_for(self.given, result, suffix)
        return result

    def _step(self, measured: Mapping[str, Any]) -> Step:
        values = {name: value for name, value in self.arguments.items() if name not in _UNRECORDED}
        controls = [each for each in self.operation.parameters if each.name in values]
        estimated = [
            each.name
            for each in controls
            if each.control.estimated and each.name in measured and is_left_open(values[each.name])
        ]
        values |= {each.name: each.recorded(values[each.name]) for each in controls}
        if self.image.axes != as_image(self.given).axes:
            values["axes"] = self.image.axes
        step = new_step(self.operation.name, values, measured, estimated)
        if checksum := checksum_of(self.image):
            step["input"] = checksum
        return step


def operation[**Arguments](
    title: str, suffix: str, **traits: Any
) -> Callable[[Callable[Arguments, Any]], Callable[Arguments, Any]]:
    """Publish a function from an `Image` to an `Image`, with the traits that `Operation` lists.

    The published function checks its parameters, accepts an array or a layer too, applies `axes`,
    records its `Step`, and returns the kind of thing that it was given.
    """

    def publish(body: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
        described = Operation(body, title, suffix, **traits)

        @functools.wraps(body)
        def published(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
            return described(*args, **kwargs)

        text = inspect.cleandoc(body.__doc__ or "")
        published.__doc__ = re.sub(r"(?m)^(?=\w+\n-{3,}$)", _RETURNS, text, count=1)
        published.__dict__["operation"] = described
        return documented(published)

    return publish


def description_of(function: Any) -> Operation:
    """The description of a function that `operation` published."""
    described: Operation = function.operation
    return described


def is_left_open(value: Any) -> bool:
    """Whether an argument leaves its value to be measured."""
    return value is None or (isinstance(value, str) and value == "auto")


def checksum_of(image: Image) -> str:
    """Of the pixels in the very middle, or nothing if they may be costly to compute."""
    if is_lazy(image.data) and not is_file_view(image.data):
        return ""
    longest = np.argsort(image.shape, kind="stable")[-2:]
    most = [_CHECKED_SIDE if axis in longest else 1 for axis in range(len(image.shape))]
    return digest_of(read_region(image.data, centre_of(whole(image.shape), most)).astype(float))
