"""Sphinx's settings. `make site` lays the pages out as in the repository, so that their links hold."""

project = html_title = "Waterprint"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["docs/site"]
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_ivar = True
default_role = "literal"
highlight_language = "text"
html_theme = "furo"
html_show_copyright = False
