"""A result's provenance as a recipe: to save, to replay on other images, or to copy as Python."""

import dataclasses
import inspect
import json
import math
import operator
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import burnish
from burnish.core.parameters import Parameter, parameters_of
from burnish.core.progress import ProgressCallback
from burnish.core.provenance import FORMAT, Provenance, check_format
from burnish.io.staging import staged_file
from burnish.noise.model import NoiseModel
from burnish.operations.catalogue import STEPS
from burnish.operations.inputs import ImageLike, as_image
from burnish.operations.noise import describe_noise

_LARGEST_FILE, _MOST_STEPS = 2**24, 1000
Step = Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """Steps to repeat. What a step estimated is found again for each image, unless it is fixed.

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
        for step in self.steps:
            _arguments(step)

    @classmethod
    def of(cls, result: ImageLike, *, fixed: Collection[str] = ()) -> Self:
        """The recipe of an `Image` or a layer. `fixed` names estimates, as `noise` or `2.noise`."""
        steps, unused = [], set(fixed)
        for number, step in enumerate(as_image(result).provenance.get("steps", ()), 1):
            spellings = {name: {name, f"{number}.{name}"} for name in _estimated(step)}
            marks = {n: "fixed" if set(fixed) & spellings[n] else "found" for n in spellings}
            unused = unused.difference(*spellings.values())
            steps.append({"estimates": marks} | {k: v for k, v in step.items() if k != "input"})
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
            record = json.loads(file.read_bytes())
            check_format(record)
            return cls(tuple(record["steps"]))
        except (AttributeError, KeyError, RecursionError, TypeError) as error:
            raise ValueError(f"{file} is not laid out as a recipe. Save it again.") from error
        except ValueError as error:
            raise ValueError(f"{file} is not a recipe that can be run. {error}") from error

    @property
    def estimates(self) -> dict[str, str]:
        """Whether each estimated value is `fixed` or `found`, by its step's number and its name."""
        return {
            f"{number}.{name}": _mark(step, name)
            for number, step in enumerate(self.steps, 1)
            for name in _estimated(step)
        }

    @property
    def needs(self) -> list[str]:
        """The other images that its steps were given: `mask`, `damaged`, `flats` or `darks`."""
        return list(dict.fromkeys(name for step in self.steps for name in _images_of(step)))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write it as JSON, which can be edited."""
        if Path(path).suffix.lower() != ".json":
            raise ValueError(f"A recipe's name ends in .json, and {path} does not.")
        with staged_file(path, overwrite=overwrite) as unfinished:
            unfinished.write_text(json.dumps({"format": FORMAT, "steps": self.steps}, indent=1))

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
        shares: dict[int, float] = {}

        def reporter(number: int) -> ProgressCallback:
            def report(done: int, total: int) -> None:
                shares[number] = done / total  # Lazy steps run side by side.
                if progress:
                    progress(round(1000 * sum(shares.values())), 1000 * len(self.steps))

            return report

        for number, step in enumerate(self.steps):
            function, extras = _function(step), {"workers": workers, "progress": reporter(number)}
            taken = {name: extras[name] for name in extras if name in _signature(function)}
            shares[number] = float("progress" not in taken)
            images = {name: others[name] for name in _images_of(step)}
            image = function(image, **_arguments(step), **images, **taken)
        return image

    def python(self) -> str:
        """The source of a function `process`, which does what `run` does."""
        lines = ["import burnish", "", "", f"def process({', '.join(['image', *self.needs])}):"]
        for step in self.steps:
            defaults = {n: p.default for n, p in _signature(_function(step)).items()}
            given = [f"{n}={_source(v)}" for n, v in _arguments(step).items() if v != defaults[n]]
            listing = ["image", *given, *(f"{name}={name}" for name in _images_of(step))]
            lines.append(f"    image = burnish.{step['operation']}({', '.join(listing)})")
        return "\n".join([*lines, "    return image", ""])

    def values_in(self, provenance: Provenance) -> dict[str, Any]:
        """The estimated values that a run of this recipe used, as cells of a table."""
        done = provenance["steps"][-len(self.steps) :]
        cells: dict[str, Any] = {}
        for number, (step, ran) in enumerate(zip(self.steps, done, strict=True), 1):
            for name in _estimated(step):
                title = f"{number}.{name} ({_mark(step, name)})"
                value = _decoded(step, name, (ran["parameters"] | ran["measured"]).get(name))
                cells |= dict(_cells(title, value))
        return cells


def _function(step: Step) -> Callable[..., Any]:
    if step["operation"] not in STEPS:
        raise ValueError(f"{step['operation']!r} is no step that this version can repeat.")
    function: Callable[..., Any] = operator.attrgetter(step["operation"])(burnish)
    return function


def _signature(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Its parameters after the image."""
    return dict(list(inspect.signature(function).parameters.items())[1:])


def _estimated(step: Step) -> list[str]:
    """The parameters that were left to be found, and were."""
    known, given = _signature(_function(step)), step["parameters"]
    return [n for n in step.get("measured", ()) if n in known and given.get(n) in (None, "auto")]


def _mark(step: Step, name: str) -> str:
    mark = str(step.get("estimates", {}).get(name, "found")).strip().lower()
    if mark not in ("fixed", "found"):
        raise ValueError(f"The estimate {name!r} must be fixed or found, not {mark!r}.")
    return mark


def _image_parameters(step: Step) -> list[Parameter]:
    return [each for each in parameters_of(_function(step)) if each.kind == "image"]


def _images_of(step: Step) -> list[str]:
    """The parameters that took an image. The record says only that they did."""
    given = step["parameters"] | {"mask": step["parameters"].get("masked")}
    return [p.name for p in _image_parameters(step) if p.required or given.get(p.name)]


def _arguments(step: Step) -> dict[str, Any]:
    marks = {"masked", *(each.name for each in _image_parameters(step))}
    values = {name: value for name, value in step["parameters"].items() if name not in marks}
    values |= {n: step["measured"][n] for n in _estimated(step) if _mark(step, n) == "fixed"}
    if unknown := set(values) - set(_signature(_function(step))):
        raise ValueError(f"{step['operation']} has no parameter {min(unknown)!r}.")
    return {name: _decoded(step, name, value) for name, value in values.items()}


def _decoded(step: Step, name: str, value: Any) -> Any:
    """The argument that a record's plain value stands for."""
    if name == "noise" and isinstance(value, list):
        return list(map(NoiseModel.from_dict, value))
    if not (name == "method" and isinstance(value, Mapping)):
        return value
    classes = next(p.control.methods for p in parameters_of(_function(step)) if p.control.methods)
    if value["name"] not in classes:
        raise ValueError(f"{step['operation']} has no method {value['name']!r}.")
    return classes[value["name"]](**{key: value[key] for key in value if key != "name"})


def _source(value: Any) -> str:
    """Python that gives a value. Text is only ever written as a literal."""
    if isinstance(value, NoiseModel):
        return f"burnish.NoiseModel.from_dict({_source(value.to_dict())})"
    if dataclasses.is_dataclass(value):
        fields = [f.name for f in dataclasses.fields(value) if getattr(value, f.name) != f.default]
        listing = ", ".join(f"{name}={_source(getattr(value, name))}" for name in fields)
        return f"burnish.methods.{type(value).__name__}({listing})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_source(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_source, value))}]"
    endless = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if endless else repr(value)


def _cells(title: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and isinstance(value[0], NoiseModel):
        yield title, describe_noise(value).replace("\n", "; ")
        for channel, model in enumerate(value):
            yield f"{title} sigma" + f" {channel}" * (len(value) > 1), model.sigma
    else:
        yield title, json.dumps(value) if isinstance(value, list | Mapping) else value
