"""Sphinx's settings for the manual. `python run.py manual` builds it into `site/`."""

import re

from burnish import __version__
from burnish.core.references import ENTRY

project, release, copyright = "Burnish", __version__, "the napari-burnish developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", "The Burnish manual"
myst_heading_anchors = 3

default_role = "literal"
autodoc_typehints = "none"  # The Parameters sections say it in words.
autodoc_default_options = {"members": True, "member-order": "bysource"}
napoleon_use_param = napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"


def list_references(app, what, name, described, options, lines):
    """Turn footnotes into a list: on one page, every docstring's `[1]` would clash."""
    text = re.sub(r" ?\[\d+\]_", "", "\n".join(lines))
    lines[:] = ENTRY.sub(lambda found: "* " + " ".join(found[1].split()), text).split("\n")


def setup(app):
    """Sphinx calls this."""
    app.connect("autodoc-process-docstring", list_references)
