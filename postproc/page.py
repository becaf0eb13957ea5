"""One HTML page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment
from matplotlib.figure import Figure

from waterprint import __version__
from waterprint.tables import Table, as_text, print_table, write_csv

from .plotting import DPI, png_bytes, save_figure

PIXELS_PER_INCH = 128  # on the page
MOST_ROWS_PRINTED = 20


@dataclass(frozen=True)
class Section:
    """A heading, a plain sentence or two on how to read what follows, figures, and a table by columns.

    A section with no title goes on under the one before. A figure may be a PNG file from `save_figure`.
    """

    title: str
    text: str
    figures: Sequence[Figure | Path] = ()
    table: Mapping[str, Sequence[Any]] | None = None


@dataclass
class Page:
    """A result as it is shown and written. `sections` and `sheets` go by the names of their files."""

    name: str = "page"
    title: str = ""
    summary: str = ""
    sections: dict[str, Section] = field(default_factory=dict)
    sheets: dict[str, Table] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the terminal; the sections hold them too
    extras: dict[str, Callable[[Path], object]] = field(default_factory=dict)  # write other files, by name

    @property
    def figures(self) -> dict[str, Figure]:
        drawn = ((stem, figure) for stem, section in self.sections.items() for figure in section.figures)
        return {stem: figure for stem, figure in drawn if isinstance(figure, Figure)}

    def add(self, other: "Page", prefix: str = "", heading: str = "") -> None:
        """Go on with another page, with a `prefix` for its files and a `heading` before its titles."""
        for stem, section in other.sections.items():
            self.sections[prefix + stem] = replace(section, title=section.title and heading + section.title)
        self.sheets |= {prefix + stem: sheet for stem, sheet in other.sheets.items()}
        self.notes += other.notes

    def html(self) -> str:
        """All text is escaped."""
        environment = Environment(autoescape=True)
        environment.filters.update(embedded=_embedded, cell=as_text)
        template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
        shown = {"title": self.title, "summary": self.summary, "sections": list(self.sections.values())}
        return template.render(**shown, version=__version__, zip=zip)

    def with_files(self, folder: Path) -> "Page":
        """Write each sheet as CSV, and each figure as PDF and PNG. The page that comes back shows those."""
        for stem, sheet in self.sheets.items():
            write_csv(folder / f"{stem}.csv", sheet)
        for name, write in self.extras.items():
            write(folder / name)
        saved = {
            stem: replace(self.sections[stem], figures=[save_figure(figure, folder / stem)])
            for stem, figure in self.figures.items()
        }
        return replace(self, sections=self.sections | saved)

    def write_html(self, path: Path) -> Path:
        path.write_text(self.html(), encoding="utf-8", errors="replace")
        return path

    def write(self, folder: Path) -> Path:
        return self.with_files(folder).write_html(folder / f"{self.name}.html")

    def announce(self, folder: Path) -> None:
        """Print the summary, the short tables and the notes."""
        print(self.summary, end="\n\n")
        for section in self.sections.values():
            if section.table and max(map(len, section.table.values())) <= MOST_ROWS_PRINTED:
                print_table(section.table)
        print(*self.notes, f"Wrote {folder / self.name}.html, with its tables and figures.", sep="\n")


def over_frames(count: int) -> str:
    return "One frame." if count == 1 else f"{count} frames. Bands are one standard error."


def stacked(sheets: Mapping[str, Table], heading: str = "run", always: bool = False) -> Table:
    """One below the other, with their names in a first column, unless there is only one."""
    if len(sheets) == 1 and not always:
        return next(iter(sheets.values()))
    lengths = [len(next(iter(sheet.values()))) for sheet in sheets.values()]
    table: Table = {heading: np.repeat(list(sheets), lengths).tolist()}
    for name in dict.fromkeys(name for sheet in sheets.values() for name in sheet):
        parts = (
            sheet.get(name, [np.nan] * length) for sheet, length in zip(sheets.values(), lengths, strict=True)
        )
        table[name] = [value for part in parts for value in part]
    return table


def _embedded(figure: Figure | Path) -> dict[str, Any]:
    png = png_bytes(figure) if isinstance(figure, Figure) else figure.read_bytes()
    width = int.from_bytes(png[16:20]) * PIXELS_PER_INCH // DPI
    return {"width": width, "src": f"data:image/png;base64,{b64encode(png).decode()}"}
