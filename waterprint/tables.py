"""Tables by column: for a terminal, and as CSV that is safe to open in a spreadsheet."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

Table = dict[str, Any]  # by column
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def by_column(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    return {heading: [row[place] for row in rows] for place, heading in enumerate(headings)}


def as_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, Real) and not isinstance(value, Integral) else str(value)


def print_table(columns: Mapping[str, Iterable[Any]], headed: bool = True) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    headings = (Column(heading, overflow="fold") for heading in columns)
    table = Table(*headings, box=None, pad_edge=False, show_header=headed)
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(as_text, row))
    width = None if sys.stdout.isatty() else 200  # in a log, a row stays on one line
    Console(markup=False, highlight=False, emoji=False, width=width).print(table, "")


def write_csv(path: str | PathLike[str], columns: Mapping[str, Iterable[Any]]) -> None:
    """Write columns of equal length, by heading."""
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_cell, columns))
        writer.writerows(map(as_cell, row) for row in zip(*columns.values(), strict=True))


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the leading apostrophe that keeps it text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
