"""Rewrite reference.md from the operations' own descriptions."""

import inspect
import math
from pathlib import Path

from burnish.core.parameters import parameters_of
from burnish.operations.shared.catalogue import all_operations, operation_named

PAGE = Path(__file__).with_name("reference.md")
SHARED = ("axes", "workers")
METHODS_OF = {
    "despeckle": "Denoising",
    "deconvolve": "Deconvolution",
    "upscale": "Upscaling",
    "inpaint": "Inpainting",
    "ct.process": "Reconstruction",
}


def table(parameters):
    """A row for each parameter."""
    yield "\n| Parameter | Default | Values | Meaning |\n|---|---|---|---|"
    for each in parameters:
        low, high = each.control.bounds
        span = f"{low:g} to {high:g}" if high < math.inf else f"from {low:g}" * (low > -math.inf)
        values = "see below" if each.kind == "method" else ", ".join(map(str, each.choices)) or span
        default = "required" if each.required else f"`{each.default!r}`"
        yield f"| `{each.name}` | {default} | {values} | {each.control.help} |"


def sources(method):
    """The entries of a docstring's References section, as a list."""
    for entry in inspect.cleandoc(method.__doc__).split(".. [")[1:]:
        yield "- " + " ".join(entry.partition("]")[2].split())


def lines():
    """The page."""
    yield "# Reference\n\n`docs/make_reference.py` writes this page. The operations share these:"
    yield from table(p for p in operation_named("denoise").parameters if p.name in SHARED)
    for operation in sorted(all_operations(), key=lambda each: each.title):
        if operation.has_command:
            command = operation.name.replace("ct.process", "reconstruct").replace("_", "-")
            yield f"\n## {operation.title}\n"
            yield f"`burnish.{operation.name}`, or `burnish {command}`."
            yield operation.summary
            yield from table(p for p in operation.parameters if p.name not in SHARED)
    for name, title in METHODS_OF.items():
        yield f"\n## {title} methods"
        for key, method in operation_named(name).methods.items():
            if key != "auto":
                advice = method.__doc__.partition("\n")[0]
                yield f"\n### {key}\n\n`burnish.methods.{method.__name__}`. {advice}"
                yield from table(parameters_of(method)) if parameters_of(method) else ()
                if cited := list(sources(method)):
                    yield from ["\nSources:\n", *cited]


if __name__ == "__main__":
    PAGE.write_text("\n".join(lines()) + "\n", encoding="utf-8")
