"""`burnish.describe`. All its words come from the steps and from their operations' descriptions."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from burnish.core.docstrings import documented
from burnish.core.image import Image
from burnish.core.parameters import Parameter, parameters_of
from burnish.core.provenance import Step, steps_of
from burnish.core.references import Reference, bibtex_entry, references_in
from burnish.core.words import number_text
from burnish.operations.shared.catalogue import find_operation, operation_named
from burnish.operations.shared.description import is_left_open
from burnish.operations.shared.inputs import ImageLike, as_image
from burnish.operations.shared.lineage import steps_on

_AUTHORS = "The napari-burnish developers"  # as in CITATION.cff
_END_OF_PURPOSE = re.compile(r", (?:and|as|so|to) |\.(?: |$)")
_UNIT = re.compile(r", in (pixels|degrees|\w+metres)\.")
_FILLED_IN = ("psf", "sampling")  # recorded with what a step measured, but not found in the pixels
_OPTICS = {
    "aperture": "numerical aperture {}",
    "wavelength": "emission at {} nm",
    "excitation": "excitation at {} nm",
    "pinhole": "pinhole of {} Airy units",
    "immersion_index": "immersion index {}",
    "sample_index": "sample index {}",
    "depth": "{} µm below the cover glass",
}
_MOST_LISTED = 8  # values of a list
_DEEPEST = 3  # lists within lists


@documented
def describe(
    result: Annotated[ImageLike, "An `Image` or a layer that Burnish made, or that it saved."],
    *,
    bibtex: Annotated[bool, "Give only the references, as BibTeX."] = False,
) -> str:
    """Write the Methods paragraph for a result: its steps, their values, and the references.

    Returns
    -------
    str
        The paragraph, and below it the numbered references.

    Examples
    --------
    >>> import burnish, numpy as np
    >>> print(describe(burnish.downsample(Image(np.ones((8, 8))), 4)))  # doctest: +ELLIPSIS
    The image was processed with Burnish ... [1], a plugin for napari. ...(factor = 4; ...
    """
    image = as_image(result)
    if not steps_of(image.provenance):
        raise ValueError(
            "The image has no record of steps. Choose a result of Burnish: a layer, an Image or a "
            "file that it saved. A bare array keeps no record."
        )
    steps = steps_on(image)
    versions = " and ".join(dict.fromkeys(_text(it["version"]) for it in steps if it["version"]))
    cited = [_software(versions)]
    name = f"Burnish {versions}".strip()
    sentences = [f"The image was processed with {name} [1], a plugin for napari."]
    for number, step in enumerate(steps):
        opening = "" if len(steps) == 1 else "then, " if number else "first, "
        sentences += _sentences(step, opening + _where(step, image), cited)
    if bibtex:
        return "\n\n".join(reference.bibtex for reference in cited)
    listing = (f"[{number}] {reference.text}" for number, reference in enumerate(cited, 1))
    return " ".join(sentences) + "\n\n" + "\n".join(listing)


def _software(versions: str) -> Reference:
    version = f"Version {versions}" if versions else ""
    fields = {"author": _AUTHORS, "title": "napari-burnish", "note": version}
    text = " ".join(f"{part}." for part in fields.values() if part)
    return Reference(text, bibtex_entry("misc", "burnish", fields))


def _where(step: Step, image: Image) -> str:
    if "channel" not in step or "C" not in image.axes:
        return ""
    names = [channel.name for channel in image.channels[step["channel"] :]]
    return f"in channel {_text(names[0]) if names and names[0] else step['channel']}, "


def _sentences(step: Step, opening: str, cited: list[Reference]) -> Iterator[str]:
    """What a step did, and what it found. Its references are added to those `cited`."""
    if step["operation"] == "select_channel":
        yield _capitalised(f"{opening}channel {_text(step['parameters'].get('which'))} was taken.")
        return
    operation, given = find_operation(step["operation"]), dict(step["parameters"])
    action = f"the {_text(step['operation'])} step was run"
    controls: dict[str, Parameter] = {}
    sources: list[object] = []
    if operation is not None:
        purpose = _END_OF_PURPOSE.split(operation.summary)[0].replace("`", "")
        action = f"the {operation.title} step was used to {purpose[:1].lower()}{purpose[1:]}"
        sources += [operation.body, *operation.cites, *_inner_denoiser(given)]
        controls |= {parameter.name: parameter for parameter in operation.parameters}
        # What the file or the method filled in counts as much as what was typed.
        given |= {name: it for name, it in step["measured"].items() if name in _FILLED_IN}
    if isinstance(given.get("method"), Mapping):
        fields = dict(given.pop("method"))
        asked = fields.pop("name", "")
        name = _text(step["measured"].get("method", asked))  # An auto method records its choice.
        action += f", by the {name} method"
        given |= {field: value for field, value in fields.items() if value is not None}
        if operation is not None and (method := operation.methods.get(name)):
            sources.append(method)
            controls |= {parameter.name: parameter for parameter in parameters_of(method)}
    optics = given.pop("psf") if isinstance(given.get("psf"), Mapping | list) else None
    settings = {name: value for name, value in given.items() if _is_set(value, controls.get(name))}
    values = f" ({_listed(settings, controls)})" if settings else ""
    yield _capitalised(f"{opening}{action}{_citation(sources, cited)}{values}.")
    if optics:
        yield f"The point spread function was {_psf_text(optics)}."

    found = {name: it for name, it in step["measured"].items() if _is_finding(name, it, step)}
    if "noise" in found and "noise" in controls:
        yield f"It measured {_value_text(found.pop('noise'), controls['noise']).lower()}."
    if found:
        yield f"From the image it determined {_listed(found, controls)}."


def _psf_text(optics: Any) -> str:
    """For one channel's optics, or for a list of them."""
    if isinstance(optics, list):
        return "; ".join(f"{_psf_text(each)} in channel {n}" for n, each in enumerate(optics))
    if not isinstance(optics, Mapping):
        return "given as an image"
    facts = (
        words.format(_text(optics[name])) for name, words in _OPTICS.items() if optics.get(name)
    )
    return f"computed for a {_text(optics.get('microscope'))} microscope ({', '.join(facts)})"


def _citation(sources: Sequence[object], cited: list[Reference]) -> str:
    references = dict.fromkeys(each for source in sources for each in references_in(source))
    cited += [reference for reference in references if reference not in cited]
    numbers = sorted(cited.index(reference) + 1 for reference in references)
    return f" {numbers}" if numbers else ""


def _inner_denoiser(given: Mapping[str, Any]) -> list[type]:
    """The filter of a step that denoises on its way, as reconstruction can."""
    if given.get("denoise") is not True:
        return []
    method = operation_named("denoise").methods.get(str(given.get("denoiser", "auto")))
    return [method] if method else []


def _is_set(value: Any, parameter: Parameter | None) -> bool:
    """An option that is off goes without saying, unless it is on by default."""
    if value is False:
        return (
            parameter is not None and parameter.default in (True, None) and parameter.kind == "flag"
        )
    return not is_left_open(value)


def _is_finding(name: str, value: Any, step: Step) -> bool:
    """An estimate, or a number such as a count of iterations. The rest is for Burnish itself."""
    if name in _FILLED_IN:
        return False
    if name in step["estimates"]:
        return value not in (None, "none")
    if name in step["parameters"]:
        return is_left_open(step["parameters"][name]) and not is_left_open(value)
    return type(value) in (int, float)


def _listed(values: Mapping[str, Any], controls: Mapping[str, Parameter]) -> str:
    return "; ".join(
        f"{_text(name).replace('_', ' ')} = {_value_text(value, controls.get(name))}"
        for name, value in values.items()
    )


def _value_text(value: Any, parameter: Parameter | None) -> str:
    if parameter is None:
        return _text(value)
    if parameter.kind == "image" and value is True:
        return "given"
    if parameter.name == "noise" and parameter.control.restore:
        models = parameter.restored(value)
        words = [_text(each) for each in (models if isinstance(models, list) else [models])]
        several = (f"{each} (channel {number})" for number, each in enumerate(words))
        return words[0] if len(words) == 1 else "; ".join(several)
    unit = _UNIT.search(parameter.control.help)
    return f"{_text(value)} {unit[1]}" if unit and not isinstance(value, str) else _text(value)


def _text(value: Any, depth: int = 0) -> str:
    """Any stored value in few words, on one line."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number_text(value) if math.isfinite(value) else str(value)
    if not isinstance(value, Mapping | list | tuple):
        return " ".join("".join(c if c.isprintable() else " " for c in str(value)).split())
    if len(value) > _MOST_LISTED or depth >= _DEEPEST:
        return _summary(value)
    if isinstance(value, Mapping):
        known = ((name, each) for name, each in value.items() if each is not None)
        parts = [
            f"{_text(name).replace('_', ' ')} {_text(each, depth + 1)}" for name, each in known
        ]
    else:
        parts = ["all" if each is None else _text(each, depth + 1) for each in value]
    return f"({', '.join(parts)})" if depth and len(parts) > 1 else ", ".join(parts)


def _summary(values: Sequence[Any] | Mapping[str, Any]) -> str:
    if values and all(type(each) in (int, float) for each in values):
        return f"{len(values)} values from {_text(min(values))} to {_text(max(values))}"
    return f"{len(values)} entries"


def _capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
