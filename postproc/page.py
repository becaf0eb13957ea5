"""One HTML page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment
from matplotlib.figure import Figure

from waterprint import __version__

from .plotting import png_bytes


@dataclass(frozen=True)
class Section:
    """A heading, a plain sentence or two on how to read what follows, figures, and a table by columns."""

    title: str
    text: str
    figures: Sequence[Figure] = ()
    table: Mapping[str, Sequence[Any]] | None = None


def write_page(path: str | PathLike[str], title: str, sections: Iterable[Section], summary: str = "") -> None:
    """All text is escaped."""
    environment = Environment(autoescape=True)
    environment.filters.update(embedded=_embedded, cell=_cell)
    template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    page = template.render(
        title=title, summary=summary, sections=list(sections), version=__version__, zip=zip
    )
    Path(path).write_text(page, encoding="utf-8", errors="replace")


def _embedded(figure: Figure) -> str:
    return f"data:image/png;base64,{b64encode(png_bytes(figure)).decode()}"


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, Real) and not isinstance(value, Integral) else str(value)
