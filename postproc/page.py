"""One HTML page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment
from matplotlib.figure import Figure

from waterprint import __version__
from waterprint.tables import as_text

from .plotting import DPI, png_bytes, save_figure

PIXELS_PER_INCH = 128  # on the page


@dataclass(frozen=True)
class Section:
    """A heading, a plain sentence or two on how to read what follows, figures, and a table by columns.

    A section with no title goes on under the one before. A figure may be a PNG file from `save_figure`.
    """

    title: str
    text: str
    figures: Sequence[Figure | Path] = ()
    table: Mapping[str, Sequence[Any]] | None = None


def write_page(path: str | PathLike[str], title: str, sections: Iterable[Section], summary: str = "") -> None:
    """All text is escaped."""
    environment = Environment(autoescape=True)
    environment.filters.update(embedded=_embedded, cell=as_text)
    template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    page = template.render(
        title=title, summary=summary, sections=list(sections), version=__version__, zip=zip
    )
    Path(path).write_text(page, encoding="utf-8", errors="replace")


def with_figures_saved(sections: Mapping[str, Section], folder: Path) -> list[Section]:
    """Save each section's one figure under its key. The sections that come back show those files."""
    saved = []
    for stem, section in sections.items():
        drawn = [figure for figure in section.figures if isinstance(figure, Figure)]
        saved.append(replace(section, figures=[save_figure(figure, folder / stem) for figure in drawn]))
    return saved


def _embedded(figure: Figure | Path) -> dict[str, Any]:
    png = png_bytes(figure) if isinstance(figure, Figure) else figure.read_bytes()
    width = int.from_bytes(png[16:20]) * PIXELS_PER_INCH // DPI
    return {"width": width, "src": f"data:image/png;base64,{b64encode(png).decode()}"}
