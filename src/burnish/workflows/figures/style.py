"""The matplotlib settings of all that Burnish draws. Importing this does not import matplotlib."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

# Okabe and Ito's palette, which colour-blind readers can tell apart.
CURVE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FONT_SIZE = 8  # points, as journals ask

_SETTINGS = {
    "font.size": FONT_SIZE,
    "font.family": ["sans-serif", "DejaVu Sans"],  # The second has the letters that Arial lacks.
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # A $ in a title is a dollar.
    "pdf.fonttype": 42,  # TrueType, which stays editable text
    "svg.fonttype": "none",
    "svg.hashsalt": "burnish",  # The same figure gives the same file.
    "axes.formatter.limits": (-6, 9),
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "legend.frameon": False,
    "lines.linewidth": 0.9,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
}
_one_at_a_time = threading.Lock()


@contextmanager
def styled(others: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Our settings in place of the user's, for a while. matplotlib has one set for all threads."""
    import matplotlib.style

    with _one_at_a_time, matplotlib.style.context(["default", {**_SETTINGS, **(others or {})}]):
        yield
