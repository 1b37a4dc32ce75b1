"""A docstring's Parameters section, made from the annotations so that each is described once."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, get_args, get_type_hints

from burnish.core.parameters import parameters_of

_FIRST_SECTION = re.compile(r"^\w+\n-{3,}$|\Z", re.MULTILINE)


def documented[Described: Callable[..., Any]](described: Described) -> Described:
    """Add the section to a function or a dataclass.

    Each parameter is `Annotated` with its `Control`, or with a sentence if only scripts set it.
    """
    hints = get_type_hints(described, include_extras=True)
    choices = {each.name: each.choices for each in parameters_of(described)}
    lines = []
    for name, declared in inspect.signature(described).parameters.items():
        note = get_args(hints[name])[1]
        facts = ["{" + ", ".join(map(repr, choices[name])) + "}"] if choices.get(name) else []
        if declared.default is not declared.empty:
            facts.append(
                "optional" if declared.default is None else f"default {declared.default!r}"
            )
        lines.append(f"{name} : {', '.join(facts)}" if facts else name)
        lines.append(textwrap.indent(textwrap.fill(getattr(note, "help", note), 92), "    "))
    text = inspect.cleandoc(described.__doc__ or "")
    at = next(_FIRST_SECTION.finditer(text)).start()
    section = "\n".join(["Parameters", "----------", *lines])
    described.__doc__ = f"{text[:at].strip()}\n\n{section}\n\n{text[at:]}".strip()
    return described
