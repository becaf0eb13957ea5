"""Columns of numbers as lines of text."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Columns = Mapping[str, NDArray]
# Enough digits to give back a stored value; steps and ids in full.
FORMATS = {"i": "%d", "f": "%.9g", "U": "%s"}


def lines_of(columns: Sequence[NDArray], separator: str) -> str:
    """Rows of text, by one call of % for them all, which is several times as fast as a call for each."""
    line = separator.join(FORMATS[column.dtype.kind] for column in columns) + "\n"
    cells = np.empty((len(columns[0]), len(columns)), object)
    for place, column in enumerate(columns):
        cells[:, place] = column
    return line * len(cells) % tuple(cells.ravel().tolist())


def csv_heading(columns: Columns) -> str:
    return ",".join(columns) + "\n"


def csv_lines(columns: Columns) -> str:
    """A value that does not exist is an empty cell."""
    return lines_of(list(columns.values()), ",").replace("nan", "")
