"""A result's provenance as a recipe: to save, to replay on other images, or to copy as Python."""

import copy
import dataclasses
import itertools
import json
import math
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import burnish
from burnish.core.optics import Optics
from burnish.core.parameters import Parameter
from burnish.core.progress import Progress, ProgressCallback
from burnish.core.provenance import (
    Provenance,
    Step,
    checked_provenance,
    new_step,
    provenance_of,
    steps_of,
)
from burnish.io.staging import staged_file
from burnish.noise.model import NoiseModel
from burnish.operations.select_channel import merge_channels, select_channel, split_channels
from burnish.operations.shared.catalogue import operation_named
from burnish.operations.shared.description import Operation, description_of, is_left_open
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.noise import describe_noise

_LARGEST_FILE = 2**24  # bytes. A step with a noise model takes some 20 kB.
_MOST_STEPS = 1000


@dataclass(frozen=True)
class Recipe:
    """Steps to repeat. What a step estimated is found again for each image, unless it is fixed.

    Parameters
    ----------
    steps
        As provenance records them. `Recipe.of` and `Recipe.load` are the usual ways to get one.

    Examples
    --------
    >>> import numpy as np
    >>> noisy = burnish.Image(np.random.default_rng(0).normal(100, 5, (64, 64)))
    >>> result = burnish.denoise(noisy, strength=1.5)
    >>> recipe = Recipe.of(result, fixed=["noise"])
    >>> recipe.estimates
    {'1.noise': 'fixed', '1.across': 'found'}
    >>> np.array_equal(recipe.run(noisy), result)
    True
    """

    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        if not self.steps:
            raise ValueError("There are no steps to repeat. Choose a result of Burnish.")
        if len(self.steps) > _MOST_STEPS:
            raise ValueError(f"A recipe can have {_MOST_STEPS} steps at most.")
        checked = steps_of(checked_provenance(provenance_of(self.steps)))
        object.__setattr__(self, "steps", tuple(checked))
        for step in self.steps:
            _arguments(step)

    @classmethod
    def of(cls, result: ImageLike, *, fixed: Collection[str] = ()) -> Self:
        """The recipe of an `Image` or a layer. `fixed` names estimates, as `noise` or `2.noise`."""
        steps, unused = copy.deepcopy(steps_of(as_image(result).provenance)), set(fixed)
        for number, step in enumerate(steps, 1):
            step.pop("input", None)
            for name in step["estimates"]:
                if spellings := {name, f"{number}.{name}"} & set(fixed):
                    step["estimates"][name] = "fixed"
                    unused -= spellings
        recipe = cls(tuple(steps))
        if unused:
            raise ValueError(f"{min(unused)!r} is not among the estimates {[*recipe.estimates]}.")
        return recipe

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A recipe's .json file, or else the recipe of an image that Burnish saved."""
        file = Path(path).expanduser()
        if file.suffix.lower() != ".json":
            return cls.of(burnish.read(file))
        try:
            if file.stat().st_size > _LARGEST_FILE:
                raise ValueError("It is over 16 MB.")
            return cls(tuple(steps_of(checked_provenance(json.loads(file.read_bytes())))))
        except (AttributeError, KeyError, RecursionError, TypeError) as error:
            raise ValueError(f"{file} is not laid out as a recipe. Save it again.") from error
        except ValueError as error:
            raise ValueError(f"{file} is not a recipe that can be run. {error}") from error

    @property
    def estimates(self) -> dict[str, str]:
        """Whether each estimated value is `fixed` or `found`, by its step's number and its name."""
        return {
            f"{number}.{name}": mark
            for number, step in enumerate(self.steps, 1)
            for name, mark in _estimates(step).items()
        }

    @property
    def needs(self) -> list[str]:
        """The other images that its steps were given, such as `mask`, `psf` or `flats`."""
        return list(dict.fromkeys(name for step in self.steps for name in _images_of(step)))

    @property
    def makes_labels(self) -> bool:
        """Whether it finds objects or regions, which can be measured."""
        return any(_operation(step).makes_objects for step in self.steps)

    def intensities(self, image: ImageLike, **options: Any) -> ImageLike:
        """What its labels are measured on: every channel of the raw image, on the labels' grid.

        So only the steps that crop, resample or reconstruct are repeated. `options` are `run`'s.
        """
        choice, source = description_of(select_channel), as_image(image)
        described = list(map(_operation, self.steps))
        if all(each.keeps_grid for each in described):
            return source
        pairs = zip(self.steps, described, strict=True)
        regridding = type(self)(
            tuple(s for s, each in pairs if each is choice or not each.keeps_grid)
        )
        if choice not in described or "C" not in source.axes:
            return regridding.run(source, **options)
        channels = range(source.sizes["C"])
        return merge_channels([regridding.on_channel(n).run(source, **options) for n in channels])

    def on_channel(self, which: int | str) -> Self:
        """The same steps on the channel of this number or name, in place of their own."""
        choice = new_step(description_of(select_channel).name, {"which": which}, {})
        steps = list(self.steps)
        own = [i for i, step in enumerate(steps) if step["operation"] == choice["operation"]]
        steps[slice(own[-1], own[-1] + 1) if own else slice(0)] = [choice]
        return type(self)(tuple(steps))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write it as JSON, which can be edited."""
        if Path(path).suffix.lower() != ".json":
            raise ValueError(f"A recipe's name ends in .json, and {path} does not.")
        with staged_file(path, overwrite=overwrite) as unfinished:
            unfinished.write_text(json.dumps(provenance_of(self.steps), indent=1))

    def run(
        self,
        image: ImageLike,
        *,
        workers: int | None = None,
        progress: ProgressCallback | None = None,
        **others: ImageLike | None,
    ) -> ImageLike:
        """Apply the steps. A recipe holds no pixels, so it takes the images that it `needs`."""
        if missing := [name for name in self.needs if others.get(name) is None]:
            raise ValueError(
                f"The recipe was made with a {missing[0]} image, and holds none. "
                f"Give it as `{missing[0]}`."
            )
        report = Progress.of(progress)
        counted = sum("progress" in _operation(step).signature.parameters for step in self.steps)

        def apply(step: Step, given: ImageLike) -> ImageLike:
            described = _operation(step)
            extras = {
                "workers": workers,
                "progress": report.alongside(counted),
            }  # Lazy steps overlap.
            taken = {
                name: extras[name] for name in extras if name in described.signature.parameters
            }
            images = {name: others[name] for name in _images_of(step)}
            return described(given, **_arguments(step), **images, **taken)

        for steps, by_channel in self._stages():
            parts = split_channels(image) if by_channel else [image]
            for step in steps:
                if (number := step.get("channel", 0)) >= len(parts):
                    raise ValueError(
                        f"The recipe has steps for channel {number}, and the image has "
                        f"{len(parts)}, counted from 0. If an axis is one of channels, call it C."
                    )
                parts[number] = apply(step, parts[number])
            image = merge_channels(parts) if by_channel else parts[0]
        return image

    def python(self) -> str:
        """The source of a function `process`, which does what `run` does."""
        lines = []
        for steps, by_channel in self._stages():
            calls = []
            for step in steps:
                name = f"channels[{step['channel']}]" if by_channel else "image"
                images = [f"{each}={each}" for each in _images_of(step)]
                listing = ", ".join([name, *_changed(step, _arguments(step)), *images])
                calls.append(f"{name} = burnish.{step['operation']}({listing})")
            split = "channels = burnish.split_channels(image)"
            lines += (
                [split, *calls, "image = burnish.merge_channels(channels)"] if by_channel else calls
            )
        body = "".join(f"    {line}\n" for line in [*lines, "return image"])
        return f"import burnish\n\n\ndef process({', '.join(['image', *self.needs])}):\n{body}"

    def summary(self) -> str:
        """A numbered line for each step, with every setting that is not the default."""
        lines = []
        for number, step in enumerate(self.steps, 1):
            where = f" on channel {step['channel']}" if "channel" in step else ""
            settings = ", ".join(_changed(step, _stated(step), _in_words))
            lines.append(f"{number}. {step['operation']}{where}: {settings}".removesuffix(": "))
        return "\n".join(lines)

    def values_in(self, provenance: Provenance) -> dict[str, Any]:
        """The estimated values that a run of this recipe used, as cells of a table."""
        done, columns = iter(steps_of(provenance)[::-1]), []
        for number, step in reversed(list(enumerate(self.steps, 1))):
            if not (estimates := _estimates(step)):
                continue
            ran = next(each for each in done if _identity(each) == _identity(step))
            for parameter in reversed(_operation(step).parameters):
                if (name := parameter.name) in estimates:
                    value = parameter.restored((ran["parameters"] | ran["measured"]).get(name))
                    columns.append(_cells(f"{number}.{name} ({estimates[name]})", parameter, value))
        return {title: value for cells in reversed(columns) for title, value in cells.items()}

    def _stages(self) -> Iterator[tuple[Iterator[Step], bool]]:
        """Runs of steps, and whether they are for single channels."""
        for by_channel, steps in itertools.groupby(self.steps, lambda step: "channel" in step):
            yield steps, by_channel


def _operation(step: Step) -> Operation:
    return operation_named(step["operation"])


def _identity(step: Step) -> tuple[str, int | None]:
    return step["operation"], step.get("channel")


def _estimates(step: Step) -> dict[str, str]:
    """Each estimate's mark. One whose parameter has since been given a value is no estimate."""
    marks = {name: str(mark).strip().lower() for name, mark in step["estimates"].items()}
    for name, mark in marks.items():
        if mark not in ("fixed", "found"):
            raise ValueError(f"The estimate {name!r} must be fixed or found, not {mark!r}.")
    return {name: marks[name] for name in marks if is_left_open(step["parameters"].get(name))}


def _images_of(step: Step) -> list[str]:
    """The parameters that took an image. The record says only that they did."""
    images = (each for each in _operation(step).parameters if each.kind == "image")
    given = step["parameters"]
    return [each.name for each in images if each.required or given.get(each.name) is True]


def _arguments(step: Step) -> dict[str, Any]:
    fixed = (name for name, mark in _estimates(step).items() if mark == "fixed")
    return _stated(step, **{name: step["measured"][name] for name in fixed})


def _stated(step: Step, **fixed: Any) -> dict[str, Any]:
    described, values = _operation(step), step["parameters"] | fixed
    if unknown := set(values) - set(list(described.signature.parameters)[1:]):
        raise ValueError(f"{step['operation']} has no parameter {min(unknown)!r}.")
    for parameter in described.parameters:
        if parameter.kind == "image" and not isinstance(values.get(parameter.name), list | dict):
            values.pop(parameter.name, None)
        elif parameter.name in values:
            values[parameter.name] = parameter.restored(values[parameter.name])
    return values


def _changed(
    step: Step, arguments: Mapping[str, Any], text: Callable[[Any], str] | None = None
) -> list[str]:
    """`name=value` for the arguments that are not their defaults."""
    declared, text = _operation(step).signature.parameters, text or _source
    return [f"{name}={text(v)}" for name, v in arguments.items() if v != declared[name].default]


def _in_words(value: Any) -> str:
    return str(getattr(value, "name", value))


def _source(value: Any) -> str:
    """Python that gives a value. Text is only ever written as a literal."""
    if isinstance(value, NoiseModel):
        return f"burnish.NoiseModel.from_dict({_source(value.to_dict())})"
    if dataclasses.is_dataclass(value):
        fields = [f.name for f in dataclasses.fields(value) if getattr(value, f.name) != f.default]
        listing = ", ".join(f"{name}={_source(getattr(value, name))}" for name in fields)
        home = "burnish" if isinstance(value, Optics) else "burnish.methods"
        return f"{home}.{type(value).__name__}({listing})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_source(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_source, value))}]"
    endless = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if endless else repr(value)


def _cells(title: str, parameter: Parameter, value: Any) -> dict[str, Any]:
    def by_channel(name: str, values: list[Any]) -> dict[str, Any]:
        return (
            {name: values[0]}
            if len(values) == 1
            else {f"{name} {i}": v for i, v in enumerate(values)}
        )

    if not isinstance(value, list):
        return {title: value}
    if value and isinstance(value[0], NoiseModel):
        sigmas = by_channel(f"{title} sigma", [model.sigma for model in value])
        return {title: describe_noise(value).replace("\n", "; ")} | sigmas
    return by_channel(title, value) if parameter.control.per_channel else {title: json.dumps(value)}
