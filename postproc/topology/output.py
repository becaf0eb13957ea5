"""Writes what the commands found: tables, figures, a page, and a summary on the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from waterprint.errors import WaterprintError
from waterprint.tables import write_csv

from ..page import Section, write_page
from ..plotting import save_figure
from . import tables
from .rips import Diagrams
from .sections import comparison_sections, diagram_section, mean_section
from .series import ImageSeries

if TYPE_CHECKING:
    from .compare import Comparison

PAGE, IMAGES = "topology.html", "images.npz"
MOST_ROWS_PRINTED = 20


def write_persistence(series: ImageSeries, first: Diagrams, folder: Path, inputs: Sequence[Path]) -> None:
    """`first` is the diagrams of the first frame."""
    if not series.degrees:
        raise WaterprintError(f"{series.name}: {series.why_undefined(0)}")
    parts = {
        "l1npi": mean_section(series),
        "diagrams": diagram_section(first, series.steps[0], series.settings.threshold),
    }
    sheets = {"frames": tables.frame_table(series), "diagrams": tables.diagram_table(first)}
    sheets |= {f"l1npi-degree-{degree}": tables.mean_table(series, degree) for degree in series.degrees}
    _spare_inputs(inputs, folder, [*parts, *sheets], IMAGES)
    series.save(folder / IMAGES)
    _write(folder, f"Persistence of {series.name}", _described(series), parts, sheets)
    _print([_described(series)], [parts["l1npi"]], series.notes(), folder)


def write_comparison(comparison: "Comparison", title: str, folder: Path, inputs: Sequence[Path]) -> None:
    parts = comparison_sections(comparison)
    sheets = {
        "scores": tables.score_table(comparison),
        "confusion": tables.confusion_table(comparison),
        "pca": tables.projection_table(comparison),
        "distances": tables.distance_table(comparison),
    }
    sheets |= {
        f"images-degree-{degree}": tables.image_table(comparison, degree) for degree in comparison.degrees
    }
    runs, notes = [_described(series) for series in comparison.series], comparison.notes()
    _spare_inputs(inputs, folder, [*parts, *sheets])
    _write(folder, title, " ".join(runs + notes), parts, sheets)
    _print(runs, list(parts.values()), notes, folder)


def _described(series: ImageSeries) -> str:
    boundaries = "periodic" if series.settings.periodic else "open"
    return (
        f"{series.name}: {len(series)} frames of {series.waters.mean():.0f} waters, "
        f"with {boundaries} boundaries, up to {series.settings.threshold:g} Å."
    )


def _spare_inputs(inputs: Sequence[Path], folder: Path, stems: Sequence[str], *others: str) -> None:
    names = [PAGE, *others, *(f"{stem}.{kind}" for stem in stems for kind in ("csv", "pdf", "png"))]
    if clashes := {(folder / name).resolve() for name in names} & {path.resolve() for path in inputs}:
        raise WaterprintError(f"the output would overwrite the input {min(clashes)}: choose another folder")


def _write(
    folder: Path, title: str, summary: str, parts: Mapping[str, Section], sheets: Mapping[str, tables.Table]
) -> None:
    for stem, sheet in sheets.items():
        write_csv(folder / f"{stem}.csv", sheet)
    for stem, part in parts.items():
        save_figure(part.figures[0], folder / stem)
    write_page(folder / PAGE, title, parts.values(), summary)


def _print(runs: Sequence[str], parts: Sequence[Section], notes: Sequence[str], folder: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(*runs, sep="\n", soft_wrap=True)
    for columns in (part.table for part in parts if part.table):
        table = Table(*(Column(heading, overflow="fold") for heading in columns), box=None)
        for row in zip(*columns.values(), strict=True):
            table.add_row(*(Text(f"{cell:.4g}" if isinstance(cell, float) else str(cell)) for cell in row))
        if table.row_count <= MOST_ROWS_PRINTED:
            console.print("", table)
    console.print(
        "", *notes, f"Wrote {folder / PAGE}, with its tables and figures.", sep="\n", soft_wrap=True
    )
