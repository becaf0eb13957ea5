"""Writes what the commands found: tables, figures, a page, and a summary on the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from waterprint.errors import WaterprintError
from waterprint.tables import print_table, write_csv

from ..page import Section, with_figures_saved, write_page
from . import tables
from .rips import Diagrams
from .sections import comparison_sections, diagram_section, mean_section
from .series import ImageSeries
from .settings import TopologySettings

if TYPE_CHECKING:
    from .compare import Comparison

PAGE, IMAGES = "topology.html", "images.npz"
MOST_ROWS_PRINTED = 20


def write_persistence(series: ImageSeries, first: Diagrams, folder: Path) -> None:
    """`first` is the diagrams of the first frame."""
    if not series.degrees:
        raise WaterprintError(f"{series.name}: {series.why_undefined(0)}")
    parts = {
        "l1npi": mean_section(series),
        "diagrams": diagram_section(first, series.steps[0], series.settings.threshold),
    }
    sheets = {"frames": tables.frame_table(series), "diagrams": tables.diagram_table(first)}
    sheets |= {f"l1npi-degree-{degree}": tables.mean_table(series, degree) for degree in series.degrees}
    series.save(folder / IMAGES)
    summary = f"{len(series)} frames of {series.waters.mean():.0f} waters. {_described(series.settings)}"
    _write(folder, f"Persistence of {series.name}", summary, series.notes(), parts, sheets)


def write_comparison(comparison: "Comparison", title: str, folder: Path) -> None:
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
    _write(folder, title, _described(comparison.series[0].settings), comparison.notes(), parts, sheets)


def _described(settings: TopologySettings) -> str:
    boundaries = "periodic" if settings.periodic else "open"
    return f"Oxygens are joined up to {settings.threshold:g} Å, with {boundaries} boundaries."


def _write(
    folder: Path,
    title: str,
    summary: str,
    notes: Sequence[str],
    parts: Mapping[str, Section],
    sheets: Mapping[str, tables.Table],
) -> None:
    """The numbers come first, as the figures take seconds to save."""
    print(summary, end="\n\n")
    for part in parts.values():
        if part.table and max(map(len, part.table.values())) <= MOST_ROWS_PRINTED:
            print_table(part.table)
    for note in notes:
        print(note, flush=True)
    for stem, sheet in sheets.items():
        write_csv(folder / f"{stem}.csv", sheet)
    write_page(folder / PAGE, title, with_figures_saved(parts, folder), summary)
