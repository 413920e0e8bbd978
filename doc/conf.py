"""Sphinx's settings for the manual."""

import re
import runpy
from pathlib import Path
from typing import Any

import pytf

project, release = "pytf", pytf.__version__
extensions = ["myst_parser"]
myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 3
smartquotes = False
html_theme, html_title = "furo", f"pytf {release}"
html_static_path, html_css_files = ["wide.css"], ["wide.css"]
html_show_copyright = html_copy_source = html_use_index = False

_PAIR = re.compile(r"```octave\n(?:(?!```).)*```\n\n```pycon\n(?:(?!```).)*```\n", re.S)


def _complete(_: Any, page: str, source: list[str]) -> None:
    """Fill the reference, and set each Octave example beside the Python one that follows it."""
    if page == "reference":
        source[0] += runpy.run_path(str(Path(__file__).with_name("reference.py")))["reference"]()
    else:
        source[0] = _PAIR.sub(r":::pair\n\g<0>:::\n", source[0])


def setup(app: Any) -> None:
    app.connect("source-read", _complete)
