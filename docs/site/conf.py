"""Sphinx's settings. `make site` lays the pages out as in the repository, so that their links hold."""

from typing import Any

project = html_title = "Waterprint"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["docs/site"]
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
default_role = "literal"
highlight_language = "text"
html_theme = "furo"
html_show_copyright = False
html_static_path = html_css_files = ["wide.css"]


def keep_whole(app: Any, kind: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """Napoleon would take all before a property's first colon for its type."""
    if kind == "property" and lines:
        lines[0] = lines[0].replace(": ", " – ")


def unfence(app: Any, kind: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """A command's docstring is also its help, which is Markdown."""
    if "```" in lines:
        start = lines.index("```")
        end = lines.index("```", start + 1)
        lines[start : end + 1] = ["::", "", *(f"    {line}" for line in lines[start + 1 : end])]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", keep_whole, priority=400)
    app.connect("autodoc-process-docstring", unfence, priority=400)
