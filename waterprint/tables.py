"""Writes tables that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: str | PathLike[str], columns: Mapping[str, Iterable[Any]]) -> None:
    """Write columns of equal length, by heading."""
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_cell, columns))
        writer.writerows(map(as_cell, row) for row in zip(*columns.values(), strict=True))


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the leading apostrophe that keeps it text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
