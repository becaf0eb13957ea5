"""Columns of numbers as lines of text."""

from collections.abc import Mapping, Sequence

from numpy.typing import NDArray

Columns = Mapping[str, NDArray]


def lines_of(columns: Sequence[NDArray], separator: str, missing: str) -> str:
    """Each number has the fewest digits that give it back. `missing` stands for NaN."""
    import polars

    table = polars.DataFrame({str(place): own for place, own in enumerate(columns)}, nan_to_null=True)
    return table.write_csv(include_header=False, separator=separator, null_value=missing)


def csv_heading(columns: Columns) -> str:
    return ",".join(columns) + "\n"


def csv_lines(columns: Columns) -> str:
    """A value that does not exist is an empty cell."""
    return lines_of(list(columns.values()), ",", "")
