"""Rewrite reference.md from the operations' own descriptions."""

import math
from pathlib import Path

from burnish.core.parameters import parameters_of
from burnish.operations.catalogue import OPERATIONS

PAGE = Path(__file__).with_name("reference.md")
SHARED = ("axes", "workers")
METHODS_OF = {
    "despeckle": "Denoising",
    "upscale": "Upscaling",
    "inpaint": "Inpainting",
    "reconstruct": "Reconstruction",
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


def lines():
    """The page."""
    yield "# Reference\n\n`docs/make_reference.py` writes this page. The operations share these:"
    yield from table(p for p in OPERATIONS["denoise"].parameters if p.name in SHARED)
    for name, operation in OPERATIONS.items():
        function = "ct." * (name == "reconstruct") + operation.name
        yield f"\n## {operation.title}\n"
        yield f"`burnish.{function}`, or `burnish {name.replace('_', '-')}`."
        yield operation.summary
        yield from table(p for p in operation.parameters if p.name not in SHARED)
    for name, title in METHODS_OF.items():
        yield f"\n## {title} methods"
        for key, method in OPERATIONS[name].methods.items():
            if key != "auto":
                yield f"\n### {key}\n\n`burnish.methods.{method.__name__}`. {method.__doc__}"
                yield from table(parameters_of(method)) if parameters_of(method) else ()


if __name__ == "__main__":
    PAGE.write_text("\n".join(lines()) + "\n", encoding="utf-8")
